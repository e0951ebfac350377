-- A webhook process's calls. Both return nil if the server has no valid ledger.
-- Given `reservations`, charges them without any check, since their writes have been allowed already.
-- Otherwise returns the ledger's ID, whether it waits for this process, and the position of each
-- reservation in `pending` that has been confirmed or has expired.

local meta = redis.call('HMGET', META, 'identity', 'lost_at', 'id')
if closed_because(meta[1]) then return false end
local id = meta[3] or ''

if args.reservations then
  if args.ledger ~= id then return false end
  for _, write in ipairs(args.reservations) do
    local entry, charged = open_entry(write.bucket, write.name)
    local renewed_at = redis.call('ZSCORE', PENDING, write.bucket .. '/' .. write.name .. '/' .. write.id)
    add_reservation(write, write.id, math.max(now() - write.age, tonumber(renewed_at or 0)), entry, charged)
  end
  if args.is_last and meta[2] then redis.call('SADD', ANSWERED, args.member) end
  return 1
end

local is_awaited = meta[2] and redis.call('SISMEMBER', ANSWERED, args.member) == 0
local answer = {id, is_awaited and 1 or 0}
if args.ledger == id and not is_awaited then
  for position, key in ipairs(args.pending) do
    if not redis.call('ZSCORE', PENDING, key) then table.insert(answer, position - 1) end
  end
end
return answer
