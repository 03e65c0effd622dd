// Throwaway MariaDB and MySQL servers on loopback.
#pragma once

#include <cstdint>
#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include "support/client.hpp"
#include "support/process.hpp"

namespace rowstash::test {

enum class Flavor : std::uint8_t { mariadb, mysql };

std::ostream& operator<<(std::ostream& out, Flavor flavor);

/// MariaDB, and MySQL if ROWSTASH_MYSQLD names its mysqld. If not, a notice says that it is skipped.
const std::vector<Flavor>& flavors();
bool available(Flavor flavor);

/// Has the least grants that Rowstash needs. The accounts "admin" and "app" have all, and "other" has none.
inline constexpr const char* service_account = "rowstash";

struct DatabaseOptions {
  Flavor flavor = Flavor::mariadb;
  bool binlog = true;       ///< In row format.
  std::optional<bool> tls;  ///< With server_certificates(). Unset, it is as shipped: on for MySQL only.
  bool durable = false;     ///< Syncs to disk. Commits survive kill() without it.
  CommandLine flags;        ///< These come last, so they win.
};

/// The library in ROWSTASH_GALERA. If there is one, each shared MariaDB with a binary log is a Galera node.
std::string galera_provider();
/// For a node that talks to its cluster on `port`, and joins the node on `peer` unless that is zero.
CommandLine galera_flags(std::uint16_t port, std::uint16_t peer = 0);

/// The constructor returns once the server accepts logins, and the destructor kills it.
class Database {
 public:
  explicit Database(DatabaseOptions options = {});

  /// Starts it again after stop() or kill(), with the same data and port.
  void start();
  void stop() { process_.stop(); }
  void kill() { process_.kill(); }
  void restart();

  Client connect(const Login& login = {}) const { return Client(port_, login); }
  Client admin(const std::string& schema = "") const { return connect({.user = "admin", .schema = schema}); }
  /// Drops the schema if it exists, creates it, and gives the admin's connection to it.
  Client fresh_schema(const std::string& name) const;

  /// As --mysql takes it.
  std::string url(const std::string& user = service_account) const;
  std::uint16_t port() const { return port_; }
  Flavor flavor() const { return options_.flavor; }
  /// Changes apply from the next start().
  DatabaseOptions& options() { return options_; }
  const Process& process() const { return process_; }

 private:
  DatabaseOptions options_;
  std::uint16_t port_;
  Process process_;
};

/// A server that all of this program's cases share, started at first use. Give each case its own schema,
/// and put back any global setting.
Database& shared_database(Flavor flavor = Flavor::mariadb, bool binlog = true);

}  // namespace rowstash::test
