-- Returns the holders of each host or path. Given a write, reserves it and returns the reservation's ID,
-- unless a host or path has a holder that the caller has not seen. Returns nil while the index is incomplete.

local meta = redis.call('HMGET', META, 'identity', 'lost_at', 'id')
if closed_because(meta[1]) or meta[2] or is_other_ledger(meta[3]) then return false end
for _, marker in ipairs(redis.call('HMGET', counted_key(HOSTS), unpack(args.kinds))) do
  if not marker then return false end
end

local holders, is_unchanged = {}, args.seen ~= nil
for position, counter in ipairs(args.counters) do
  holders[position] = redis.call('HKEYS', total_key(HOSTS, '', counter))
  for _, holder in ipairs(holders[position]) do
    local slot = counter .. '|' .. holder
    is_unchanged = is_unchanged and (args.seen[slot] or args.usage[slot])
  end
end
if not is_unchanged then return holders end

return reserve(open_entry(args.bucket, args.name))
