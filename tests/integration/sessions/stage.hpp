// Two servers with the same data: one is used directly, and the other through a gate and a proxy.
#pragma once

#include <array>
#include <optional>

#include "gate.hpp"
#include "support/proxy.hpp"
#include "support/redis_server.hpp"

namespace rowstash::test {

struct Setup {
  Flavor flavor = Flavor::mariadb;
  bool autocommit = true;  ///< As the servers are started.
  bool proxied = true;     ///< Without a proxy, any difference is a fault of this test.
  std::size_t pool_size = 0;

  /// Redis adds a wait to each miss. Half of the set-ups go without it.
  bool has_redis() const { return proxied && autocommit == (pool_size != 2); }
  /// The others load only the rows that they earn.
  bool holds_rows() const { return proxied && pool_size != 1; }
  /// Such as "mysql-off-pool2".
  std::string name() const;
};

/// The set-ups of one flavor and one default of autocommit share these.
using Servers = std::array<std::unique_ptr<Database>, 2>;
Servers start_servers(Flavor flavor, bool autocommit);

/// One server, and the way to it.
struct Side {
  Side(const Database& server, std::uint16_t clients_port);

  std::uint16_t port;  ///< Where the clients connect.
  Client keeper;    ///< An admin who comes the clients' way, so that a proxy knows at once what is changed.
  Client observer;  ///< An admin on the server itself.
};

/// What differs between the sides.
struct Mismatch {
  std::string what, direct, proxied;
};

class Stage {
 public:
  Stage(const Setup& setup, const Servers& servers);

  const Setup& setup() const { return setup_; }
  Gate& gate() { return gate_; }
  /// Null if the set-up has none.
  const RedisServer* redis() const { return redis_.get(); }
  /// The direct side comes first.
  std::array<Side, 2>& sides() { return sides_; }
  /// Zero if there is no proxy.
  double metric(const std::string& name) const { return proxy_ ? proxy_->metric(name) : 0; }

  void restore_rows();
  void restore_globals();
  void restore_definitions();
  /// Ends the app's connections and restores everything, whatever a difference has left.
  void recover();

  /// Waits until the direct server has cleaned up after this connection.
  void await_end(std::uint32_t id);
  /// The proxied side gets a moment to agree, since it may not yet have seen that a client has left.
  std::optional<Mismatch> compare_locks();
  std::optional<Mismatch> compare_data();

 private:
  void keep(const std::string& sql);

  Setup setup_;
  Gate gate_;
  std::unique_ptr<RedisServer> redis_;
  std::unique_ptr<Proxy> proxy_;
  std::array<Side, 2> sides_;
};

}  // namespace rowstash::test
