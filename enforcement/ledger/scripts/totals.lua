-- Shared by every script: exact arithmetic, totals, and the entries that make them up.
--
-- Keys, each under PREFIX:
--   meta                                hash: identity (of the server), id (of the ledger), epoch, lost_at
--   answered                            set of the webhook processes that a rebuild has heard from
--   awaited                             set of the tenants whose writes wait for a count; it expires
--   counted/<tenant>                    hash: resource -> "<tenant uid>/<generation>", or a count's token
--   entries/<tenant>/<resource>/<ns>    hash: object name -> JSON {stored, pending}
--   total/<tenant>/<ns>/<counter>       hash: scope class -> amount; <ns> is empty for the whole tenant
--   freed/<period>/<tenant>/<ns>/<counter>  hash: scope class -> amount freed in that period; it expires
--   freed/any/<tenant>/<ns>             exists while such a hash may, so that most writes read none
--   freed/object/<uid>                  exists for a moment after the object's deletion
--   held/<tenant>/<ns>                  hash: a usage. The tenant's totals count the namespace at no less
--   holds                               set of the "<tenant>/<ns>" that have such a hold
--   tree                                hash: tenant -> JSON node, for each tenant with a parent or a child
--   below/<tenant>//<counter>           hash: scope class -> amount, of all the tenant's descendants
--   unused/<tenant>//<counter>          hash: child -> the part of its guarantee that it does not use
--   folders                             set of the buckets, "<tenant>/<resource>/<ns>", that hold entries
--   pending                             sorted set of "<bucket>/<name>/<reservation>" by time
--   overcharged                         set of namespaces whose native quotas may hold a failed write
-- A usage is a map from "<counter>|<scope class>" to an amount.
-- A batch is a reservation for several pods, under a name of its own. Its scope class ends in the tag Batch.
-- A node has the tenant's parent, its guaranteed amount of each counter, the counters that it holds back for
-- some child, and whether it has children.
-- The host index is the pseudo-tenant HOSTS: hosts and paths are its counters, and holders its classes.

local PREFIX, HOSTS = 'allotment:ledger:', '_hosts'
local META, BUCKETS, PENDING = PREFIX .. 'meta', PREFIX .. 'folders', PREFIX .. 'pending'
local TREE, ANSWERED = PREFIX .. 'tree', PREFIX .. 'answered'
local args = cjson.decode(ARGV[1])

-- Lua's numbers are exact only to 2^53, so an amount is a decimal string, worked on in two halves.
local HALF = 1e15

local function halves(amount)
  if #amount <= 15 then return 0, tonumber(amount) end
  return tonumber(string.sub(amount, 1, -16)), tonumber(string.sub(amount, -15))
end

local function add(one, other, sign)
  if other == '0' then return one end
  if one == '0' and not sign then return other end
  local high, low = halves(one)
  local other_high, other_low = halves(other)
  high, low = high + (sign or 1) * other_high, low + (sign or 1) * other_low
  if low >= HALF then high, low = high + 1, low - HALF end
  if low < 0 then high, low = high - 1, low + HALF end
  if high < 0 then return '0' end
  if high == 0 then return string.format('%.0f', low) end
  return string.format('%.0f%015.0f', high, low)
end

local function above(one, other)
  if #one ~= #other then return #one > #other end
  local high, low = halves(one)
  local other_high, other_low = halves(other)
  return high > other_high or (high == other_high and low > other_low)
end

local function meets(class, scope, operator, values)
  local found, listed, unlisted = false, false, false
  for name, value in string.gmatch(class, '([^,=]+)=?([^,]*)') do
    if name == scope then
      local among = false
      for _, each in ipairs(values) do among = among or each == value end
      found, listed, unlisted = true, listed or among, unlisted or not among
    end
  end
  if operator == 'Exists' then return found end
  if operator == 'DoesNotExist' then return not found end
  if operator == 'In' then return listed end
  return unlisted or not found
end

local function in_scope(class, requirements)
  for _, each in ipairs(requirements) do
    if not meets(class, each[1], each[2], each[3]) then return false end
  end
  return true
end

local function total_key(tenant, namespace, counter)
  return PREFIX .. 'total/' .. tenant .. '/' .. namespace .. '/' .. counter
end

local function now()
  local time = redis.call('TIME')
  return time[1] * 1000 + math.floor(time[2] / 1000)
end

-- A native quota may still count what was freed in this period or in the one before it.
local PERIOD_SECONDS = 10
local period

local function freed_key(periods_ago, tenant, namespace, counter)
  period = period or math.floor(now() / 1000 / PERIOD_SECONDS)
  return PREFIX .. 'freed/' .. (period - periods_ago) .. '/' .. tenant .. '/' .. namespace .. '/' .. counter
end

local function has_freed_key(tenant, namespace)
  return PREFIX .. 'freed/any/' .. tenant .. '/' .. namespace
end

local function deleted_key(uid)
  return PREFIX .. 'freed/object/' .. uid
end

local function counted_key(tenant)
  return PREFIX .. 'counted/' .. tenant
end

local function raise_to(usage, other)
  for slot, amount in pairs(other) do
    if not usage[slot] or above(amount, usage[slot]) then usage[slot] = amount end
  end
  return usage
end

-- An object that is retried or replaced counts once, at its larger size: only one can have the name.
local function charge_of(entry)
  local charge = raise_to({}, entry.stored and entry.stored.usage or {})
  for _, reservation in pairs(entry.pending) do raise_to(charge, reservation.usage) end
  return charge
end

local function adjust_total(key, class, from, to)
  -- Creations and deletions use HINCRBY, which is exact up to 2^63 and fails beyond that.
  local change = (from == '0' and to) or (to == '0' and '-' .. from)
  local total = change and redis.pcall('HINCRBY', key, class, change)
  if type(total) == 'number' then
    if total <= 0 then redis.call('HDEL', key, class) end
    return
  end
  total = add(add(redis.call('HGET', key, class) or '0', to), from, -1)
  if total == '0' then redis.call('HDEL', key, class) else redis.call('HSET', key, class, total) end
end

local function below_key(tenant, counter)
  return PREFIX .. 'below/' .. tenant .. '//' .. counter
end

local function unused_key(tenant, counter)
  return PREFIX .. 'unused/' .. tenant .. '//' .. counter
end

local lineages = {}

-- The tenant's node, and then those of its ancestors. A tenant outside every tree has none.
local function lineage_of(tenant)
  if not lineages[tenant] then
    local lineage, name = {}, tenant
    while name ~= '' and #lineage < 4 do
      local text = redis.call('HGET', TREE, name)
      if not text then break end
      local node = cjson.decode(text)
      node.name, name = name, node.parent
      table.insert(lineage, node)
    end
    lineages[tenant] = lineage
  end
  return lineages[tenant]
end

local function is_batch(class)
  return string.sub(class, -6) == ',Batch'
end

local counts_batches = true

local function sum_of(key, requirements)
  local amounts, sum = redis.call('HGETALL', key), '0'
  for i = 1, #amounts, 2 do
    local class = amounts[i]
    if in_scope(class, requirements) and (counts_batches or not is_batch(class)) then
      sum = add(sum, amounts[i + 1])
    end
  end
  return sum
end

-- What a tenant and its descendants use.
local function used_under(node, counter, requirements)
  local own = sum_of(total_key(node.name, '', counter), requirements)
  return node.has_children and add(own, sum_of(below_key(node.name, counter), requirements)) or own
end

local function note_unused(node, counter)
  local key, unused = unused_key(node.parent, counter), add(node.guaranteed[counter], used_under(node, counter, {}), -1)
  if unused == '0' then redis.call('HDEL', key, node.name) else redis.call('HSET', key, node.name, unused) end
end

-- Changes a tenant's total, and with it those of its ancestors.
local function adjust_shared(tenant, counter, class, from, to)
  adjust_total(total_key(tenant, '', counter), class, from, to)
  for level, node in ipairs(lineage_of(tenant)) do
    if level > 1 then adjust_total(below_key(node.name, counter), class, from, to) end
    if node.guaranteed[counter] then note_unused(node, counter) end
  end
end

local function held_key(tenant, namespace)
  return PREFIX .. 'held/' .. tenant .. '/' .. namespace
end

local holds = {}

-- Read once in each call. The call that changes a hold does nothing else.
local function hold_of(tenant, namespace)
  local key = held_key(tenant, namespace)
  if not holds[key] then
    local hold, flat = {}, redis.call('HGETALL', key)
    for i = 1, #flat, 2 do hold[flat[i]] = flat[i + 1] end
    holds[key] = hold
  end
  return holds[key]
end

-- The part of a held amount that the namespace's objects do not fill.
local function unfilled(tenant, namespace, counter, class, held)
  if not held then return '0' end
  return add(held, redis.call('HGET', total_key(tenant, namespace, counter), class) or '0', -1)
end

local function open_entry(bucket, name)
  local text = redis.call('HGET', PREFIX .. 'entries/' .. bucket, name)
  local entry = text and cjson.decode(text) or {pending = {}}
  return entry, charge_of(entry)
end

local function save_entry(bucket, name, entry, charged)
  local key = PREFIX .. 'entries/' .. bucket
  if entry.stored or next(entry.pending) then
    if redis.call('HSET', key, name, cjson.encode(entry)) == 1 then redis.call('SADD', BUCKETS, bucket) end
  elseif redis.call('HDEL', key, name) == 1 and redis.call('EXISTS', key) == 0 then
    redis.call('SREM', BUCKETS, bucket)
  end
  local tenant, namespace = string.match(bucket, '^([^/]*)/[^/]*/(.*)$')
  local charge, hold = charge_of(entry), nil
  for slot in pairs(charged) do charge[slot] = charge[slot] or '0' end
  for slot, amount in pairs(charge) do
    local before = charged[slot] or '0'
    if amount ~= before then
      local counter, class = string.match(slot, '^([^|]*)|(.*)$')
      adjust_shared(tenant, counter, class, before, amount)
      if namespace ~= '' and tenant ~= HOSTS then
        hold = hold or hold_of(tenant, namespace)
        local spare = unfilled(tenant, namespace, counter, class, hold[slot])
        adjust_total(total_key(tenant, namespace, counter), class, before, amount)
        if hold[slot] then
          local left = unfilled(tenant, namespace, counter, class, hold[slot])
          if left ~= spare then adjust_shared(tenant, counter, class, spare, left) end
        end
        if above(before, amount) and not is_batch(class) then
          local freed = freed_key(0, tenant, namespace, counter)
          adjust_total(freed, class, '0', add(before, amount, -1))
          redis.call('EXPIRE', freed, 2 * PERIOD_SECONDS)
          redis.call('SET', has_freed_key(tenant, namespace), '', 'EX', 2 * PERIOD_SECONDS)
        end
      end
    end
  end
end

local function drop_reservation(bucket, name, entry, id)
  entry.pending[id] = nil
  redis.call('ZREM', PENDING, bucket .. '/' .. name .. '/' .. id)
end

local function release(reservation)
  local entry, charged = open_entry(reservation.bucket, reservation.name)
  drop_reservation(reservation.bucket, reservation.name, entry, reservation.id)
  save_entry(reservation.bucket, reservation.name, entry, charged)
end

local function mark_overcharged(bucket)
  local tenant, namespace = string.match(bucket, '^([^/]*)/[^/]*/(.*)$')
  if namespace ~= '' and tenant ~= HOSTS then redis.call('SADD', PREFIX .. 'overcharged', namespace) end
end

local function info(section, field)
  local text = redis.call('INFO', section)
  local _, last = string.find(text, '\n' .. field .. ':', 1, true)
  return last and string.match(text, '^[^\r]*', last + 1)
end

local policy = info('memory', 'maxmemory_policy')

-- The ledger is valid until its server restarts or fails over, since a copy may lack reservations.
-- A promotion changes master_replid2, and unlike master_replid it stays when a first replica joins.
local function server_identity()
  local identity = info('server', 'run_id') .. (info('replication', 'master_replid2') or '')
  -- Some hosted servers hide their eviction policy. There, an evicted key invalidates the ledger instead.
  return policy and identity or identity .. ' ' .. (info('stats', 'evicted_keys') or '')
end

local function closed_because(identity)
  if policy and policy ~= 'noeviction' then return 'EVICTING' end
  if identity == server_identity() then return end
  -- This error makes the client connect again, and so find the new primary.
  if info('replication', 'role') ~= 'master' then error({err = 'READONLY this server is a replica'}) end
  return 'REBUILDING'
end

local MOST_RESERVATIONS = 16
local OVERFLOW = 'overflow'

local function add_reservation(write, id, made_at, entry, charged)
  local uid, base = string.match(id, '^(.*)@(.*)$')
  entry.pending[id] = entry.pending[id] or {uid = uid or '', base = base or '', usage = {}}
  raise_to(entry.pending[id].usage, write.usage)
  redis.call('ZADD', PENDING, made_at, write.bucket .. '/' .. write.name .. '/' .. id)
  save_entry(write.bucket, write.name, entry, charged)
end

-- Charges the write in `args` to its entry, until the watcher confirms or expires the reservation.
-- Returns the reservation's ID.
local function reserve(entry, charged)
  local id, count = args.uid .. '@' .. args.base, 0
  for _ in pairs(entry.pending) do count = count + 1 end
  -- Endless retries of one name must not grow its entry, so they share a reservation that only expires.
  if not entry.pending[id] and count >= MOST_RESERVATIONS then id = OVERFLOW end
  -- A batch admits writes throughout its lifetime, so its age starts only after that.
  add_reservation(args, id, now() + (args.lifetime or 0), entry, charged)
  return id
end

-- Whether the caller has the Lease's word for some other ledger, or for none.
local function is_other_ledger(id)
  return args.ledger and args.ledger ~= (id or '')
end
