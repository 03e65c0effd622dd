#include "write_behind/scripts.hpp"

#include <fmt/format.h>

#include "write_behind/field.hpp"
#include "write_behind/queued_write.hpp"
#include "write_behind/write_script.hpp"

// Times are in microseconds. Beside the stream `changes`, the keys are these hashes:
//
//   state        version; last, applied and wanted (positions); generation; worker and lease; dead
//   table:T      generation; last and last_insert (positions); round; next_id, seeded and seed_proof
//   fences:T     a holder's token -> "END SCOPE", where the scope is *, + (inserts) or =KEY
//   row:T:KEY    stamp; ticket; loaded (a time); last and born (positions); c:COLUMN
//
// A row's hash counts only while its stamp is that of both generations and the table's definition. It is
// never deleted while `last` is ahead of `applied`, since a load would then miss queued changes. A load is
// installed only under the ticket that it began with. A table's round ends whenever the server may have got
// a row that Redis does not know of, and takes the key counter and every proof of absence with it.
namespace rowstash::write_behind::scripts {
namespace {

constexpr std::string_view common_lua = R"(
local state = KEYS[1]
local prefix = string.sub(state, 1, -6)
local changes = prefix .. 'changes'
local clock = redis.call('TIME')
local now = clock[1] * 1000000 + clock[2]
local known = redis.call('HMGET', state, 'version', 'applied', 'last', 'wanted', 'generation', 'dead')
local applied, last = tonumber(known[2]) or 0, tonumber(known[3]) or 0
local wanted, dead = tonumber(known[4]) or 0, tonumber(known[6]) or 0

local taken, ARGV = 0, ARGV  -- A global costs a lookup at each use.
local function arg() taken = taken + 1 return ARGV[taken] end
local function number() taken = taken + 1 return ARGV[taken] + 0 end
local function digits(n) return string.format('%d', n) end
local function answer(verdict, ...) return {verdict, now, applied, ...} end
local function want(position)
  if position > applied and position > wanted then
    wanted = position
    redis.call('HSET', state, 'wanted', digits(position))
  end
  return position
end

if now > number() then return answer('late') end
if known[1] and tonumber(known[1]) ~= version then return answer('foreign', known[1]) end
)";

constexpr std::string_view needs_state_lua = R"(
if not known[1] then return answer('unready') end
)";

constexpr std::string_view table_lua = R"(
local id, fingerprint, lifetime, new_ticket = arg(), arg(), number(), arg()
local about = prefix .. 'table:' .. id
local generations = redis.call('HMGET', about, 'generation', 'round')
local stamp = known[5] .. ' ' .. (generations[1] or 0) .. ' ' .. fingerprint
local round = stamp .. ' ' .. (generations[2] or 0)
local function row_of(key) return prefix .. 'row:' .. id .. ':' .. key end

local scopes
local function fenced(key, inserting)
  if not scopes then
    scopes = {}
    local fences = redis.call('HGETALL', prefix .. 'fences:' .. id)
    for i = 1, #fences, 2 do
      local ends, scope = string.match(fences[i + 1], '^(%d+) (.*)$')
      if tonumber(ends) < now then redis.call('HDEL', prefix .. 'fences:' .. id, fences[i]) else scopes[scope] = true end
    end
  end
  return scopes['*'] or scopes['=' .. key] or (inserting and scopes['+'])
end

-- Gives 'ready'; or 'wait' and a position; or 'load' and a ticket.
local function prepare(row)
  local has = redis.call('HMGET', row, 'stamp', 'loaded', 'last', 'ticket')
  if has[1] == stamp and not has[2] then return 'load', has[4] end
  if has[1] == stamp and now - has[2] < lifetime then return 'ready' end
  if has[3] and tonumber(has[3]) > applied then return 'wait', want(tonumber(has[3])) end
  redis.call('DEL', row)
  redis.call('HSET', row, 'stamp', stamp, 'ticket', new_ticket)
  redis.call('PEXPIRE', row, digits(lifetime / 1000))
  return 'load', new_ticket
end

local function store(row)
  for _ = 1, number() do redis.call('HSET', row, 'c:' .. arg(), arg()) end
end
)";

/// A full Redis refuses a script that appends, as a whole. The others must run, or it could not be drained.
redis::Script make_script(std::initializer_list<std::string_view> parts, bool appends = false) {
  return redis::Script(fmt::format("#!lua{}\nlocal version, limit, null = {}, {}, '\\0'{}{}",
                                   appends ? "" : " flags=allow-oom", format_version, script_limit,
                                   common_lua, fmt::join(parts, "")));
}

}  // namespace

const redis::Script write = make_script({needs_state_lua, table_lua, write_lua}, true);

const redis::Script peek = make_script({needs_state_lua, table_lua, R"(
local row, has_aliases = row_of(arg()), number() == 1
local has = redis.call('HMGET', row, 'stamp', 'loaded', 'last', 'ticket')
local is_current, row_last = has[1] == stamp and has[2], tonumber(has[3]) or 0
if is_current and row_last > applied then return answer('done', has[4], redis.call('HGETALL', row)) end
local table_last = tonumber(redis.call('HGET', about, 'last')) or 0
if has_aliases and not is_current then row_last = table_last end
return answer('wait', want(row_last), math.max(row_last, math.min(table_last, applied)))
)"});

const redis::Script reserve = make_script({needs_state_lua, table_lua, R"(
local tickets = {}
for i = 1, number() do
  local key = arg()
  tickets[i] = ''
  if not fenced(key) then
    local verdict, ticket = prepare(row_of(key))
    if verdict == 'load' then tickets[i] = ticket end
  end
end
return answer('done', tickets)
)"},
                                          true);

const redis::Script install = make_script({needs_state_lua, table_lua, R"(
for _ = 1, number() do
  local row, ticket = row_of(arg()), arg()
  local has = redis.call('HMGET', row, 'stamp', 'loaded', 'ticket')
  if has[1] == stamp and not has[2] and has[3] == ticket then
    store(row)
    redis.call('HSET', row, 'loaded', digits(now))
    redis.call('PEXPIRE', row, digits(lifetime / 1000))
  else
    local skipped = number()
    taken = taken + 2 * skipped
  end
end
return answer('done')
)"});

const redis::Script seed = make_script({needs_state_lua, table_lua, R"(
if arg() == round and redis.call('HGET', about, 'seed_proof') ~= round then
  redis.call('HSET', about, 'seed_proof', round, 'seeded', digits(now), 'next_id', arg())
end
return answer('done')
)"});

const redis::Script hold_back = make_script({needs_state_lua, R"(
local token, ends, target = arg(), digits(now + number()), 0
for _ = 1, number() do
  local id, scope = arg(), arg()
  local about = prefix .. 'table:' .. id
  if scope == '*' then
    redis.call('HINCRBY', about, 'generation', 1)
  elseif scope == '+' then
    redis.call('HINCRBY', about, 'round', 1)
  elseif scope ~= '' then
    redis.call('HDEL', prefix .. 'row:' .. id .. ':' .. string.sub(scope, 2), 'stamp')
  end
  if scope ~= '' then redis.call('HSET', prefix .. 'fences:' .. id, token, ends .. ' ' .. scope) end
  target = math.max(target, tonumber(redis.call('HGET', about, 'last')) or 0)
end
return answer('done', want(target))
)"});

const redis::Script renew = make_script({R"(
local token, ends = arg(), digits(now + number())
for _ = 1, number() do
  local fences, scope = prefix .. 'fences:' .. arg(), arg()
  if redis.call('HEXISTS', fences, token) == 0 then return answer('again') end
  redis.call('HSET', fences, token, ends .. ' ' .. scope)
end
return answer('done')
)"});

const redis::Script release = make_script({R"(
local token = arg()
for _ = 1, number() do redis.call('HDEL', prefix .. 'fences:' .. arg(), token) end
return answer('done')
)"});

const redis::Script progress = make_script({needs_state_lua, R"(
want(math.min(number(), last))
return answer('done')
)"});

const redis::Script claim = make_script({R"(
local me, lease, interval, batch = arg(), number(), number(), number()
local holder = redis.call('HMGET', state, 'worker', 'lease')
local left = (tonumber(holder[2]) or 0) - now
local is_new = holder[1] ~= me
if is_new and left > 0 and left <= lease then return answer('fenced') end
if is_new or left < lease / 2 then redis.call('HSET', state, 'worker', me, 'lease', digits(now + lease)) end

local oldest = redis.call('XRANGE', changes, '-', '+', 'COUNT', 1)[1]
local age = oldest and now - string.match(oldest[1], '%d+')
local is_due = oldest and (wanted > applied or math.abs(age) >= interval or redis.call('XLEN', changes) >= batch)
return answer((is_new or is_due or not known[1]) and 'done' or 'wait')
)"});

const redis::Script resign = make_script({R"(
if redis.call('HGET', state, 'worker') == arg() then redis.call('HDEL', state, 'worker', 'lease') end
return answer('done')
)"});

const redis::Script compare = make_script({R"(
local position = arg()
local committed = tonumber(position)
if committed > last then redis.call('HSET', state, 'last', position) end
if not known[1] then
  redis.call('HSET', state, 'version', version, 'applied', position, 'generation', digits(now))
  applied = committed
  return answer('done', committed > 0 and 'emptied' or 'level', applied)
end
if committed <= applied then return answer('done', committed == applied and 'level' or 'ahead', applied) end
return answer('done', redis.call('XRANGE', changes, position, position)[1] and 'unfinished' or 'behind', applied)
)"});

const redis::Script finish = make_script({needs_state_lua, R"(
local position, lifetime, distrusts = number(), digits(number() / 1000), number() == 1
-- Redis may have gone back since the batch was taken.
if position > applied and not redis.call('XRANGE', changes, digits(position), digits(position))[1] then
  distrusts = true
end
if distrusts then redis.call('HINCRBY', state, 'generation', 1) end
for _ = 1, number() do
  redis.call('HINCRBY', prefix .. 'table:' .. arg(), 'round', 1)
  redis.call('HDEL', prefix .. 'row:' .. arg(), 'stamp')
end
for _ = 1, number() do
  local row = prefix .. 'row:' .. arg()
  if (tonumber(redis.call('HGET', row, 'last')) or 0) <= position then redis.call('PEXPIRE', row, lifetime) end
end
if position > applied then
  applied = position
  redis.call('HSET', state, 'applied', digits(position))
end
redis.call('XTRIM', changes, 'MINID', digits(position + 1))
return answer('done')
)"});

const redis::Script inspect = make_script({R"(
if tonumber(digits(now)) ~= now then return redis.error_reply('it is a 32-bit build') end
local oldest = redis.call('XRANGE', changes, '-', '+', 'COUNT', 1)[1]
local age = oldest and math.max(0, now - string.match(oldest[1], '%d+')) or 0
return answer('done', redis.call('XLEN', changes), age, dead, redis.call('HGET', state, 'worker') or '',
              string.match(redis.call('INFO', 'persistence'), 'aof_enabled:(%d)') or '',
              string.match(redis.call('INFO', 'memory'), 'maxmemory_policy:(%S+)') or '')
)"});

const redis::Script count_dead = make_script({R"(
redis.call('HSET', state, 'dead', arg())
return answer('done')
)"});

}  // namespace rowstash::write_behind::scripts
