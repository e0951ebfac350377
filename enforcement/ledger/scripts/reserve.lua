-- Checks every limit and reserves, atomically. Returns an outcome. EXCEEDED is followed by each
-- exceeded limit's position and the amount that other objects use.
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

local exceeded = {'EXCEEDED'}
for position, limit in ipairs(args.limits) do
  local totals = redis.call('HGETALL', total_key(args.tenant, limit.namespace, limit.counter))
  local others = '0'
  for i = 1, #totals, 2 do
    if in_scope(totals[i], limit.requirements) then
      others = add(add(others, totals[i + 1]), charged[limit.counter .. '|' .. totals[i]] or '0', -1)
    end
  end
  if above(add(others, limit.amount), limit.hard) then
    table.insert(exceeded, position - 1)
    table.insert(exceeded, others)
  end
end
if #exceeded > 1 then return exceeded end
if args.dry_run then return {'RESERVED'} end

local is_repeat = args.base == '' and (entry.stored or next(entry.pending))
reserve(entry, charged)
if not is_repeat then return {'RESERVED'} end
mark_overcharged(args.bucket)
return {'REPEATED'}
