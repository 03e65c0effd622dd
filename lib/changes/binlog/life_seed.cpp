#include "changes/binlog/life_seed.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace rowstash::changes {
namespace {

constexpr cache::Position between_marks = 4 << 20;

// The key holds the seed's 16 digits and then the notices, so that neither is evicted without the other. A
// proxy that has seen more of them than Redis has asks for a new seed.
constexpr std::string_view seed_source = R"lua(
local key, marks = KEYS[1], KEYS[1] .. ':marks'
local known, seen, renew, notice, mark = tonumber(ARGV[1]), tonumber(ARGV[2]), ARGV[3] == '1', ARGV[4], ARGV[5]
local found = tonumber(redis.call('GETRANGE', key, 0, 15)) or 0
local seed = math.max(found, known)
local lost = seed == known and seen > 0 and (found < known or redis.call('STRLEN', key) < 16 + seen)
if renew or lost or seed == 0 then
  local time = redis.call('TIME')
  seed = math.max(seed + 1, time[1] * 1000000 + time[2])
end
-- A script that has begun to write may go on when Redis is full.
if seed ~= found then
  redis.call('DEL', key)
  redis.call('SET', key, string.format('%016.0f', seed))
end
if notice ~= '' then
  redis.call('DEL', key .. ':none')
  redis.call('APPEND', key, notice)
end
if mark ~= '' then
  redis.call('LREM', marks, 0, mark)
  redis.call('LPUSH', marks, mark)
  redis.call('LTRIM', marks, 0, 255)
end
return {seed, found, known == 0 and redis.call('LRANGE', marks, 0, -1) or {},
        redis.call('GETRANGE', key, 16 + (seed == known and seen or 0), 2147483647)}
)lua";

}  // namespace

LifeSeed::LifeSeed(const LogServices& services, Progress& progress, cache::ServerId server)
    : ledger_(services.ledger),
      redis_(services.redis),
      progress_(progress),
      timeout_(services.config.redis_timeout),
      idle_(std::clamp(services.config.cache.max_lag / 4, policy::Duration(1), policy::Duration(25))),
      unread_(std::max(idle_, services.config.cache.max_lag * 3 / 4)),
      polls_(services.ledger, cache::HitPause::change),
      server_(server),
      polled_server_(server) {
  progress_.set_seed(seed_, {});
  loop_.spawn(keep());
  if (redis_) await_at_start([this] { return polls_.has_passed(1); }, timeout_ * 4);
}

std::optional<std::vector<cache::Position>> LifeSeed::marks(const std::string& log_id) const {
  const std::lock_guard lock(mutex_);
  if (!inherited_) return std::nullopt;
  std::vector<cache::Position> positions;
  for (const auto& mark : marks_) {
    wire::Reader in(mark);
    const auto position = in.u64();
    if (in.rest() == log_id) positions.push_back(position);
  }
  return positions;
}

void LifeSeed::set_server(cache::ServerId server) {
  const std::lock_guard lock(mutex_);
  if (std::exchange(server_, server) == server) return;
  polls_.pause_hits_until(polls_.next());
  asked_.raise(polls_.next());
}

Polls::Number LifeSeed::renew(FlushCause cause) {
  ledger_.flushes().expect(cause);
  const std::lock_guard lock(mutex_);
  wanted_ = renewal_wanted_ = polls_.next();
  polls_.pause_hits_until(wanted_);
  asked_.raise(wanted_);
  return wanted_;
}

Polls::Number LifeSeed::announce(const sql::Writes& writes) {
  const std::lock_guard lock(mutex_);
  unannounced_.add(Invalidation::of(writes, {}));
  wanted_ = polls_.next();
  asked_.raise(wanted_);
  return wanted_;
}

io::Task<bool> LifeSeed::told(Polls::Number poll) {
  co_await polls_.pass_or_pause_hits(poll, io::Clock::now() + timeout_ / 2);
  co_return !redis_ || told_ >= poll;
}

io::Task<bool> LifeSeed::flush() {
  std::unique_lock lock(mutex_);
  const auto wanted = wanted_;
  lock.unlock();
  if (told_ >= wanted) co_return true;
  co_return co_await told(polls_.next());
}

io::Task<> LifeSeed::keep() {
  for (bool owes_renewal = false;;) {
    std::unique_lock lock(mutex_);
    const auto poll = polls_.begin();
    const bool has_news = wanted_ == poll;
    const auto unannounced = std::exchange(unannounced_, {});
    owes_renewal = owes_renewal || renewal_wanted_ == poll;
    // The other server's proxies have a seed of their own, and notices that go with it.
    if (std::exchange(polled_server_, server_) != server_) shared_ = 0;
    lock.unlock();
    const Request request = next_request(unannounced.writes, owes_renewal);
    bool done = !redis_ && !request.renew && take_notices(request.notice, seed_);
    if (redis_) {
      auto call = command(request);
      const auto reply = co_await redis_->call(std::move(call));
      done = accept(reply);
    }
    if (!done && has_news) take_notices("", random_life());
    owes_renewal = redis_ && !done && (owes_renewal || has_news);
    if (done || !redis_) told_ = poll;
    polls_.pass(poll);
    const auto now = io::Clock::now();
    const auto deadline = redis_ ? now + (ledger_.is_idle(now) ? unread_ : idle_) : io::never;
    co_await asked_.reach(poll + 1, deadline);
  }
}

LifeSeed::Request LifeSeed::next_request(const sql::Writes& unannounced, bool renew) {
  if (renew || unannounced.empty()) return {renew, ""};
  const auto notice = notice_bytes_ < max_notice_bytes ? progress_.notice_of(unannounced) : std::nullopt;
  if (!notice) ledger_.flushes().expect(FlushCause::unlogged);
  return {!notice, notice ? notice->encode() : ""};
}

redis::RedisCommand LifeSeed::command(const Request& request) {
  static const redis::Script script{std::string(seed_source)};
  const auto read = progress_.read_point();
  std::string mark;
  // The difference is also large when the log has started again.
  if (read.stamp.position - marked_ >= between_marks) {
    marked_ = read.stamp.position;
    wire::put_fixed(mark, marked_, 8);
    mark += read.log_id;
  }
  redis::RedisCommand command(script, fmt::format("rowstash:v1:life:{{{:016x}}}", polled_server_));
  const bool is_shared = seed_ == static_cast<std::uint64_t>(shared_);
  command.add(shared_).add(static_cast<std::int64_t>(is_shared ? notice_bytes_ : 0));
  command.add(request.renew ? "1" : "0").add(request.notice).add(mark);
  return command;
}

bool LifeSeed::accept(const redis::Reply& reply) {
  if (reply.failed() || reply.elements.size() != 4) return false;
  if (shared_ == 0) {
    const std::lock_guard lock(mutex_);
    inherited_ = reply.elements[1].integer != 0;
    marks_.clear();
    for (const auto& mark : reply.elements[2].elements) marks_.push_back(mark.text);
    seed_ = 0;
  }
  shared_ = reply.elements[0].integer;
  if (!take_notices(reply.elements[3].text, static_cast<std::uint64_t>(shared_)))
    renew(FlushCause::other_proxy);
  return true;
}

/// `bytes` follow those that were taken under the same seed. False if they are damaged.
bool LifeSeed::take_notices(std::string_view bytes, std::uint64_t seed) {
  auto notices = Notice::decode_all(bytes);
  if (!notices) return false;
  const bool is_new = std::exchange(seed_, seed) != seed;
  notice_bytes_ = (is_new ? 0 : notice_bytes_) + bytes.size();
  if (is_new)
    progress_.set_seed(seed, std::move(*notices));
  else
    for (Notice& notice : *notices) progress_.add_notice(std::move(notice));
  return true;
}

}  // namespace rowstash::changes
