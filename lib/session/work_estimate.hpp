// How much of the time that the server took over a read was work, which a hit spares it.
#pragma once

#include "cache/stamp.hpp"
#include "session/timings.hpp"

namespace rowstash::session {

/// For one shape. A reply's time also holds waits for locks and for a core, and a cached result's time is
/// counted again at each hit. So one long wait must not pass for the cost of the read.
class WorkEstimate {
 public:
  /// `timings` has just got one more run.
  void on_run(const Timings& timings) {
    constexpr int times_the_median = 2, least_runs = 2;
    if (timings.count() >= least_runs) most_ = times_the_median * timings.percentile(0.5);
  }

  /// For a read that the server took this long over.
  std::chrono::microseconds work_in(std::chrono::microseconds time, cache::Time now) {
    using std::chrono::microseconds;
    constexpr std::chrono::milliseconds slow(100);
    if (most_.count() != 0) return std::min(time, most_);
    if (time < slow) return time;
    // One slow run may have been all waiting. It counts for no more than the time that has passed.
    const cache::Time before = std::exchange(counted_, now);
    return std::min(time, std::chrono::duration_cast<microseconds>(now - before));
  }

 private:
  std::chrono::microseconds most_{0};  ///< Zero until there are runs to compare.
  cache::Time counted_{};
};

}  // namespace rowstash::session
