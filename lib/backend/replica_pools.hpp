// For each replica, pools like those of the followed server.
#pragma once

#include "backend/pools.hpp"
#include "engine/replicas.hpp"

namespace rowstash::backend {

/// Thread-safe, once add() has been called for each replica. It must outlive every Lease.
class ReplicaPools {
 public:
  void add(const engine::Replica& replica, PoolServer server) {
    pools_.emplace_back(PoolServer{.ledger = server.ledger,
                                   .contact = replica.contact,
                                   .address = [&replica] { return replica.address; },
                                   .moves = [&replica] { return replica.generation.load(); },
                                   .catalog_version = std::move(server.catalog_version),
                                   .globals_changed = server.globals_changed});
  }

  /// A read waits only briefly for a replica's connection, since the followed server can answer it too.
  void configure(policy::Config config, const io::TlsContext& server_tls) {
    config.login_timeout = std::chrono::seconds(1);
    for (policy::PoolSettings& pool : config.pools)
      pool.max_wait = std::min(pool.max_wait, policy::Duration(50));
    for (Pools& each : pools_) each.configure(config, server_tls);
  }

  Pools& of(const engine::Replica& replica) { return pools_[replica.index]; }
  std::deque<Pools>& all() { return pools_; }

 private:
  std::deque<Pools> pools_;
};

}  // namespace rowstash::backend
