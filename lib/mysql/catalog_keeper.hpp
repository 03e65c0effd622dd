// Keeps the catalog current, on a thread of its own.
#pragma once

#include <functional>
#include <memory>

#include "mysql/followed_server.hpp"
#include "sql/writes.hpp"

namespace rowstash::mysql {

/// Thread-safe.
class CatalogKeeper {
 public:
  /// With more objects and accounts than this in doubt, the whole catalog is retired.
  static constexpr std::size_t max_doubts = 8192;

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
  /// Whether a write may now reach tables that its analysis under that version did not find. It takes no
  /// lock.
  bool rerouted_since(std::uint64_t version) const;

  /// Whether an account of this user name is known to need a client certificate.
  bool needs_certificate(std::string_view user) const;

  /// From now there is no catalog, until a load that began after the next reload() has ended.
  void retire();
  /// The same for just the objects and accounts that the change names. The rest of the catalog stands.
  void doubt(const sql::Writes& change);
  /// Call it once every change that retire() or doubt() was called for is visible on the server. A load that
  /// fails is tried again until it succeeds.
  void reload();

  // Each of these takes a function that is called on the keeper's thread, with no lock held. Given an empty
  // one, it returns once no call of the old one is under way.

  /// What was loaded is installed only if `caught_up` then gives true, which it does once doubt() has been
  /// told of every change made so far. So the catalog is never ahead of the log that is read with it.
  void keep_behind(std::function<bool()> caught_up);
  /// Loads all now and then, for changes that no log tells of. `changed` gets the difference, if there is
  /// one.
  void watch(policy::Duration interval, std::function<void(const sql::Writes&)> changed);

 private:
  class State;
  FollowedServer server_;
  std::unique_ptr<State> state_;
};

}  // namespace rowstash::mysql
