// What the shapes did in each stretch of the last day, so that the dashboard's lists can follow its period.
#pragma once

#include <list>

#include "advice/shape_totals.hpp"

namespace rowstash::advice {

/// A stretch is at most about a tenth as long as it is old, which makes fewer than 150 in a day.
class ShapeHistory {
 public:
  static constexpr std::chrono::hours span{24};
  static constexpr std::size_t shapes_in_stretch = 100, bytes_in_stretch = 128 << 10;

  /// Ends a stretch. `totals` are since the start.
  void add(ShapeTotals totals, cache::Time now);
  /// From about that time until the totals were these.
  ShapeTotals since(cache::Time start, ShapeTotals totals) const;

 private:
  struct Stretch {
    cache::Time began, ended;
    ShapeTotals totals;
  };

  std::list<Stretch> stretches_;  ///< The oldest first.
  ShapeTotals last_;
};

}  // namespace rowstash::advice
