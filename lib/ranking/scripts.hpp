// The Lua that runs in Redis. KEYS[1] is the ranking's hash; sets.hpp has the layout.
#pragma once

#include <string_view>

namespace rowstash::ranking::lua {

/// Starts the scripts that write. ARGV[1] is the expected state and ARGV[2] the next. A script that stops
/// midway leaves the ranking damaged, since Redis undoes nothing.
inline constexpr std::string_view begin_write = R"(
local hash = KEYS[1]
local state = redis.call('HGET', hash, 'state') or ''
if state ~= ARGV[1] then return {state} end
)";

/// Then come runs of: a group, its spelling, ZADD or ZREM, a count, and that many words for the command.
inline constexpr std::string_view write = R"(
redis.call('HSET', hash, 'state', 'damaged')
local at = 3
while ARGV[at] do
  local group, spelling, last = ARGV[at], ARGV[at + 1], at + 3 + ARGV[at + 3]
  local set = hash .. ':' .. group
  local listed = redis.call('HMGET', hash, 'n:' .. group, 's:' .. group)
  if not listed[1] then
    redis.call('UNLINK', set)
  elseif redis.pcall('ZCARD', set) ~= tonumber(listed[1]) then
    return {'damaged'}
  end
  redis.call(ARGV[at + 2], set, unpack(ARGV, at + 4, last))
  local size = redis.call('ZCARD', set)
  if size == 0 then
    redis.call('HDEL', hash, 'n:' .. group, 's:' .. group)
  else
    redis.call('HSET', hash, 'n:' .. group, size)
    if spelling ~= '' and ARGV[at + 2] == 'ZADD' and listed[2] ~= spelling then
      redis.call('HSET', hash, 's:' .. group, listed[1] and '*' or spelling)
    end
  end
  at = last + 1
end
redis.call('HSET', hash, 'state', ARGV[2])
return {ARGV[2]}
)";

/// ARGV[3] is a cursor, and the next one follows the state in the reply. It starts with a
/// deletion, after which a full Redis lets a script write.
inline constexpr std::string_view clear = R"(
redis.call('HDEL', hash, 'state')
local found = redis.call('HSCAN', hash, ARGV[3], 'MATCH', 'n:*', 'COUNT', 500)
for i = 1, #found[2], 2 do
  local group = string.sub(found[2][i], 3)
  redis.call('UNLINK', hash .. ':' .. group)
  redis.call('HDEL', hash, 'n:' .. group, 's:' .. group)
end
redis.call('HSET', hash, 'state', ARGV[2])
return {ARGV[2], found[1]}
)";

/// Gives the state; then, unless only the server can tell, the count of the range; then the page's members
/// and scores, in no order. A bound is empty, or as for ZCOUNT with @ for the member's score. `ties` is
/// "same" or "opposite" as keys run with or against the scores, "unknown", or empty for a count.
inline constexpr std::string_view find = R"(
local hash = KEYS[1]
local group, spelling, unclear, lower, upper, member, may_lack, ties, descending, offset, limit, most = unpack(ARGV)
local set = hash .. ':' .. group
local listed = redis.call('HMGET', hash, 'state', 'n:' .. group, 's:' .. group, 'n:' .. unclear)
local state, size = listed[1] or '', tonumber(listed[2]) or 0
if size > 0 and redis.pcall('ZCARD', set) ~= size then
  redis.call('HSET', hash, 'state', 'damaged')
  return {'damaged'}
end
if listed[4] or (size > 0 and (listed[3] or '') ~= spelling) then return {state} end
local ranged = lower ~= '' or upper ~= ''
if size == 0 or (ties == '' and not ranged) then return {state, size} end

local function count(from, to) return redis.call('ZCOUNT', set, from, to) end
if count('+inf', '+inf') > 0 then return {state} end
if member ~= '' then
  local score = redis.call('ZSCORE', set, member)
  if not score and may_lack == '0' then return {state} end
  if not score or score == '-inf' then return {state, 0} end
  lower, upper = string.gsub(lower, '@', score), (string.gsub(upper, '@', score))
end

-- Ranks count from the lowest score, and a range leaves out its end.
local low, high = 0, size
if ranged then
  if lower == '' then lower = '(-inf' end
  low = size - count(lower, '+inf')
  high = low + count(lower, upper == '' and '+inf' or upper)
end
local reply = {state, high - low}
local first, last = low + offset, math.min(low + offset + limit, high)
if ties == '' or first >= last then return reply end
if last - first > tonumber(most) then return {state} end
if descending == '1' then first, last = low + high - last, low + high - first end

local function add(from, to)
  if from < to then reply[#reply + 1] = redis.call('ZRANGE', set, from, to - 1, 'WITHSCORES') end
end
local function tied_with(rank)
  local score = redis.call('ZRANGE', set, rank, rank, 'WITHSCORES')[2]
  local start = count('-inf', '(' .. score)
  return start, start + count(score, score)
end
if ties == 'same' then
  add(first, last)
  return reply
end
local head, head_end = tied_with(first)
local tail, tail_end = tied_with(last - 1)
if ties == 'unknown' and (head_end - head > 1 or tail_end - tail > 1) then return {state} end
-- Where the page takes a part of a tie, it takes that part from the tie's other end.
if head == tail then
  add(head + head_end - last, head + head_end - first)
else
  add(head, head + head_end - first)
  add(head_end, tail)
  add(tail + tail_end - last, tail_end)
end
return reply
)";

}  // namespace rowstash::ranking::lua
