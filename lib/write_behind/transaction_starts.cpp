#include "write_behind/transaction_starts.hpp"

#include <algorithm>

namespace rowstash::write_behind {
namespace {

constexpr std::uint64_t drain_failed = 1, drain_ended = 2;
constexpr policy::Duration least_start_wait{250}, most_start_wait{1000};

}  // namespace

io::Task<> TransactionStarts::before_start(std::uint64_t connection, bool takes_snapshot) {
  forget(connection);
  if (!is_stalled_) {
    // A Redis that does not answer must not hold the statement either, so the wait is a task of its own.
    const auto outcome = std::make_shared<io::Gate>();
    io::Loop::current().spawn(report_drained(outcome));
    const auto patience = std::clamp(queue_.settings().max_wait / 40, least_start_wait, most_start_wait);
    co_await outcome->reach(drain_failed, io::Clock::now() + patience);
    if (outcome->value() == drain_ended) co_return;
    is_stalled_ = true;
  }
  const std::lock_guard lock(mutex_);
  ahead_[connection] = {queue_.applied(), takes_snapshot ? 1U : 0U};
}

io::Task<> TransactionStarts::report_drained(std::shared_ptr<io::Gate> outcome) {
  const auto error = co_await fences_.drain();
  outcome->raise(error ? drain_failed : drain_ended);
}

io::Task<> TransactionStarts::watch(policy::Duration interval) {
  for (;;) {
    co_await io::sleep(interval);
    if (!is_stalled_) continue;
    const auto error = co_await fences_.drain();
    if (!error) is_stalled_ = false;
  }
}

void TransactionStarts::after_statement(std::uint64_t connection, bool has_ended) {
  if (has_ended) return forget(connection);
  const std::lock_guard lock(mutex_);
  if (const auto found = ahead_.find(connection); found != ahead_.end()) ++found->second.statements;
}

std::optional<TransactionStarts::WentAhead> TransactionStarts::went_ahead(std::uint64_t connection) const {
  const std::lock_guard lock(mutex_);
  const auto found = ahead_.find(connection);
  return found != ahead_.end() ? std::optional(found->second) : std::nullopt;
}

void TransactionStarts::forget(std::uint64_t connection) {
  const std::lock_guard lock(mutex_);
  ahead_.erase(connection);
}

}  // namespace rowstash::write_behind
