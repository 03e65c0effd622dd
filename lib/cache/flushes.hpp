// Counts the times that every cached result was made stale, by cause.
#pragma once

#include <array>
#include <atomic>
#include <optional>
#include <string_view>

#include "cache/stamp.hpp"

namespace rowstash::cache {

/// Thread-safe.
class Flushes {
 public:
  enum class Cause : std::uint8_t {
    purge,
    statement,
    definitions,
    privileges,
    unlogged,
    log_gap,
    server_move,
    other_proxy
  };
  struct Words {
    std::string_view label, meaning;
  };
  /// By Cause.
  static constexpr std::array<Words, 8> words{
      {{"purge", "ROWSTASH PURGE was run"},
       {"statement", "a statement may have changed any table or result, as dynamic SQL or SET GLOBAL may"},
       {"definitions", "a statement may have changed any definition"},
       {"privileges", "the privileges of any account may have changed"},
       {"unlogged", "a change that the binary log lacks could not be told more narrowly"},
       {"log_gap", "the change log does not go on from where it was read"},
       {"server_move", "another server is followed now"},
       {"other_proxy", "another proxy asked for that, or Redis has lost what the proxies had agreed"}}};

  /// The next flush is this proxy's own doing, though it comes by way of the change log.
  void expect(Cause cause) { expected_ = cause; }
  /// Gives the cause that was counted, unless one was given for it less than a second ago.
  std::optional<Cause> note(Cause apparent, Time now) {
    const std::optional<Cause> expected = expected_.exchange(std::nullopt);
    const Cause cause = apparent == Cause::server_move ? apparent : expected.value_or(apparent);
    const auto index = static_cast<std::size_t>(cause);
    ++counts_[index];
    if (now < told_[index].load() + std::chrono::seconds(1)) return std::nullopt;
    told_[index] = now;
    return cause;
  }
  std::uint64_t count(std::size_t cause) const { return counts_[cause].load(); }

 private:
  std::atomic<std::optional<Cause>> expected_{};
  std::array<std::atomic<std::uint64_t>, words.size()> counts_{};
  std::array<std::atomic<Time>, words.size()> told_{};
};

}  // namespace rowstash::cache
