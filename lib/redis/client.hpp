// A Redis client for one server, a Sentinel group or a cluster.
#pragma once

#include "io/loop.hpp"
#include "policy/config.hpp"
#include "redis/command.hpp"

namespace rowstash::redis {

struct Deployment;

struct Health {
  bool up = false;           ///< Redis has been reached, and no master is known to be down.
  std::uint64_t errors = 0;  ///< Calls that failed, for any cause.
};

/// Any loop may call it: each gets its own connections, on which its commands are pipelined in order. Only
/// a redirection in a cluster, or SCRIPT FLUSH, lets one call overtake another. A command that may have
/// run is never sent again. The client outlives the loops that call it.
class Client {
 public:
  /// Connects on first use. Throws if the file of authorities cannot be read.
  Client(const policy::RedisUrl& url, const policy::Tls& tls, policy::Duration timeout);
  Client(const Client&) = delete;

  /// Ends within the timeout, and at once while Redis is known to be down.
  io::Task<Reply> call(RedisCommand command);
  /// With a longer timeout of its own. Such calls share a second connection, so they are in order among
  /// themselves, and neither hold up the others nor fail with them.
  io::Task<Reply> call(RedisCommand command, policy::Duration timeout);

  /// Thread-safe.
  Health health() const;

 private:
  std::shared_ptr<Deployment> deployment_;
};

}  // namespace rowstash::redis
