// All that Redis holds of an entry besides its rows. No I/O.
//
//   size of the fields (4) | checksum of the fields (8) | fields | the rest
//
// In `meta:{id}` the rest is a checksum (8) for each row, so that a page is checked alone. In the packed
// layout it is one checksum (8) and then the rows' frames. Those checksums are seeded with the fields', which
// ties the rows to this fill.
#pragma once

#include "cache/entry.hpp"

namespace rowstash::store {

using WallClock = std::chrono::system_clock;
inline constexpr std::size_t checksum_size = 8;

struct Meta {
  std::shared_ptr<cache::Entry> entry;  ///< Without rows, tags or times.
  std::uint32_t row_count = 0;
  std::chrono::milliseconds lifetime{0};
  /// By the filling proxy's clock. Redis counts from when a fill arrives, which may be much later.
  WallClock::time_point expires;
  std::uint64_t seed = 0;
  std::string_view rest;  ///< Borrowed.
};

/// Appends all but the rest, and gives the seed.
std::uint64_t put_meta(std::string& out, const cache::Entry& entry, policy::Layout layout);
/// Nothing if it is damaged, or belongs to another key or layout.
std::optional<Meta> parse_meta(std::string_view bytes, std::string_view key, policy::Layout layout);

/// Of the row with that number, or of all the packed rows as number 0.
std::uint64_t checksum(std::string_view bytes, std::uint64_t seed, std::uint64_t number);

}  // namespace rowstash::store
