// What one thread has done. Only that thread touches them; others ask it for a copy.
#pragma once

#include <array>
#include <bit>
#include <chrono>
#include <cstdint>
#include <map>
#include <string_view>

#include "session/deferrable.hpp"
#include "session/timings.hpp"

namespace rowstash::engine {

/// From a command's arrival until its reply is sent. Bucket N ends at 4^N microseconds; the last has no end.
struct Latency {
  static constexpr std::size_t bucket_count = 14;

  std::array<std::uint64_t, bucket_count> buckets{};
  std::chrono::nanoseconds sum{0};

  void record(std::chrono::nanoseconds time) {
    const auto whole_us = static_cast<std::uint64_t>(std::max<std::int64_t>(time.count() - 1, 0)) / 1000;
    ++buckets[std::min<std::size_t>((std::bit_width(whole_us) + 1) / 2, bucket_count - 1)];
    sum += time;
  }
  void add(const Latency& more);
};

enum class Tier : std::uint8_t {
  memory,
  redis,
  shared,    ///< Another connection's read of the same result.
  shortcut,  ///< A page, a ranking or a row of write-behind.
  rows,      ///< Computed from held rows.
};

struct Counters {
  std::array<std::uint64_t, 5> hits{};  ///< By Tier.
  /// Reads that went to the server, by the code of a session::Reason or of an sql::Refusal.
  std::map<std::string_view, std::uint64_t> misses;
  std::array<std::uint64_t, session::local_names.size()> answered{};  ///< By session::Local.
  std::uint64_t other_commands = 0;                                   ///< Relayed, and not reads.
  /// Hits that only max_stale allowed: their data may have changed, the log lagged, or they read the clock.
  std::uint64_t old_changed = 0, old_lagging = 0, old_drifting = 0;
  std::uint64_t old_down = 0;            ///< Hits that only if_down allowed.
  std::uint64_t hits_after_locking = 0;  ///< In transactions that had written or locked rows.
  std::uint64_t fills = 0;
  std::uint64_t refreshes = 0;  ///< Reads that the proxy ran on a pool's connection, ahead of any client.
  std::uint64_t harmless_looks = 0, stale_looks = 0;  ///< Second looks, by what they found.
  std::uint64_t needless = 0;  ///< Misses whose result was that of the entry which they replaced.
  std::uint64_t verified = 0, mismatches = 0;
  std::uint64_t logins = 0, failed_logins = 0;
  std::uint64_t broken_connections = 0;  ///< Ended by the proxy, or by the loss of the server.
  std::chrono::microseconds saved{0};    ///< What the server took over the results that were hit.
  /// What it took over clients' commands and logins, and the part of that which only `verify` sent there.
  std::chrono::nanoseconds spent{0}, would_save{0};
  Latency hit_latency, server_latency;
  std::chrono::microseconds probe_time{0};
  session::Timings probe_timings;

  /// Hits and misses.
  std::uint64_t reads() const;
  void add(const Counters& more);
};

}  // namespace rowstash::engine
