#include "changes/binlog/token.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "changes/change.hpp"

namespace rowstash::changes {
namespace {

constexpr cache::Position between_marks = 4 << 20;

constexpr std::string_view token_source = R"lua(
local key, marks = KEYS[1], KEYS[1] .. ':marks'
local known, renew, mark = tonumber(ARGV[1]), ARGV[2] == '1', ARGV[3]
local found = tonumber(redis.call('GET', key)) or 0
local token = math.max(found, known)
if renew or token == 0 then
  local time = redis.call('TIME')
  token = math.max(token + 1, time[1] * 1000000 + time[2])
end
if token ~= found then
  -- A script that has begun to write may go on when Redis is full.
  redis.call('DEL', key)
  redis.call('SET', key, string.format('%.0f', token))
end
if mark ~= '' then
  redis.call('LREM', marks, 0, mark)
  redis.call('LPUSH', marks, mark)
  redis.call('LTRIM', marks, 0, 255)
end
return {token, found, known == 0 and redis.call('LRANGE', marks, 0, -1) or {}}
)lua";

}  // namespace

TokenKeeper::TokenKeeper(const Surroundings& around, Progress& progress, std::string identity)
    : redis_(around.redis),
      progress_(progress),
      timeout_(around.config.redis_timeout),
      idle_(std::clamp(around.config.cache.max_lag / 4, policy::Duration(1), policy::Duration(25))),
      rounds_(around.ledger),
      identity_(std::move(identity)) {
  progress_.set_token(random_life());
  loop_.spawn(keep());
  if (redis_) await_at_start([this] { return rounds_.has_passed(1); }, timeout_ * 4);
}

bool TokenKeeper::inherited() const {
  const std::lock_guard lock(mutex_);
  return inherited_;
}

std::vector<cache::Position> TokenKeeper::marks(const std::string& history) const {
  const std::lock_guard lock(mutex_);
  std::vector<cache::Position> positions;
  for (const auto& mark : marks_) {
    wire::Reader in(mark);
    const auto position = in.u64();
    if (in.rest() == history) positions.push_back(position);
  }
  return positions;
}

void TokenKeeper::set_identity(const std::string& identity) {
  const std::lock_guard lock(mutex_);
  identity_ = identity;
}

Rounds::Number TokenKeeper::renew() {
  const std::lock_guard lock(mutex_);
  wanted_ = rounds_.next();
  rounds_.hold_until(wanted_);
  asked_.raise(wanted_);
  return wanted_;
}

io::Task<bool> TokenKeeper::renewed(Rounds::Number round) {
  co_await rounds_.passed(round, io::Clock::now() + timeout_ / 2);
  co_return told_ >= round;
}

io::Task<bool> TokenKeeper::flush() {
  std::unique_lock lock(mutex_);
  const auto wanted = wanted_;
  lock.unlock();
  if (told_ >= wanted) co_return true;
  co_return co_await renewed(rounds_.next());
}

io::Task<> TokenKeeper::keep() {
  for (;;) {
    std::unique_lock lock(mutex_);
    const auto round = rounds_.begin();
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
    else if (wanted == round)
      progress_.set_token(random_life());
    if (answered || !redis_) told_ = round;
    rounds_.pass(round);
    const auto deadline = redis_ ? io::Clock::now() + idle_ : io::never;
    co_await asked_.reach(round + 1, deadline);
  }
}

redis::Command TokenKeeper::command(bool renew) {
  static const redis::Script script{std::string(token_source)};
  const auto place = progress_.place();
  std::string mark;
  // The difference is also large when the log has started again.
  if (place.stamp.position - marked_ >= between_marks) {
    marked_ = place.stamp.position;
    wire::put_fixed(mark, marked_, 8);
    mark += place.history;
  }
  const std::lock_guard lock(mutex_);
  redis::Command command(script, fmt::format("rowstash:v1:life:{{{}}}", identity_));
  command.add(shared_).add(renew ? "1" : "0").add(mark);
  return command;
}

void TokenKeeper::accept(const redis::Reply& reply) {
  if (shared_ == 0) {
    const std::lock_guard lock(mutex_);
    inherited_ = reply.elements[1].integer != 0;
    for (const auto& mark : reply.elements[2].elements) marks_.push_back(mark.text);
  }
  shared_ = reply.elements[0].integer;
  progress_.set_token(static_cast<std::uint64_t>(shared_));
}

}  // namespace rowstash::changes
