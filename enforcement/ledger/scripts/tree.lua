-- Part of the watcher's script: replaces the tree of tenants, and works out again all that follows from it.
-- One call does it, so a tenant that moves takes its usage along with no moment in which it counts nowhere.

local function replace_tree()
  local stored = redis.call('HGETALL', TREE)
  local is_same = #stored == 2 * args.size
  for i = 1, #stored, 2 do is_same = is_same and args.nodes[stored[i]] == stored[i + 1] end
  if is_same then return 0 end

  redis.call('DEL', TREE)
  for tenant, node in pairs(args.nodes) do redis.call('HSET', TREE, tenant, node) end
  local totals, cursor = {}, '0'
  repeat
    local page = redis.call('SCAN', cursor, 'MATCH', PREFIX .. '*//*', 'COUNT', 10000)
    for _, key in ipairs(page[2]) do
      local kind, tenant, counter = string.match(string.sub(key, #PREFIX + 1), '^(%a+)/([^/]*)//(.*)$')
      if kind == 'below' or kind == 'unused' then
        redis.call('DEL', key)
      elseif kind == 'total' and args.nodes[tenant] then
        totals[key] = {tenant, counter}
      end
    end
    cursor = page[1]
  until cursor == '0'

  for key, whose in pairs(totals) do
    local amounts, lineage = redis.call('HGETALL', key), lineage_of(whose[1])
    for level = 2, #lineage do
      for i = 1, #amounts, 2 do
        adjust_total(below_key(lineage[level].name, whose[2]), amounts[i], '0', amounts[i + 1])
      end
    end
  end
  for tenant in pairs(args.nodes) do
    local node = lineage_of(tenant)[1]
    for counter in pairs(node.guaranteed) do note_unused(node, counter) end
  end
  return 1
end

