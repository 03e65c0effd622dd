// The part of each reply's time that is the network's, and so no work of the server's.
#pragma once

#include <algorithm>
#include <chrono>

namespace rowstash::engine {

/// A short round trip is mostly the server's own handling of the packets, so only the rest of a long one
/// counts.
class RoundTrip {
 public:
  using Microseconds = std::chrono::microseconds;

  /// The least that the server has taken over a trivial statement.
  void set_quickest(Microseconds time) { network_ = std::max(time, handling) - handling; }
  Microseconds taken_from(Microseconds time) const {
    return std::max(time - network_, std::min(time, handling));
  }

 private:
  static constexpr Microseconds handling{100};

  Microseconds network_{0};
};

}  // namespace rowstash::engine
