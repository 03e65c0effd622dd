// Bounds the statements that stay prepared on the server after their clients have closed them.
#pragma once

#include <algorithm>
#include <atomic>
#include <memory>

#include "cache/stamp.hpp"

namespace rowstash::session {

/// They count towards the server's max_prepared_stmt_count, which all its clients share. Thread-safe.
class ShelfQuota {
 public:
  static constexpr std::uint64_t most = 2048;
  /// It stands for one statement for as long as it is held.
  using Share = std::shared_ptr<const void>;

  /// Null if there is no room. Threads that race may each take one too many.
  Share take(cache::Time now) const { return has_room(now) ? counted_ : nullptr; }
  bool has_room(cache::Time now) const { return taken() < allowed(now); }
  /// If so, each connection closes what it keeps.
  bool is_exceeded(cache::Time now) const { return taken() > allowed(now) + allowed(now) / 2; }

  void on_server_limit(std::uint64_t limit) { allowed_ = std::min(limit / 8, most); }
  /// The server has refused a prepare for lack of room.
  void on_refused(cache::Time now) { rests_until_ = now + std::chrono::minutes(1); }

 private:
  std::uint64_t taken() const { return static_cast<std::uint64_t>(counted_.use_count() - 1); }
  std::uint64_t allowed(cache::Time now) const { return now < rests_until_.load() ? 0 : allowed_.load(); }

  const Share counted_ = std::make_shared<char>();
  std::atomic<std::uint64_t> allowed_ = 0;
  std::atomic<cache::Time> rests_until_{};
};

}  // namespace rowstash::session
