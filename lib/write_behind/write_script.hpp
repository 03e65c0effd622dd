// The part of scripts::write that is its own: it checks, changes and queues several writes to one table.
//
// Each write has its own verdict. What they share is read once and written once, at the end, which is most
// of what a write would cost Redis alone.
#pragma once

#include <string_view>

namespace rowstash::write_behind::scripts {

inline constexpr std::string_view write_lua = R"(
local max_queue = number()
local room = max_queue - redis.call('XLEN', changes)
local appended

local function put(list, name, value)
  local size = #list
  list[size + 1], list[size + 2] = name, value
end

-- Positions follow the clock, so a Redis that has lost its last changes does not use theirs again.
local function append(entry, key)
  last, room = last < now and now or last + 1, room - 1
  appended = digits(last)
  put(entry, 'row', id .. ':' .. key)
  redis.call('XADD', changes, appended .. '-0', unpack(entry))
  return appended
end

local function small(text)
  local n = text + 0
  return n < limit and n > -limit and n
end

-- The rows being updated, by key. Each holds the fields that are yet to be stored.
local rows = {}
local function get(row, field)
  return row.changed[field] or redis.call('HGET', row.name, field)
end

local function update(entry, key)
  local row = rows[key]
  if not row then
    if fenced(key) then return 'fenced' end
    row = {name = row_of(key), changed = {}}
    local verdict, detail = prepare(row.name)
    if verdict ~= 'ready' then return verdict, detail end
    row.born = get(row, 'born')
    rows[key] = row
  end

  for _ = 1, number() do
    local value, test, operand = get(row, 'c:' .. arg()), arg(), arg()
    if value == null then return 'done', 0, 0 end
    if test == 'same' then
      -- Other text may still be equal, under the column's collation.
      if value ~= operand then return 'direct' end
    else
      local a, b = value and small(value), tonumber(operand)
      if not a then return 'direct' end
      if not string.find(test, a < b and '<' or a > b and '>' or '=') then return 'done', 0, 0 end
    end
  end

  local values, differs = {}, 0
  for _ = 1, number() do
    local field, value, min, max = 'c:' .. arg(), arg(), arg(), arg()
    local old = get(row, field)
    if not old or (old == null and min ~= '') then return 'direct' end
    if min ~= '' then
      local base = small(old)
      local sum = base and base + value
      if not sum or sum < min + 0 or sum > max + 0 then return 'direct' end
      value = digits(sum)
    end
    if value ~= old then differs = 1 end
    values[field] = value
  end

  if room <= 0 then return 'full' end
  if row.born and tonumber(row.born) > applied then put(entry, 'born', row.born) end
  row.changed.last = append(entry, key)
  for field, value in pairs(values) do row.changed[field] = value end
  return 'done', 1, differs
end

local function insert(entry, key)
  local proof, counted_column, max_id = arg(), arg(), number()
  local issues = key == ''
  if fenced(key, true) then return 'fenced' end
  if room <= 0 then return 'full' end

  local next_id
  if counted_column ~= '' then
    local counter = redis.call('HMGET', about, 'seed_proof', 'seeded', 'next_id', 'last_insert')
    if counter[1] ~= round then
      local last_insert = tonumber(counter[4]) or 0
      if last_insert > applied then return 'wait', want(last_insert) end
      return 'seed', round
    end
    if now - counter[2] >= lifetime then
      redis.call('HINCRBY', about, 'round', 1)
      return 'again'
    end
    next_id = tonumber(counter[3])
    if issues then key = digits(next_id) end
    if tonumber(key) > max_id then return 'direct' end
    if issues and fenced(key) then return 'fenced' end
  end

  local row = row_of(key)
  local verdict, detail = prepare(row)
  if verdict == 'ready' then return 'direct' end
  if verdict == 'wait' then return verdict, detail end
  if issues then
    put(entry, 'key:' .. counted_column, key)
  elseif proof ~= detail .. round then
    return 'load', detail, detail .. round
  end

  local position = append(entry, key)
  redis.call('HSET', row, 'ticket', new_ticket, 'loaded', digits(now), 'last', position, 'born', position)
  redis.call('PERSIST', row)
  store(row)
  if issues then redis.call('HSET', row, 'c:' .. counted_column, key) end
  redis.call('HSET', about, 'last_insert', position)
  if next_id then redis.call('HSET', about, 'next_id', digits(math.max(next_id, key + 1))) end
  return 'done', next_id and tonumber(key) or 0
end

local verdicts = {}
while taken < #ARGV do
  local size, fields = number(), number()
  local ends, entry = taken + size - 1, {unpack(ARGV, taken + 1, taken + fields)}
  taken = taken + fields
  local write = entry[2] == 'insert' and insert or update
  verdicts[#verdicts + 1] = dead >= max_queue and {'direct'} or {write(entry, arg())}
  taken = ends
end

for _, row in pairs(rows) do
  local fields = {}
  for field, value in pairs(row.changed) do put(fields, field, value) end
  if fields[1] then
    redis.call('HSET', row.name, unpack(fields))
    redis.call('PERSIST', row.name)
  end
end
if appended then
  redis.call('HSET', state, 'last', appended)
  redis.call('HSET', about, 'last', appended)
end
return answer('done', unpack(verdicts))
)";

}  // namespace rowstash::write_behind::scripts
