// How often a ranking may be built.
#pragma once

#include <algorithm>

#include "cache/stamp.hpp"

namespace rowstash::ranking {

/// A table that keeps needing builds is read for no more than a fifth of the time, after a first burst.
class Pace {
 public:
  /// `redefined` is the position of the table's last change that came without its rows, such as DDL. A build
  /// that failed is tried again at once after another: that change may have caused the failure, or have
  /// mended it.
  bool allows(cache::Time now, cache::Position redefined) const {
    return now >= paid_at_ - credit && (now >= retry_at_ || redefined != failed_under_);
  }

  void on_build(cache::Time start, cache::Time end) {
    paid_at_ = std::min(std::max(paid_at_, start) + (end - start) * time_per_build, end + credit + max_pause);
  }
  void on_failure(cache::Time now, cache::Position redefined) {
    retry_at_ = now + failure_pause;
    failed_under_ = redefined;
  }

 private:
  static constexpr int time_per_build = 5;
  static constexpr std::chrono::seconds credit{30}, max_pause{60}, failure_pause{1};

  cache::Time paid_at_, retry_at_;
  cache::Position failed_under_ = 0;
};

}  // namespace rowstash::ranking
