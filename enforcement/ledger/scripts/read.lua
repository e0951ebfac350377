-- Returns many hashes as one JSON list. A pipeline would cost the client ten times as much.

local hashes = {}
for position, key in ipairs(cjson.decode(ARGV[1])) do
  local hash, flat = {}, redis.call('HGETALL', key)
  for i = 1, #flat, 2 do hash[flat[i]] = flat[i + 1] end
  hashes[position] = hash
end
return cjson.encode(hashes)
