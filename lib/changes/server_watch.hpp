// Without a binary log, notices the changes that would otherwise outlast any TTL or undo a commit.
#pragma once

#include "changes/connection_thread.hpp"
#include "changes/server.hpp"
#include "mysql/catalog_keeper.hpp"

namespace rowstash::changes {

/// Watches for definitions that were changed directly, a restart, and another server at the same address.
class ServerWatch {
 public:
  /// `changed` gets the server's identity. Its calls never overlap, and end with this object.
  ServerWatch(const policy::Config& config, mysql::CatalogKeeper& catalog, ServerRun run,
              std::function<void(const std::string&)> changed);
  ~ServerWatch();

 private:
  void watch(mysql::Connection& connection);
  void tell();

  mysql::CatalogKeeper& catalog_;
  const std::function<void(const std::string&)> changed_;
  std::mutex mutex_;
  ServerRun run_;
  bool connected_ = false;
  ConnectionThread thread_;
};

}  // namespace rowstash::changes
