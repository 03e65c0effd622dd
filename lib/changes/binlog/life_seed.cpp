#include "changes/binlog/life_seed.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "changes/invalidation.hpp"

namespace rowstash::changes {
namespace {

constexpr cache::Position between_marks = 4 << 20;

constexpr std::string_view seed_source = R"lua(
local key, marks = KEYS[1], KEYS[1] .. ':marks'
local known, renew, mark = tonumber(ARGV[1]), ARGV[2] == '1', ARGV[3]
local found = tonumber(redis.call('GET', key)) or 0
local seed = math.max(found, known)
if renew or seed == 0 then
  local time = redis.call('TIME')
  seed = math.max(seed + 1, time[1] * 1000000 + time[2])
end
if seed ~= found then
  -- A script that has begun to write may go on when Redis is full.
  redis.call('DEL', key)
  redis.call('SET', key, string.format('%.0f', seed))
end
if mark ~= '' then
  redis.call('LREM', marks, 0, mark)
  redis.call('LPUSH', marks, mark)
  redis.call('LTRIM', marks, 0, 255)
end
return {seed, found, known == 0 and redis.call('LRANGE', marks, 0, -1) or {}}
)lua";

}  // namespace

LifeSeed::LifeSeed(const LogServices& services, Progress& progress, std::string identity)
    : redis_(services.redis),
      progress_(progress),
      timeout_(services.config.redis_timeout),
      idle_(std::clamp(services.config.cache.max_lag / 4, policy::Duration(1), policy::Duration(25))),
      polls_(services.ledger),
      identity_(std::move(identity)) {
  progress_.set_seed(random_life());
  loop_.spawn(keep());
  if (redis_) await_at_start([this] { return polls_.has_passed(1); }, timeout_ * 4);
}

bool LifeSeed::inherited() const {
  const std::lock_guard lock(mutex_);
  return inherited_;
}

std::vector<cache::Position> LifeSeed::marks(const std::string& log_id) const {
  const std::lock_guard lock(mutex_);
  std::vector<cache::Position> positions;
  for (const auto& mark : marks_) {
    wire::Reader in(mark);
    const auto position = in.u64();
    if (in.rest() == log_id) positions.push_back(position);
  }
  return positions;
}

void LifeSeed::set_identity(const std::string& identity) {
  const std::lock_guard lock(mutex_);
  identity_ = identity;
}

Polls::Number LifeSeed::renew() {
  const std::lock_guard lock(mutex_);
  wanted_ = polls_.next();
  polls_.hold_until(wanted_);
  asked_.raise(wanted_);
  return wanted_;
}

io::Task<bool> LifeSeed::renewed(Polls::Number poll) {
  co_await polls_.passed(poll, io::Clock::now() + timeout_ / 2);
  co_return told_ >= poll;
}

io::Task<bool> LifeSeed::flush() {
  std::unique_lock lock(mutex_);
  const auto wanted = wanted_;
  lock.unlock();
  if (told_ >= wanted) co_return true;
  co_return co_await renewed(polls_.next());
}

io::Task<> LifeSeed::keep() {
  for (;;) {
    std::unique_lock lock(mutex_);
    const auto poll = polls_.begin();
    const auto wanted = wanted_;
    lock.unlock();
    redis::Reply reply;
    if (redis_) {
      auto request = command(wanted > told_);
      reply = co_await redis_->call(std::move(request));
    }
    const bool answered = !reply.failed() && reply.elements.size() == 3;
    if (answered)
      accept(reply);
    else if (wanted == poll)
      progress_.set_seed(random_life());
    if (answered || !redis_) told_ = poll;
    polls_.pass(poll);
    const auto deadline = redis_ ? io::Clock::now() + idle_ : io::never;
    co_await asked_.reach(poll + 1, deadline);
  }
}

redis::Command LifeSeed::command(bool renew) {
  static const redis::Script script{std::string(seed_source)};
  const auto place = progress_.read_point();
  std::string mark;
  // The difference is also large when the log has started again.
  if (place.stamp.position - marked_ >= between_marks) {
    marked_ = place.stamp.position;
    wire::put_fixed(mark, marked_, 8);
    mark += place.log_id;
  }
  const std::lock_guard lock(mutex_);
  redis::Command command(script, fmt::format("rowstash:v1:life:{{{}}}", identity_));
  command.add(shared_).add(renew ? "1" : "0").add(mark);
  return command;
}

void LifeSeed::accept(const redis::Reply& reply) {
  if (shared_ == 0) {
    const std::lock_guard lock(mutex_);
    inherited_ = reply.elements[1].integer != 0;
    for (const auto& mark : reply.elements[2].elements) marks_.push_back(mark.text);
  }
  shared_ = reply.elements[0].integer;
  progress_.set_seed(static_cast<std::uint64_t>(shared_));
}

}  // namespace rowstash::changes
