// Whether the server can be reached, for if_down.
#pragma once

#include <algorithm>
#include <atomic>
#include <optional>

#include "cache/stamp.hpp"

namespace rowstash::engine {

/// One thread asks the server again and again and writes this, and any thread reads it. While none asks, the
/// server never counts as down.
class Contact {
 public:
  static constexpr std::chrono::seconds longest_silence{3};

  /// When the server last answered, if it is down now.
  std::optional<cache::Time> lost(cache::Time now) const {
    return now >= down_from_.load() ? std::optional(answered()) : std::nullopt;
  }
  /// The same, unless that was longer ago than `if_down`.
  std::optional<cache::Time> lost_within(cache::Clock::duration if_down, cache::Time now) const {
    const auto since = lost(now);
    return since && now - *since < if_down ? since : std::nullopt;
  }
  bool is_watched() const { return answered() != cache::Time(); }
  /// When the last question that got an answer was asked.
  cache::Time answered() const { return answered_.load(); }

  void on_asked(cache::Time now) { on_unreachable(now + longest_silence); }
  void on_unreachable(cache::Time now) { down_from_ = std::min(down_from_.load(), now); }
  void on_answer(cache::Time asked) {
    answered_ = asked;
    down_from_ = cache::Time::max();
  }

 private:
  std::atomic<cache::Time> down_from_ = cache::Time::max();
  std::atomic<cache::Time> answered_{};
};

}  // namespace rowstash::engine
