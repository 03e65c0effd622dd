// Tables whose rows only count up, so that the times of the writes tell which answers are right.
#pragma once

#include <chrono>
#include <map>
#include <mutex>
#include <string>

namespace rowstash::test {

/// What has been written to each row (id, n). One client writes a row, with ever larger values. Thread-safe.
class Counters {
 public:
  using Clock = std::chrono::steady_clock;
  using Key = std::pair<std::string, int>;  ///< A table and an id.

  /// The value for a write that is about to be sent.
  long next(const Key& row) {
    const std::lock_guard lock(mutex_);
    return ++rows_[row].sent;
  }

  void acknowledge(const Key& row, long value) {
    const std::lock_guard lock(mutex_);
    rows_[row].acknowledged[Clock::now()] = value;
  }

  /// The least and the most that a read may have shown, if it had to show what was acknowledged before
  /// `time`.
  std::pair<long, long> range(const Key& row, Clock::time_point time) {
    const std::lock_guard lock(mutex_);
    const Writes& writes = rows_[row];
    const auto later = writes.acknowledged.lower_bound(time);
    return {later == writes.acknowledged.begin() ? 0 : std::prev(later)->second, writes.sent};
  }

 private:
  struct Writes {
    long sent = 0;
    std::map<Clock::time_point, long> acknowledged;
  };

  std::mutex mutex_;
  std::map<Key, Writes> rows_;
};

}  // namespace rowstash::test
