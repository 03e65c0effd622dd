// How long the runs of one kind of statement took, in a fixed size.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <numeric>

namespace rowstash::session {

/// A histogram from 8 us to two minutes, whose buckets grow by the square root of two.
class Timings {
 public:
  using Microseconds = std::chrono::microseconds;

  void record(Microseconds time) {
    const double place = 2 * std::log2(static_cast<double>(std::max(time, least).count()) / least.count());
    ++buckets_[std::min(static_cast<std::size_t>(place), buckets_.size() - 1)];
  }
  void add(const Timings& more) {
    std::ranges::transform(buckets_, more.buckets_, buckets_.begin(), std::plus());
  }
  std::uint64_t count() const { return std::accumulate(buckets_.begin(), buckets_.end(), std::uint64_t{0}); }

  /// The time that this share of the runs did not exceed, within a fifth. Zero if there were none.
  Microseconds percentile(double share) const {
    const double wanted = std::max(share * static_cast<double>(count()), 1.0);
    double seen = 0;
    for (std::size_t i = 0; i < buckets_.size(); ++i) {
      seen += static_cast<double>(buckets_[i]);
      if (seen >= wanted)
        return Microseconds(std::lround(least.count() * std::exp2((static_cast<double>(i) + 0.5) / 2)));
    }
    return {};
  }

 private:
  static constexpr Microseconds least{8};

  std::array<std::uint64_t, 48> buckets_{};
};

}  // namespace rowstash::session
