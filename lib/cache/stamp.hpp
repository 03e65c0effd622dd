// Places in the change log.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

namespace rowstash::cache {

using Clock = std::chrono::steady_clock;
using Time = Clock::time_point;

/// Names data that a read depends on and a write touches. It is the same in every proxy.
using Tag = std::uint64_t;
/// The tags of rows have this bit, and those of one table are alike in `table_bits`.
inline constexpr Tag row_bit = Tag{1} << 20;
inline constexpr int table_shift = 21;
inline constexpr Tag table_bits = ((Tag{1} << 31) - 1) << table_shift;
/// Grows along the change log, within one life.
using Position = std::uint64_t;
/// A stretch of the change log in which nothing was missed. Never zero, and never used twice.
using Life = std::uint64_t;

/// Tells a server from all others, alike in every proxy.
using ServerId = std::uint64_t;

/// Taken before a read is sent: every change up to `position` was visible on the server by then.
struct Stamp {
  Life life = 0;
  Position position = 0;
  bool operator==(const Stamp&) const = default;
};

/// A stamp and when it was taken.
struct Moment {
  Stamp stamp;
  Time time;
};

/// For a position or a time that only grows, and that any thread may raise.
template <typename T>
void raise_to(std::atomic<T>& slot, T value) {
  T seen = slot.load();
  while (seen < value && !slot.compare_exchange_weak(seen, value)) {
  }
}

}  // namespace rowstash::cache
