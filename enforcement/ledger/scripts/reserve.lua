-- Checks every limit and reserves, atomically. Returns an outcome. EXCEEDED is followed by each
-- exceeded limit's position and the amount that other objects use.
-- LAGGING is followed by the position of each limit under which the namespace's native quota may lack
-- room, and the amount that the namespace uses.
-- BATCHED says that only batches are in the way, which may turn out to be partly unused.
-- MOVED says that the caller and the ledger disagree on the tenant's ancestors.
-- REPEATED means RESERVED, for a create whose name the ledger already counts.
-- Both are followed by the reservation's ID, unless this is a dry run.

local meta = redis.call('HMGET', META, 'identity', 'lost_at', 'id')
local closed = closed_because(meta[1])
if closed then return {closed} end
if is_other_ledger(meta[3]) then return {meta[2] and 'REBUILDING' or 'UNCONFIRMED'} end

local defaults = {level = 1, namespace = '', requirements = {}, native_hard = '', native_ceiling = ''}
local with_defaults = {__index = defaults}
for _, limit in ipairs(args.limits) do setmetatable(limit, with_defaults) end

-- Each kind that the limits charge must have been counted, for the tenant whose limit it is.
for _, level in ipairs(args.levels) do
  for resource, limited_since in pairs(level.limited_since) do
    local marker = redis.call('HGET', counted_key(level.name), resource) or ''
    local uid, generation = string.match(marker, '^(.*)/(%d+)$')
    -- The count is invalid if a later generation lacked this limit, and so admitted writes unreserved.
    if uid ~= level.uid or generation + 1 < limited_since then
      redis.call('SADD', PREFIX .. 'awaited', level.name)
      redis.call('EXPIRE', PREFIX .. 'awaited', 60)
      return {meta[2] and 'REBUILDING' or 'UNCOUNTED'}
    end
    if tonumber(generation) > level.generation then return {'STALE'} end
  end
end

-- The write is charged to the ancestors that the ledger knows, so they must be those that the caller checks.
local lineage = lineage_of(args.tenant)
for level = 2, math.max(#lineage, #args.levels) do
  if not (lineage[level] and args.levels[level]) or lineage[level].name ~= args.levels[level].name then
    return {meta[2] and 'REBUILDING' or 'MOVED'}
  end
end

local entry, charged = open_entry(args.bucket, args.name)

-- What this object is charged already under a limit.
local function own_charge(limit)
  local own = '0'
  for slot, amount in pairs(charged) do
    local counter, class = string.match(slot, '^([^|]*)|(.*)$')
    if counter == limit.counter and in_scope(class, limit.requirements) then own = add(own, amount) end
  end
  return own
end

-- A shared total includes the room that is held for this namespace, which only its own objects may take.
local own_namespace = string.match(args.bucket, '[^/]*$')
local hold = hold_of(args.tenant, own_namespace)
-- A batch would be let into that room, and yet be charged on top of it.
if args.lifetime and next(hold) then return {'BATCHED'} end

local function own_room(limit)
  local room = '0'
  if limit.namespace ~= '' then return room end
  for slot, held in pairs(hold) do
    local counter, class = string.match(slot, '^([^|]*)|(.*)$')
    if counter == limit.counter and in_scope(class, limit.requirements) then
      room = add(room, unfilled(args.tenant, own_namespace, counter, class, held))
    end
  end
  return room
end

-- What all other objects use under a limit, if it were that of the tenant on this level of the lineage.
local function others_at(level, limit)
  local is_shared = lineage[level] and limit.namespace == '' and not limit.of_environment
  local used = is_shared and used_under(lineage[level], limit.counter, limit.requirements)
    or sum_of(total_key(args.tenant, limit.namespace, limit.counter), limit.requirements)
  return add(used, add(own_charge(limit), own_room(limit)), -1)
end

-- The unused guarantees that this write must leave alone: those of the tenant's children, and those of its
-- siblings on each level up to the limit's, unless it stays within its own guarantee there.
local function held_back(limit)
  local held = '0'
  if #lineage == 0 or limit.namespace ~= '' or #limit.requirements > 0 then return held end
  -- Room that is this object's or this namespace's already is taken from nobody.
  if not above(limit.amount, add(own_charge(limit), own_room(limit))) then return held end
  for level = 1, limit.level do
    local node, child = lineage[level], lineage[level - 1]
    if node.holds_back[limit.counter] then
      local own = child and child.guaranteed[limit.counter]
      if not own or above(add(add(others_at(level - 1, limit), limit.amount), held), own) then
        local unused = redis.call('HGETALL', unused_key(node.name, limit.counter))
        for i = 1, #unused, 2 do
          if not child or unused[i] ~= child.name then held = add(held, unused[i + 1]) end
        end
      end
    end
  end
  return held
end

local function exceeded()
  local found = {'EXCEEDED'}
  for position, limit in ipairs(args.limits) do
    local others = others_at(limit.level, limit)
    if above(add(add(others, limit.amount), held_back(limit)), limit.hard) then
      table.insert(found, position - 1)
      table.insert(found, others)
    end
  end
  return #found > 1 and found
end

if exceeded() then
  counts_batches = false
  return exceeded() or {'BATCHED'}
end
if args.dry_run then return {'RESERVED'} end

local is_repeat = args.base == '' and (entry.stored or next(entry.pending))
local lagging = {'LAGGING'}
local may_lag = args.native_namespace ~= '' and not is_repeat
local has_freed = may_lag and redis.call('EXISTS', has_freed_key(args.tenant, args.native_namespace)) == 1

local function freed(periods_ago, limit)
  return sum_of(freed_key(periods_ago, args.tenant, args.native_namespace, limit.counter), limit.requirements)
end

for position, limit in ipairs(may_lag and args.limits or {}) do
  -- An ancestor's limit has no native quota.
  local recently = has_freed and limit.level == 1 and add(freed(0, limit), freed(1, limit)) or '0'
  if recently ~= '0' or limit.native_hard ~= '' then
    local used = sum_of(total_key(args.tenant, args.native_namespace, limit.counter), limit.requirements)
    local others = add(used, own_charge(limit), -1)
    local native_hard = limit.native_hard ~= '' and limit.native_hard or limit.hard
    local ceiling = limit.native_ceiling ~= '' and limit.native_ceiling or add(native_hard, recently, -1)
    if above(add(others, limit.amount), ceiling) then
      table.insert(lagging, position - 1)
      table.insert(lagging, used)
    end
  end
end
if #lagging > 1 then return lagging end

local id = reserve(entry, charged)
if not is_repeat then return {'RESERVED', id} end
mark_overcharged(args.bucket)
return {'REPEATED', id}
