-- Checks every limit and reserves, atomically. Returns an outcome. EXCEEDED is followed by each
-- exceeded limit's position and the amount that other objects use.
-- LAGGING is followed by the position of each limit under which the namespace's native quota may lack
-- room, and the amount that the namespace uses.
-- REPEATED means RESERVED, for a create whose name the ledger already counts.

local meta = redis.call('HMGET', META, 'identity', 'lost_at')
local closed = closed_because(meta[1])
if closed then return {closed} end

-- Each kind that the limits charge must have been counted.
for resource, limited_since in pairs(args.limited_since) do
  local marker = redis.call('HGET', counted_key(args.tenant), resource) or ''
  local uid, generation = string.match(marker, '^(.*)/(%d+)$')
  -- The count is invalid if a later generation lacked this limit, and so admitted writes unreserved.
  if uid ~= args.tenant_uid or generation + 1 < limited_since then
    return {meta[2] and 'REBUILDING' or 'UNCOUNTED'}
  end
  if tonumber(generation) > args.generation then return {'STALE'} end
end

local entry, charged = open_entry(args.bucket, args.name)

-- Adds up a hash's amounts in the limit's scope. The second sum leaves out this object.
local function sums(key, limit)
  local amounts, all, own = redis.call('HGETALL', key), '0', '0'
  for i = 1, #amounts, 2 do
    if in_scope(amounts[i], limit.requirements) then
      all, own = add(all, amounts[i + 1]), add(own, charged[limit.counter .. '|' .. amounts[i]] or '0')
    end
  end
  return all, add(all, own, -1)
end

-- A shared total includes the room that is held for this namespace, which only its own objects may take.
local own_namespace = string.match(args.bucket, '[^/]*$')
local hold = hold_of(args.tenant, own_namespace)
local function own_room(limit)
  local room = '0'
  for slot, held in pairs(limit.namespace == '' and hold or {}) do
    local counter, class = string.match(slot, '^([^|]*)|(.*)$')
    if counter == limit.counter and in_scope(class, limit.requirements) then
      room = add(room, unfilled(args.tenant, own_namespace, counter, class, held))
    end
  end
  return room
end

local exceeded = {'EXCEEDED'}
for position, limit in ipairs(args.limits) do
  local _, others = sums(total_key(args.tenant, limit.namespace, limit.counter), limit)
  others = add(others, own_room(limit), -1)
  if above(add(others, limit.amount), limit.hard) then
    table.insert(exceeded, position - 1)
    table.insert(exceeded, others)
  end
end
if #exceeded > 1 then return exceeded end
if args.dry_run then return {'RESERVED'} end

local is_repeat = args.base == '' and (entry.stored or next(entry.pending))
local lagging = {'LAGGING'}
for position, limit in ipairs(args.native_namespace ~= '' and not is_repeat and args.limits or {}) do
  local function freed(periods_ago)
    return (sums(freed_key(periods_ago, args.tenant, args.native_namespace, limit.counter), limit))
  end
  local recently = add(freed(0), freed(1))
  if recently ~= '0' or limit.native_hard ~= limit.hard then
    local used, others = sums(total_key(args.tenant, args.native_namespace, limit.counter), limit)
    local ceiling = limit.native_ceiling ~= '' and limit.native_ceiling or add(limit.native_hard, recently, -1)
    if above(add(others, limit.amount), ceiling) then
      table.insert(lagging, position - 1)
      table.insert(lagging, used)
    end
  end
end
if #lagging > 1 then return lagging end

reserve(entry, charged)
if not is_repeat then return {'RESERVED'} end
mark_overcharged(args.bucket)
return {'REPEATED'}
