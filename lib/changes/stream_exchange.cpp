#include "changes/stream_exchange.hpp"

#include <fmt/format.h>

#include <charconv>

namespace rowstash::changes {
namespace {

// The head is a hash of the life, the last number, the Redis process that began the life, and the leases.
// They share a key so that no lease is evicted without the life. Lives only grow, so one that comes back
// from a snapshot is recognised.
constexpr std::string_view exchange_source = R"lua(
local head, stream = KEYS[1], KEYS[1] .. ':stream'
local proxy, my_life, read, read_mark, mark = 'lease:' .. ARGV[1], tonumber(ARGV[2]), ARGV[3], ARGV[4], ARGV[5]
local renew, ended, newest, lease_ms, change = ARGV[6] == '1', ARGV[7], ARGV[8], ARGV[9], ARGV[10]

-- A script that has begun to write may go on when Redis is full.
redis.call('HDEL', head, proxy)
local time = redis.call('TIME')
local now = time[1] * 1000000 + time[2]
if ended ~= newest then
  redis.call('HSET', head, proxy, string.format('%.0f %s %s', now + lease_ms * 1000, ended, newest))
end

local function this_process()
  local info = redis.pcall('INFO', 'server')
  return type(info) == 'string' and string.match(info, 'run_id:(%x+)') or ''
end

local fields, state, leases = redis.call('HGETALL', head), {}, {}
for i = 1, #fields, 2 do
  local deadline, from, to = string.match(fields[i + 1], '^(%d+) (%d+) (%d+)$')
  if not deadline then
    state[fields[i]] = fields[i + 1]
  elseif tonumber(deadline) < now then
    redis.call('HDEL', head, fields[i])
    renew = true
  else
    leases[#leases + 1] = {fields[i], tonumber(from), tonumber(to)}
  end
end

local life, last = tonumber(state.life) or 0, tonumber(state.last) or 0
if renew or life == 0 or life < my_life then
  renew = true
elseif life == my_life then
  local seen = redis.call('XRANGE', stream, read, read)[1]
  renew = not seen or seen[2][1] ~= read_mark
else
  renew = state.process ~= this_process()
end

local function append(bytes)
  last = last + 1
  redis.call('XADD', stream, 'MAXLEN', '~', 50000, string.format('%.0f-0', last), mark, bytes)
  redis.call('HSET', head, 'last', string.format('%.0f', last))
end
if renew then
  life, last = math.max(now, life + 1, my_life + 1), 0
  redis.call('DEL', stream)
  redis.call('HSET', head, 'life', string.format('%.0f', life), 'process', this_process())
  append('')
elseif change ~= '' then
  append(change)
end

local from = life == my_life and string.format('%.0f', read + 1) or '-'
return {life, last, redis.call('XRANGE', stream, from, '+', 'COUNT', 1000), leases}
)lua";

/// From [id, [mark, change]]. A position of zero, which follows no other, if it is anything else.
StreamEntry parse_entry(const redis::Reply& reply) {
  StreamEntry entry;
  if (reply.elements.size() != 2 || reply.elements[1].elements.size() != 2) return entry;
  const auto& id = reply.elements[0].text;
  const auto& fields = reply.elements[1].elements;
  std::from_chars(id.data(), id.data() + id.size(), entry.position);
  entry.mark = fields[0].text;
  // The first entry of a life only gives its followers a mark to hold on to.
  if (entry.position > 1) entry.change = Invalidation::decode(fields[1].text);
  return entry;
}

}  // namespace

redis::RedisCommand stream_command(const StreamRequest& request) {
  static const redis::Script script{std::string(exchange_source)};
  redis::RedisCommand command(script, fmt::format("rowstash:v1:changes:{{{:016x}}}", request.server));
  command.add(request.proxy)
      .add(std::to_string(request.read.life))
      .add(std::to_string(request.read.position));
  command.add(request.read_mark).add(request.mark).add(request.new_life ? "1" : "0");
  command.add(std::to_string(request.lease.ended)).add(std::to_string(request.lease.newest));
  command.add(request.lease_time.count()).add(request.change.empty() ? "" : request.change.encode());
  return command;
}

std::optional<StreamAnswer> stream_answer(const redis::Reply& reply) {
  if (reply.failed() || reply.elements.size() != 4) return std::nullopt;
  const auto number = [](const redis::Reply& element) { return static_cast<std::uint64_t>(element.integer); };
  StreamAnswer answer{{number(reply.elements[0]), number(reply.elements[1])}, {}, {}};
  for (const auto& entry : reply.elements[2].elements) answer.entries.push_back(parse_entry(entry));
  for (const auto& lease : reply.elements[3].elements)
    answer.leases[lease.elements.at(0).text] = {number(lease.elements.at(1)), number(lease.elements.at(2))};
  return answer;
}

}  // namespace rowstash::changes
