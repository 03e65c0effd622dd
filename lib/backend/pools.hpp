// All pools, and the greeting that clients get while there are any.
#pragma once

#include "backend/pool.hpp"

namespace rowstash::backend {

/// Thread-safe. It must outlive every Lease.
class Pools {
 public:
  /// It fills in `greeted`.
  explicit Pools(PoolServer server);

  /// A pool that is no longer configured goes on for the clients that it has.
  void configure(const policy::Config& config, const io::TlsContext& server_tls);
  /// Null if the user has none.
  PoolPtr find(std::string_view user) const;
  std::vector<PoolUsage> usage() const;
  const PoolServer& server() const { return server_; }

  /// The payload of the server's last greeting, or of an error if none can be had. Empty without pools.
  io::Task<std::string> greeting(wire::Login::Use server_tls);
  /// Closes the calling thread's idle connections that are no use any more.
  void sweep();
  /// While another process has pools for the same accounts, sweep() closes all that are idle, to leave it
  /// room.
  void set_overlapping(bool overlaps) { overlaps_ = overlaps; }
  /// Drops all of them, as the thread's loop is being destroyed.
  void abandon_thread();

 private:
  std::vector<PoolPtr> all() const;

  PoolServer server_;
  mutable std::mutex mutex_;
  std::vector<PoolPtr> pools_, removed_;
  std::atomic<bool> overlaps_ = false;
  std::string greeting_;
  std::uint64_t greeted_at_move_ = 0;
};

}  // namespace rowstash::backend
