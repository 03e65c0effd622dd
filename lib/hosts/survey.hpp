// Keeps looking at every host: its replication, whether it could take over, and whether it may answer reads.
#pragma once

#include "changes/change_log.hpp"
#include "engine/replicas.hpp"
#include "hosts/replication.hpp"

namespace rowstash::hosts {

struct HostReport {
  enum class Role : std::uint8_t { down, followed, read_only, writable };

  std::string address;
  Role role = Role::down;
  bool is_read_only = false;
  Replication::State replication = Replication::State::none;
  /// Behind the followed server; for that one itself, behind its own source. Nothing if it is not known.
  std::optional<std::chrono::duration<double>> lag;
  std::string takeover_fault;  ///< Empty if it could take over.
  std::string read_fault;      ///< Empty if it may answer reads.
};

/// Thread-safe.
class Survey {
 public:
  virtual ~Survey() = default;
  /// In the order of the configuration.
  virtual std::vector<HostReport> reports() const = 0;
  /// Whether any read may be sent to a replica. If not, they are looked at less often and less closely.
  virtual void want_replicas(bool is_wanted) = 0;
};

/// It publishes to `replicas`. All of them outlive it.
std::unique_ptr<Survey> open_survey(const policy::MysqlUrl& url, const cache::Ledger& ledger,
                                    mysql::CatalogKeeper& catalog, changes::ChangeLog& log,
                                    engine::Replicas& replicas);

}  // namespace rowstash::hosts
