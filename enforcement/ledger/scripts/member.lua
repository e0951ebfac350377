-- A webhook process's calls. Both return nil if the server has no valid ledger.
-- Given `reservations`, charges them without any check, since their writes have been allowed already,
-- and releases the batch that they have `replaced`.
-- Otherwise returns the ledger's ID, whether it waits for this process, and the position of each
-- reservation in `pending` that has been confirmed or has expired.

local meta = redis.call('HMGET', META, 'identity', 'lost_at', 'id')
if closed_because(meta[1]) then return false end
local id = meta[3] or ''

-- The watcher can see a pod from a batch before its reservation arrives, and would then never confirm that.
local function has_been_seen(write, entry)
  local uid = string.match(write.id, '^(.*)@$')
  return uid and ((entry.stored and entry.stored.uid == uid) or redis.call('EXISTS', deleted_key(uid)) == 1)
end

if args.reservations then
  if args.ledger ~= id then return false end
  local time = now()
  for _, write in ipairs(args.reservations) do
    local entry, charged = open_entry(write.bucket, write.name)
    if not has_been_seen(write, entry) then
      -- As for REPEATED: the native quota is charged before a create fails on its name.
      if args.replaced and not entry.pending[write.id] and next(charged) then mark_overcharged(write.bucket) end
      local key = write.bucket .. '/' .. write.name .. '/' .. write.id
      local renewed_at = entry.pending[write.id] and redis.call('ZSCORE', PENDING, key)
      add_reservation(write, write.id, math.max(time - write.age, tonumber(renewed_at or 0)), entry, charged)
    end
  end
  if args.replaced then release(args.replaced) end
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
