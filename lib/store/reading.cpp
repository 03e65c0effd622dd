#include "store/reading.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

namespace rowstash::store {
namespace {

using redis::RedisCommand;
using redis::Reply;

/// Other reads wait behind this one, both here and in Redis, so more rows than this take another trip.
constexpr std::uint64_t rows_in_read_step = 2000;
constexpr std::uint64_t most_rows = std::numeric_limits<std::uint32_t>::max();

// For when the number of rows is unknown, or only a page's checksums are wanted. It gives nil, or the meta
// key with only those checksums, its time left, the SET's size and the first of the rows.
const redis::Script read_script(R"lua(
local layout, result, prefix = ARGV[1], ARGV[2], ARGV[3]
local first, after, step = tonumber(ARGV[4]), tonumber(ARGV[5]), tonumber(ARGV[6])
local whole = first == 0 and after >= 4294967295
local meta = whole and redis.call('GET', KEYS[1]) or redis.call('GETRANGE', KEYS[1], 0, 15)
if #meta < 16 then return false end
local size, total = struct.unpack('<I4xxxxxxxxI4', meta)
after = math.min(after, total)
if not whole then
  meta = redis.call('GETRANGE', KEYS[1], 0, 11 + size)
  if first < after then
    meta = meta .. redis.call('GETRANGE', KEYS[1], 12 + size + 8 * first, 11 + size + 8 * after)
  end
end
local rows = {}
for number = first, math.min(after, first + step) - 1 do
  local key = prefix .. number
  rows[#rows + 1] = layout == 'hash' and redis.call('HGETALL', key) or key
end
if layout == 'string' and #rows > 0 then rows = redis.call('MGET', unpack(rows)) end
return {meta, redis.call('PTTL', KEYS[1]), redis.call('SCARD', result), rows}
)lua");

}  // namespace

Reading::Reading(redis::Client& redis, Keys keys, std::string_view key, std::uint64_t first,
                 std::uint64_t count)
    : redis_(redis),
      keys_(std::move(keys)),
      key_(key),
      next_(std::min(first, most_rows)),
      end_(next_ + std::min(count, most_rows)) {}

Reading::Outcome Reading::take_meta(const Reply& meta, const Reply& time_left) {
  if (meta.kind != Reply::Kind::string) return Outcome::absent;
  auto parsed = parse_meta(meta.text, key_, keys_.layout());
  if (!parsed) return Outcome::damaged;
  meta_ = std::move(*parsed);
  end_ = std::min<std::uint64_t>(end_, meta_.row_count);

  cache::Entry& entry = *meta_.entry;
  entry.arrived = cache::Clock::now();
  entry.expires = std::min(asked_ + std::min(std::chrono::milliseconds(time_left.integer), meta_.lifetime),
                           entry.arrived + (meta_.expires - WallClock::now()));
  entry.created = entry.expires - meta_.lifetime;
  return entry.expires > entry.arrived ? Outcome::found : Outcome::absent;
}

io::Task<Reading::Outcome> Reading::read_packed() {
  const std::string name = keys_.result();
  RedisCommand command("GET", name);
  command.then("PTTL").add(name);
  const Reply reply = co_await redis_.call(std::move(command));
  if (reply.failed()) co_return Outcome::absent;
  if (const Outcome outcome = take_meta(reply.elements[0], reply.elements[1]); outcome != Outcome::found)
    co_return outcome;

  wire::Reader in(meta_.rest);
  const std::uint64_t expected = in.u64();
  if (checksum(in.rest(), meta_.seed, 0) != expected) co_return Outcome::damaged;
  wire::ResultSet& result = meta_.entry->result;
  if (next_ == 0 && end_ == meta_.row_count) {
    result.rows = in.rest();
    result.row_count = meta_.row_count;
    co_return Outcome::found;
  }
  std::uint64_t number = 0;
  wire::for_each_payload(in.rest(), [&](std::string_view payload) {
    if (number >= next_ && number < end_) result.add_row(payload);
    ++number;
  });
  co_return Outcome::found;
}

RedisCommand Reading::script_for_start() const {
  RedisCommand command(read_script, keys_.meta());
  command.add(keys_.layout_name()).add(keys_.result()).add(keys_.row_prefix());
  for (const std::uint64_t number : {next_, end_, rows_in_read_step})
    command.add(static_cast<std::int64_t>(number));
  return command;
}

/// The same as the script gives, at a fraction of its cost to Redis. Other clients' commands may come between
/// these, which the checksums would show.
RedisCommand Reading::commands_for_start(std::uint64_t count) const {
  const std::string meta = keys_.meta();
  RedisCommand command("GET", meta);
  command.then("PTTL").add(meta).then("SCARD").add(keys_.result());
  ask_for_rows(command, count);
  return command;
}

/// Adds one MGET, or an HGETALL for each row.
void Reading::ask_for_rows(RedisCommand& command, std::uint64_t count) const {
  std::string name = keys_.row_prefix();
  const std::size_t prefix_size = name.size();
  if (keys_.layout() == policy::Layout::string) command.then("MGET");
  for (std::uint64_t number = next_; number < next_ + count; ++number) {
    const fmt::format_int digits(number);
    name.replace(prefix_size, name.size(), digits.data(), digits.size());
    if (keys_.layout() == policy::Layout::hash) command.then("HGETALL");
    command.add(name);
  }
}

/// The rows in a reply whose element `at` is the first that ask_for_rows added.
Reading::Replies Reading::rows_in(const Reply& reply, std::size_t at) const {
  if (keys_.layout() == policy::Layout::string) return reply.elements[at].elements;
  return Replies(reply.elements).subspan(at);
}

/// Takes those that the entry has. A hint that was too high leaves some over.
bool Reading::take_rows(Replies rows) {
  if (next_ >= end_) return true;
  if (rows.empty()) return false;
  wire::ResultSet& result = meta_.entry->result;
  if (keys_.layout() == policy::Layout::hash && !fields_) fields_.emplace(result);
  rows = rows.first(std::min<std::size_t>(rows.size(), end_ - next_));
  std::size_t size = 0;
  for (const Reply& row : rows) size += wire::header_size + row.text.size();
  result.rows.reserve(result.rows.size() + size);
  for (const Reply& row : rows) {
    std::optional<std::string> rebuilt;
    if (fields_) rebuilt = fields_->payload_of(row);
    if (!rebuilt && row.kind != Reply::Kind::string) return false;
    const std::string_view payload = rebuilt ? *rebuilt : row.text;
    if (checksum(payload, meta_.seed, next_++) != checksums_.u64()) return false;
    result.add_row(payload);
  }
  return true;
}

io::Task<Reading::Outcome> Reading::run(std::uint32_t row_count_hint) {
  if (keys_.layout() == policy::Layout::packed) co_return co_await read_packed();
  const bool guesses = row_count_hint != 0;
  RedisCommand command = guesses
                             ? commands_for_start(std::min<std::uint64_t>(row_count_hint, rows_in_read_step))
                             : script_for_start();
  const Reply start = co_await redis_.call(std::move(command));
  if (start.elements.size() < 4) co_return Outcome::absent;
  if (const Outcome outcome = take_meta(start.elements[0], start.elements[1]); outcome != Outcome::found)
    co_return outcome;
  checksums_ = wire::Reader(meta_.rest);
  if (start.elements[2].integer != meta_.row_count) co_return Outcome::damaged;
  if (!take_rows(guesses ? rows_in(start, 3) : start.elements[3].elements)) co_return Outcome::damaged;

  while (next_ < end_) {
    RedisCommand more("EXISTS", keys_.meta());
    ask_for_rows(more, std::min(end_ - next_, rows_in_read_step));
    const Reply reply = co_await redis_.call(std::move(more));
    if (reply.failed() || reply.elements[0].integer != 1) co_return Outcome::absent;
    if (!take_rows(rows_in(reply, 1))) co_return Outcome::damaged;
  }
  cache::Entry& entry = *meta_.entry;
  entry.result.rows.shrink_to_fit();
  entry.arrived = cache::Clock::now();
  co_return entry.expires > entry.arrived ? Outcome::found : Outcome::absent;
}

}  // namespace rowstash::store
