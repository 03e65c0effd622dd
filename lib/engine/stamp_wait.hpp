// Taking a stamp that is worth filling with.
#pragma once

#include "cache/ledger.hpp"

namespace rowstash::engine {

/// Just after a write, what is known to be visible may not include it yet, and a stamp is then stale from the
/// start. So a connection tries again after each pause, for as long as it has patience.
inline constexpr std::chrono::microseconds stamp_pause{500};

struct StampTry {
  cache::Moment moment;
  bool is_stale = false;  ///< The change log should be asked for a newer one.
  bool pauses = false;
};

inline StampTry try_stamp(const cache::Ledger& ledger, std::span<const cache::Tag> tags, cache::Time now,
                          cache::Time deadline) {
  const cache::Stamp stamp = ledger.stamp();
  const bool is_stale =
      !(ledger.fresh(stamp, tags) && ledger.follows_definitions(stamp)) && ledger.current(now);
  return {{stamp, now}, is_stale, is_stale && now + stamp_pause < deadline};
}

}  // namespace rowstash::engine
