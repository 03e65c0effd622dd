// Without a binary log, notices the changes that would otherwise outlast any TTL or undo a commit.
#pragma once

#include "changes/connection_thread.hpp"
#include "changes/logs.hpp"

namespace rowstash::changes {

/// Watches for definitions that were changed directly, a restart, and another server at the same address. It
/// stops hits while the server refuses to be read.
class ServerWatch {
 public:
  using Changed = std::function<void(cache::ServerId, const sql::Writes&)>;

  /// The calls of `changed` never overlap, and end with this object.
  ServerWatch(const LogServices& services, ServerRun run, Changed changed);
  ~ServerWatch();

 private:
  void watch(mysql::Connection& connection);
  void tell(const sql::Writes& writes);
  void set_refusal(const std::string& refusal);

  cache::Ledger& ledger_;
  mysql::CatalogKeeper& catalog_;
  const Changed changed_;
  std::mutex mutex_;
  ServerRun run_;
  bool is_lost_ = false, refusing_ = false;  ///< The thread's own.
  ConnectionThread thread_;
};

}  // namespace rowstash::changes
