// What the loops of one client share.
#pragma once

#include <atomic>

#include "io/tls.hpp"
#include "policy/config.hpp"

namespace rowstash::redis {

/// Thread-safe: the settings never change, and the rest is atomic.
struct Deployment {
  policy::RedisUrl url;
  std::optional<io::TlsContext> tls;
  policy::Duration timeout{0};

  std::atomic<bool> reached = false;
  std::atomic<int> troubled_loops = 0;  ///< Those that cannot find a master, or cannot reach one.
  std::atomic<std::uint64_t> errors = 0;
};

}  // namespace rowstash::redis
