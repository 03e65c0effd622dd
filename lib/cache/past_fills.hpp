// What each key was last filled with, which tells why a later read of it found nothing.
#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include "cache/memory_tier.hpp"

namespace rowstash::cache {

/// Thread-safe, and of a fixed size. It only explains misses, so a key that is forgotten costs no hit.
class PastFills {
 public:
  struct Earlier {
    Time arrived, expires;
    bool kept = false;  ///< If not, a write raced its read.
    bool same_rows = false;
    std::uint64_t bytes_since = 0;  ///< What the memory tier was offered from then until now, both included.
  };

  /// Notes a result of the server's, and gives the one before it if that is still remembered.
  std::optional<Earlier> exchange(KeyHash hash, const Entry& entry, bool kept);

 private:
  static constexpr std::size_t slot_count = 1 << 17;

  struct Slot {
    std::uint32_t key = 0, rows = 0;  ///< Parts of their hashes.
    Time arrived, expires;            ///< The second is zero if it was not kept.
    std::uint64_t bytes_before = 0;
  };

  std::mutex mutex_;
  std::vector<Slot> slots_;
  std::uint64_t bytes_ = 0;
};

}  // namespace rowstash::cache
