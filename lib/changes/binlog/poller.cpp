#include "changes/binlog/poller.hpp"

#include <spdlog/spdlog.h>

#include <utility>

namespace rowstash::changes {
namespace {

using std::chrono::milliseconds;

// Asking what is visible costs the server as much as several reads, so it is rationed.
constexpr milliseconds between_stamps{20};
constexpr milliseconds between_wanted_stamps{4};
constexpr milliseconds between_hurried_stamps{1};
constexpr milliseconds between_retries{20};
// A sample costs about half of what a small write does, so it waits a little for more commits to serve.
constexpr std::chrono::microseconds linger_per_write{50};
constexpr int most_lingered_for = 30;

}  // namespace

Poller::Poller(const LogServices& services, Progress& progress, Polls& polls,
               std::function<void()> on_other_log, std::function<void()> on_gap)
    : ledger_(services.ledger),
      progress_(progress),
      polls_(polls),
      on_other_log_(std::move(on_other_log)),
      on_gap_(std::move(on_gap)),
      max_lag_(services.config.cache.max_lag),
      thread_(services.catalog.server()) {}

void Poller::start() {
  thread_.start(
      "binlog-poller", [this](mysql::Connection& connection) { run(connection); },
      [this](const std::exception& error) {
        polls_.pause_hits_until(polls_.next());
        if (connected_.exchange(false))
          spdlog::warn("no hits until the end of the binary log can be sampled again: {}", error.what());
      });
}

Polls::Number Poller::want_sample(bool suspect) {
  if (suspect) check_wanted_ = true;
  const auto poll = polls_.next();
  if (!sample_wanted_.exchange(true)) thread_.wake();
  return poll;
}

Polls::Number Poller::on_write_ended(bool committed) {
  const auto poll = polls_.next();
  const int others = --writing_;
  auto due = io::never;
  const auto linger = linger_per_write * std::min(others, most_lingered_for);
  const bool first = committed && linger_until_.compare_exchange_strong(due, io::Clock::now() + linger);
  if (first || (others == 0 && linger_until_.load() != io::never)) thread_.wake();
  return poll;
}

void Poller::want_newer_stamp() {
  if (progress_.stamp_lags() && !stamp_wanted_.load() && !stamp_wanted_.exchange(true)) thread_.wake();
}

void Poller::hurry_stamp() {
  if (progress_.stamp_lags() && !stamp_hurried_.exchange(true)) thread_.wake();
}

void Poller::run(mysql::Connection& connection) {
  check_state(connection);
  sample_wanted_ = connected_ = true;
  do {
    if (sample_due() <= io::Clock::now()) sample(connection);
    if (visibility_due() <= io::Clock::now()) ask_visibility(connection);
  } while (thread_.rest(std::min(sample_due(), visibility_due())));
}

io::Time Poller::sample_due() const {
  if (refused_) return sampled_ + between_retries;
  if (sample_wanted_) return sampled_;
  if (const auto due = linger_until_.load(); due != io::never) return writing_ == 0 ? sampled_ : due;
  // A log that stands still needs a sample only for the proof that hits rest on, which lasts for max_lag.
  const int percent = has_moved_ && !ledger_.is_idle(sampled_) ? 25 : 75;
  const auto idle = std::max(std::min(max_lag_, milliseconds(1000)) * percent / 100, milliseconds(1));
  // A new life starts unconfirmed.
  const bool is_unconfirmed = ledger_.confirmed() == cache::Time::min();
  return std::min(check_due(), sampled_ + (is_unconfirmed ? std::min(idle, between_retries) : idle));
}

// A change that the log lacks must be found within max_lag too.
io::Time Poller::check_due() const {
  return checked_ + std::max(max_lag_ * 3 / 4, milliseconds(100));
}

io::Time Poller::visibility_due() const {
  if (!progress_.stamp_lags()) return io::never;
  if (stamp_hurried_) return visibility_asked_ + between_hurried_stamps;
  return visibility_asked_ +
         (stamp_wanted_ || progress_.stamp_urgent() ? between_wanted_stamps : between_stamps);
}

void Poller::check_state(mysql::Connection& connection) {
  if (const auto refusal = read_refusal(connection); !refusal.empty()) throw std::runtime_error(refusal);
  auto state = read_log_state(connection);
  if (!state.fault.empty()) {
    was_incomplete_ = true;
    throw std::runtime_error(state.fault);
  }
  if (std::exchange(was_incomplete_, false)) on_gap_();
  state_ = std::move(state);
  checked_ = io::Clock::now();
}

void Poller::sample(mysql::Connection& connection) {
  sample_wanted_ = false;
  linger_until_ = io::never;
  const auto poll = polls_.begin();
  sampled_ = io::Clock::now();
  const auto read = progress_.read_so_far().position;
  const auto end = read_log_end(connection).position;
  // A log that was reset may have grown back to its length, so the length alone does not tell.
  const bool overdue = check_due() <= sampled_;
  const bool is_suspect = check_wanted_.exchange(false) || refused_ || end < read;
  if (is_suspect || (overdue && !is_unchanged(connection, state_))) check_state(connection);
  if (overdue) checked_ = sampled_;
  has_moved_ = std::exchange(last_end_, end) != end;
  const bool again = refused_;
  refused_ = end < read || !progress_.add_sample(state_.log_id, {poll, sampled_, end});
  if (!refused_) return;
  polls_.pause_hits_until(poll);
  // The first time, the follower may just have been the quicker to see a reset.
  if (again) on_other_log_();
}

void Poller::ask_visibility(mysql::Connection& connection) {
  stamp_wanted_ = stamp_hurried_ = false;
  visibility_asked_ = io::Clock::now();
  const auto question = progress_.ask_visibility(state_.log_id);
  if (!question) return;
  if (connection.facts()->version.flavor == sql::Flavor::mariadb) {
    const auto position = read_snapshot_position(connection);
    const bool calm = question->after_filler && !awaits_replica(connection);
    progress_.answer_visibility(*question, [&](Visibility& visibility) {
      visibility.answer_position(*question, position, calm, io::Clock::now());
    });
  } else if (const auto count = count_committing(connection, question->named, question->anonymous)) {
    progress_.answer_visibility(*question, [&](Visibility& visibility) {
      visibility.answer_count(*question, *count, io::Clock::now());
    });
  }
}

}  // namespace rowstash::changes
