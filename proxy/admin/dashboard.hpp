// The dashboard's page, and the history and figures that it draws.
#pragma once

#include <deque>

#include "proxy/services.hpp"

namespace rowstash::proxy::admin {

/// Belongs to one loop.
class Dashboard {
 public:
  explicit Dashboard(Services& services) : services_(services) {}

  static std::string_view page();
  /// Takes a point every second, for ever, and keeps an hour of them.
  io::Task<> keep_history();
  /// As JSON, with the points from after that time.
  io::Task<std::string> data(std::int64_t after);

 private:
  /// The counts are totals since the start, so that the page can take any span between two points.
  struct Point {
    std::int64_t time = 0;  ///< Milliseconds since the epoch.
    std::uint64_t hits = 0, misses = 0;
    std::uint64_t timed_hits = 0, timed_commands = 0;
    std::int64_t hit_microseconds = 0, command_microseconds = 0;
    std::int64_t lag_microseconds = 0;
    std::uint64_t verified = 0, needless = 0, old = 0;
    std::int64_t saved_microseconds = 0, spent_microseconds = 0;  ///< As they would be without `verify`.
  };

  Services& services_;
  std::deque<Point> history_;
};

}  // namespace rowstash::proxy::admin
