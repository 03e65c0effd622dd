// When a client that has committed may hear its OK.
#pragma once

#include <cstdint>

namespace rowstash::engine {

enum class OkTiming : std::uint8_t {
  after_log,
  early,  ///< Hits on its tables may wait for the log instead.
  never,  ///< Its connection was lost.
};

}  // namespace rowstash::engine
