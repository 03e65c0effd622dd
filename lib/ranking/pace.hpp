// How often a ranking may be built.
#pragma once

#include <algorithm>

#include "cache/stamp.hpp"

namespace rowstash::ranking {

/// A table that keeps needing builds is read for no more than a fifth of the time, after a first burst.
class Pace {
 public:
  bool allows(cache::Time now) const { return now >= std::max(paid_at_ - credit, retry_at_); }

  void on_build(cache::Time start, cache::Time end, bool failed) {
    paid_at_ = std::min(std::max(paid_at_, start) + (end - start) * time_per_build, end + credit + max_pause);
    if (failed) retry_at_ = end + failure_pause;
  }

 private:
  static constexpr int time_per_build = 5;
  static constexpr std::chrono::seconds credit{30}, max_pause{60}, failure_pause{1};

  cache::Time paid_at_, retry_at_;
};

}  // namespace rowstash::ranking
