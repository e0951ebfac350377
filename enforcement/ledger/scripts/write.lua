-- The watcher's writes. All but `claim` are refused unless they carry the latest epoch.

local meta = redis.call('HMGET', META, 'identity', 'epoch', 'id')
local closed = closed_because(meta[1])

if closed == 'EVICTING' then
  -- Keys may vanish under this policy, so the ledger must be rebuilt once the policy is fixed.
  redis.call('DEL', META)
  return redis.error_reply('FENCED the ledger needs maxmemory-policy noeviction')
end

if args.action == 'claim' then
  redis.call('HSET', META, 'epoch', args.epoch)
  -- A valid ledger that the Lease does not name is a former primary's, and lacks the later reservations.
  if not closed and args.named == (meta[3] or '') then return 0 end
  -- Record the server's identity, so that a restart in the middle of the wipe is noticed.
  redis.call('HSET', META, 'identity', 'wiping ' .. server_identity())
  return 1
end

local wiping = args.action == 'wipe' and meta[1] == 'wiping ' .. server_identity()
if meta[2] ~= args.epoch or (closed and not wiping) then
  return redis.error_reply('FENCED the ledger was lost, or another watcher has claimed it')
end

local function settles(seen, reservation)
  if reservation.uid ~= seen.uid then return false end
  -- An update can commit only on top of its base version, so any later version settles it.
  return reservation.base == '' or not seen.usage or tonumber(seen.version) > tonumber(reservation.base)
end

local function observe(seen)
  local entry, charged = open_entry(seen.bucket, seen.name)
  local known = entry.stored and entry.stored.uid == seen.uid
  for id, reservation in pairs(entry.pending) do
    if seen.uid ~= '' and settles(seen, reservation) then
      drop_reservation(seen.bucket, seen.name, entry, id)
      known = true
    end
  end
  if seen.uid ~= '' and not seen.usage then redis.call('SET', deleted_key(seen.uid), '', 'EX', PERIOD_SECONDS) end
  -- A consistent read always wins. A watch event can be older than what is stored.
  if seen.fresh or not entry.stored or tonumber(seen.version) >= tonumber(entry.stored.version) then
    entry.stored = seen.usage and {uid = seen.uid, version = seen.version, usage = seen.usage}
  end
  save_entry(seen.bucket, seen.name, entry, charged)
  return known
end

-- A marker stands for a tenant's descendants too, so their ancestors' markers go with theirs.
local function with_ancestors(tenant)
  local names = {tenant}
  for level, node in ipairs(lineage_of(tenant)) do names[level] = node.name end
  return names
end

local actions = {tree = replace_tree}

function actions.wipe()
  local page = redis.call('SCAN', args.cursor, 'MATCH', PREFIX .. '*', 'COUNT', 1000)
  for _, key in ipairs(page[2]) do
    if key ~= META then redis.call('UNLINK', key) end
  end
  if page[1] == '0' then
    redis.call('HSET', META, 'identity', server_identity(), 'id', args.id, 'lost_at', now())
  end
  return page[1]
end

function actions.clock()
  return {now(), redis.call('HGET', META, 'lost_at')}
end

function actions.reopen()
  local silent = {}
  for _, member in ipairs(redis.call('HEXISTS', META, 'lost_at') == 1 and args.members or {}) do
    if redis.call('SISMEMBER', ANSWERED, member) == 0 then table.insert(silent, member) end
  end
  if #silent == 0 then
    redis.call('HDEL', META, 'lost_at')
    redis.call('DEL', ANSWERED)
  end
  return silent
end

function actions.observe()
  for _, seen in ipairs(args.observations) do
    local known = observe(seen)
    local tenant = string.match(seen.bucket, '^([^/]*)/namespaces/$')
    if tenant and seen.usage and not known then
      -- This namespace was not created through admission and may already hold objects, so recount.
      for _, name in ipairs(with_ancestors(tenant)) do
        for _, resource in ipairs(redis.call('HKEYS', counted_key(name))) do
          local is_kind = resource ~= 'namespaces' and resource ~= '(parent)'
          if is_kind then redis.call('HDEL', counted_key(name), resource) end
        end
      end
    end
  end
  return 0
end

function actions.hold()
  local key, before = held_key(args.tenant, args.namespace), hold_of(args.tenant, args.namespace)
  for slot in pairs(raise_to(raise_to({}, before), args.usage)) do
    local counter, class = string.match(slot, '^([^|]*)|(.*)$')
    local from = unfilled(args.tenant, args.namespace, counter, class, before[slot])
    local to = unfilled(args.tenant, args.namespace, counter, class, args.usage[slot])
    if from ~= to then adjust_shared(args.tenant, counter, class, from, to) end
    if args.usage[slot] then redis.call('HSET', key, slot, args.usage[slot]) else redis.call('HDEL', key, slot) end
  end
  return redis.call(next(args.usage) and 'SADD' or 'SREM', PREFIX .. 'holds', args.tenant .. '/' .. args.namespace)
end

function actions.expire()
  local member = args.bucket .. '/' .. args.name .. '/' .. args.id
  if tonumber(redis.call('ZSCORE', PENDING, member)) ~= args.made_at then return 0 end
  release(args)
  mark_overcharged(args.bucket)
  return 1
end

function actions.swap_marker()
  local key = counted_key(args.tenant)
  if args.expected and (redis.call('HGET', key, args.resource) or '') ~= args.expected then return 0 end
  if args.marker == '' then
    for _, name in ipairs(with_ancestors(args.tenant)) do redis.call('HDEL', counted_key(name), args.resource) end
  else
    redis.call('HSET', key, args.resource, args.marker)
  end
  return 1
end

return actions[args.action]()
