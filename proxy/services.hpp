// What all threads share.
#pragma once

#include "backend/logins.hpp"
#include "backend/replica_pools.hpp"
#include "changes/change_log.hpp"
#include "changes/contact_watch.hpp"
#include "engine/state.hpp"
#include "hosts/survey.hpp"
#include "io/tls.hpp"
#include "proxy/kill_switches.hpp"
#include "shortcut/shortcut.hpp"
#include "store/store.hpp"

namespace rowstash::row_loader {
class RowLoader;
}

namespace rowstash::proxy {

class Worker;

/// The configuration and the certificates that it names. A reload replaces it whole.
struct Setup {
  /// Throws if a certificate cannot be read.
  explicit Setup(policy::Config loaded);

  policy::Config config;
  io::TlsContext client_tls, server_tls;
};
using SetupPtr = std::shared_ptr<const Setup>;

/// Thread-safe. It outlives the workers.
class Services {
 public:
  /// Returns once the proxy is ready to cache. Throws an error that names the cause if it cannot be.
  explicit Services(std::function<policy::Config()> load,
                    std::size_t ledger_slots = cache::Ledger::default_slots);
  ~Services();

  SetupPtr setup() const;
  /// Changes whenever setup() does. It takes no lock.
  std::uint64_t setup_version() const { return setup_version_.load(); }

  /// A login as the service account for a loop to follow, and where it leads.
  wire::AccountLogin own_login() const;
  backend::Destination destination();

  struct Reloaded {
    bool ok = false;      ///< If not, the old setup stays.
    std::string message;  ///< Why not, or which settings need a restart. It has been logged.
  };
  /// Reads the configuration and the certificates again.
  Reloaded reload();

 private:
  std::function<policy::Config()> load_;
  mutable std::mutex setup_mutex_;
  std::mutex reload_mutex_;
  SetupPtr setup_;
  std::atomic<std::uint64_t> setup_version_ = 1;

 public:
  const cache::Time started = cache::Clock::now();
  cache::Ledger ledger;
  cache::MemoryTier memory;
  KillSwitches kill_switches;
  mysql::CatalogKeeper catalog;
  engine::SharedState engine;
  backend::Pools pools;
  backend::ReplicaPools replica_pools;
  std::unique_ptr<redis::Client> redis;  ///< Null without Redis, as is the next.
  std::unique_ptr<store::Store> store;
  std::unique_ptr<changes::ChangeLog> log;
  std::unique_ptr<hosts::Survey> survey;
  std::unique_ptr<rows::HeldRows> held_rows;  ///< Null without a binary log, or with no memory for them.
  /// Paging, rankings and write-behind, as far as they are configured, in the order in which they are asked.
  std::vector<std::unique_ptr<shortcut::Shortcut>> shortcuts;
  std::vector<Worker*> workers;  ///< Set before the first connection.

  std::atomic<bool> leaving = false;   ///< Health checks fail, so that a balancer turns away.
  std::atomic<bool> draining = false;  ///< Connections are closed between their transactions.
  alignas(64) std::atomic<std::size_t> connections = 0;
  std::atomic<std::size_t> pooled_clients = 0;  ///< Of those.
  std::atomic<std::uint64_t> connections_opened = 0, connections_refused = 0;
  std::atomic<std::uint64_t> reload_failures = 0;
  std::atomic<bool> last_reload_ok = true;

 private:
  void watch_contact(const policy::Config& config);

  std::unique_ptr<row_loader::RowLoader> row_loader_;
  std::optional<changes::ContactWatch> contact_watch_;  ///< Only with if_down.
};

}  // namespace rowstash::proxy
