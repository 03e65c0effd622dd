#include "advice/shape_history.hpp"

namespace rowstash::advice {

void ShapeHistory::add(ShapeTotals totals, cache::Time now) {
  Stretch newest{stretches_.empty() ? now : stretches_.back().ended, now, totals};
  newest.totals.subtract(last_);
  newest.totals.trim(shapes_in_stretch, bytes_in_stretch);
  stretches_.push_back(std::move(newest));
  last_ = std::move(totals);

  while (stretches_.front().ended + span < now) stretches_.pop_front();
  for (auto older = stretches_.begin(), next = std::next(older); next != stretches_.end();) {
    if (10 * (next->ended - older->began) > now - next->ended) {
      older = next++;
      continue;
    }
    older->ended = next->ended;
    older->totals.add(next->totals);
    older->totals.trim(shapes_in_stretch, bytes_in_stretch);
    next = stretches_.erase(next);
  }
}

ShapeTotals ShapeHistory::since(cache::Time start, ShapeTotals totals) const {
  totals.subtract(last_);
  for (const Stretch& stretch : stretches_)
    if (stretch.began + (stretch.ended - stretch.began) / 2 >= start) totals.add(stretch.totals);
  return totals;
}

}  // namespace rowstash::advice
