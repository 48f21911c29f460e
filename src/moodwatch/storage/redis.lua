#!lua
-- Applies one change, for redis.py. Redis does not roll a script back, so all checks come first.
-- ARGV holds lists, each after its length. An entry is its key, a zero byte and its value.

local cursor = 0
local function take()
  cursor = cursor + 1
  return ARGV[cursor]
end

local function bounds(key)
  return '[' .. key .. '\0', '(' .. key .. '\1'
end

local function entry(collection, key)
  return redis.call('ZRANGEBYLEX', collection, bounds(key))[1] or ''
end

local function replace(collection, key, new)
  redis.call('ZREMRANGEBYLEX', collection, bounds(key))
  if new ~= '' then redis.call('ZADD', collection, '0', new) end
end

-- Lua's numbers are doubles, so 64-bit integers are added in two halves.
local function add(first, second)
  local size = math.max(#first, #second)
  local format = '<' .. string.rep('I4', size / 4)
  local sum = {struct.unpack(format, first .. string.rep('\0', size - #first))}
  local more = {struct.unpack(format, second .. string.rep('\0', size - #second))}
  for low = 1, size / 4, 2 do
    local total = sum[low] + more[low]
    sum[low] = total % 2^32
    sum[low + 1] = (sum[low + 1] + more[low + 1] + math.floor(total / 2^32)) % 2^32
  end
  return struct.pack(format, unpack(sum, 1, size / 4))
end

for number = 1, take() do
  if entry(take(), take()) ~= take() then return number end
end

for _ = 1, take() do
  replace(take(), take(), take())
end

for _ = 1, take() do
  local collection, key, vector = take(), take(), take()
  local sum = add(string.sub(entry(collection, key), #key + 2), vector)
  replace(collection, key, string.find(sum, '%Z') and key .. '\0' .. sum or '')
end

local sets = take()
for _, command in ipairs({'SREM', 'SADD'}) do
  for set, post in string.gmatch(take(), '(%S+) (%S+)') do
    redis.call(command, sets .. set, post)
  end
end

redis.call('INCR', take())
return 0
