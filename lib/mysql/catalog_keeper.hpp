// Keeps the catalog current, on a thread of its own.
#pragma once

#include <functional>
#include <memory>

#include "mysql/followed_server.hpp"

namespace rowstash::mysql {

/// Thread-safe.
class CatalogKeeper {
 public:
  /// Loads the first catalog. Throws if the server cannot be reached, or a grant is missing.
  CatalogKeeper(const policy::MysqlUrl& url, const policy::Tls& tls);
  ~CatalogKeeper();

  /// The server that the catalog is of.
  FollowedServer& server() { return server_; }

  struct Snapshot {
    sql::CatalogPtr catalog;  ///< Null while it is retired.
    std::uint64_t version = 0;
  };
  Snapshot current() const;
  /// Changes whenever current() does. It takes no lock.
  std::uint64_t version() const;

  /// From now there is no catalog, until a load that began after the next reload() has ended.
  void retire();
  /// Call it once every change that retire() was called for is visible on the server. A load that fails
  /// is tried again until it succeeds.
  void reload();
  /// Loads now and then, for changes that no log tells of. If the result differs, `changed` is called
  /// in place of installing it, on the keeper's thread and with no lock held. With an empty function it
  /// stops watching, and returns once no call of the old one is under way.
  void watch(policy::Duration interval, std::function<void()> changed);

 private:
  class State;
  FollowedServer server_;
  std::unique_ptr<State> state_;
};

}  // namespace rowstash::mysql
