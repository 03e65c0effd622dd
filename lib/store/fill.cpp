#include "store/fill.hpp"

#include <random>

#include "store/meta.hpp"
#include "store/row_fields.hpp"

namespace rowstash::store {
namespace {

// Redis does nothing else while it runs a script, so a large result goes in steps of about 2 ms.
constexpr std::size_t rows_in_fill_step = 400;
constexpr std::size_t bytes_in_fill_step = 256 << 10;

// The last step brings the meta key, without which no reader looks at the rows, and gives the SET its name.
// A full Redis refuses only a script's first write, and only one that needs memory, so such a one comes
// first.
const redis::Script fill_script(R"lua(
local layout, result, building, prefix = ARGV[1], ARGV[2], ARGV[3], ARGV[4]
local expiry, number, meta = ARGV[6], tonumber(ARGV[7]), ARGV[#ARGV]
if expiry == '' then
  local now = redis.call('TIME')
  expiry = string.format('%.0f', now[1] * 1000 + math.floor(now[2] / 1000) + ARGV[5])
end
if meta ~= '' then
  redis.call('SET', KEYS[1], meta, 'PXAT', expiry)
  redis.call('UNLINK', result)
else
  redis.call('SADD', building, prefix .. number)
end
local keys, at = {}, 8
while at < #ARGV do
  local key = prefix .. (number + #keys)
  keys[#keys + 1] = key
  if layout == 'string' then
    redis.call('SET', key, ARGV[at], 'PXAT', expiry)
  else
    local last = at + ARGV[at]
    redis.call('DEL', key)
    for from = at + 1, last, 2000 do
      redis.call('HSET', key, unpack(ARGV, from, math.min(from + 1999, last)))
    end
    redis.call('PEXPIREAT', key, expiry)
    at = last
  end
  at = at + 1
end
if #keys > 0 then
  redis.call('SADD', building, unpack(keys))
  if meta ~= '' and building ~= result then redis.call('RENAME', building, result) end
  redis.call('PEXPIREAT', meta ~= '' and result or building, expiry)
end
return expiry
)lua");

std::int64_t milliseconds_left(const cache::Entry& entry) {
  return std::chrono::floor<std::chrono::milliseconds>(entry.expires - cache::Clock::now()).count();
}

io::Task<bool> write_packed(redis::Client& redis, const Keys& keys, const cache::Entry& entry) {
  std::string value;
  const std::uint64_t seed = put_meta(value, entry, keys.layout());
  wire::put_fixed(value, checksum(entry.result.rows, seed, 0), checksum_size);
  value.append(entry.result.rows);
  redis::RedisCommand command("SET", keys.result());
  command.add(std::exchange(value, {})).add("PX").add(milliseconds_left(entry));
  const redis::Reply reply = co_await redis.call(std::move(command));
  co_return !reply.failed();
}

/// Takes the frames of one step from the front of `rows`.
std::string_view take_fill_step(std::string_view& rows) {
  std::size_t size = 0;
  for (std::size_t count = 0; count < rows_in_fill_step && size < bytes_in_fill_step; ++count) {
    const auto frame = wire::first_frame(rows.substr(size));
    size = frame ? size + frame->size() : rows.size();
  }
  return std::exchange(rows, rows.substr(size)).substr(0, size);
}

io::Task<bool> write_rows(redis::Client& redis, const Keys& keys, const cache::Entry& entry) {
  std::optional<RowFields> fields;
  if (keys.layout() == policy::Layout::hash) fields.emplace(entry.result);
  std::string meta, building, expiry;
  const std::uint64_t seed = put_meta(meta, entry, keys.layout());
  std::string_view rows = entry.result.rows;
  std::int64_t number = 0;
  do {
    const std::string_view step = take_fill_step(rows);
    if (building.empty())
      building =
          rows.empty() ? keys.result() : keys.unfinished_prefix() + std::to_string(std::random_device()());
    redis::RedisCommand command(fill_script, keys.meta());
    command.add(keys.layout_name()).add(keys.result()).add(building).add(keys.row_prefix());
    command.add(milliseconds_left(entry)).add(expiry).add(number);
    bool well_formed = true;
    wire::for_each_payload(step, [&](std::string_view payload) {
      wire::put_fixed(meta, checksum(payload, seed, static_cast<std::uint64_t>(number++)), checksum_size);
      if (!fields)
        command.add(payload);
      else if (!fields->add_to(command, payload))
        well_formed = false;
    });
    if (!well_formed) co_return false;
    command.add(rows.empty() ? std::string_view(meta) : "");
    redis::Reply reply = co_await redis.call(std::move(command));
    if (reply.failed()) co_return false;
    expiry = std::move(reply.text);
  } while (!rows.empty());
  co_return true;
}

}  // namespace

io::Task<bool> write_entry(redis::Client& redis, const Keys& keys, const cache::Entry& entry) {
  if (milliseconds_left(entry) <= 0) co_return false;
  if (keys.layout() == policy::Layout::packed) co_return co_await write_packed(redis, keys, entry);
  co_return co_await write_rows(redis, keys, entry);
}

}  // namespace rowstash::store
