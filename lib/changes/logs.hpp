// The three change logs. open_change_log() chooses among them.
#pragma once

#include "changes/change_log.hpp"
#include "changes/server.hpp"

namespace rowstash::changes {

/// All of it but `config` outlives the log.
struct LogServices {
  const policy::Config& config;
  cache::Ledger& ledger;
  mysql::CatalogKeeper& catalog;
  redis::Client* redis;
};

/// `fault` says why the binary log is not used.
std::unique_ptr<ChangeLog> open_in_process_log(const LogServices& services, const ServerRun& run,
                                               const std::string& fault);
std::unique_ptr<ChangeLog> open_stream_log(const LogServices& services, const ServerRun& run,
                                           const std::string& fault);
std::unique_ptr<ChangeLog> open_binary_log(const LogServices& services, mysql::Connection& connection);

/// Blocks until the condition holds, or for `limit`. Only start-up has the time for that.
void await_at_start(const std::function<bool()>& condition, policy::Duration limit);
/// The same, for the catalog's load. Throws if the first one fails.
void await_catalog(const mysql::CatalogKeeper& catalog);

}  // namespace rowstash::changes
