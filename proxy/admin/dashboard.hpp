// The history and figures that the dashboard's page draws.
#pragma once

#include <deque>

#include "advice/shape_history.hpp"
#include "proxy/services.hpp"

namespace rowstash::proxy::admin {

/// Belongs to one loop.
class Dashboard {
 public:
  explicit Dashboard(Services& services) : services_(services) {}

  /// Takes a point every second, for ever, and keeps an hour of them, and one a minute for a day.
  io::Task<> keep_history();
  /// As JSON, with the points from after that time, and the shapes of the last `period`.
  io::Task<std::string> data(std::int64_t after, std::chrono::seconds period);

 private:
  /// As the page reads it, with the time first, in milliseconds since the epoch. The counts are totals since
  /// the start, so that the page can take any span between two points.
  using Point = std::array<std::int64_t, 15>;

  Services& services_;
  std::deque<Point> by_second_, by_minute_;
  advice::ShapeHistory shapes_;
};

}  // namespace rowstash::proxy::admin
