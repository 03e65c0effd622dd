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

  /// The catalog starts retired, since it is of use only if it was loaded after a place in the change log.
  /// Throws if the server cannot be reached.
  CatalogKeeper(const policy::MysqlUrl& url, const policy::Tls& tls);
  ~CatalogKeeper();

  /// The server that the catalog is of.
  FollowedServer& server() { return server_; }
  const FollowedServer& server() const { return server_; }

  struct Snapshot {
    sql::CatalogPtr catalog;  ///< Null while it is retired.
    std::uint64_t version = 0;
  };
  Snapshot current() const;
  /// Throws what kept the first catalog from being loaded, such as a missing grant, if anything has.
  void check_first_load() const;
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
  using Clock = std::chrono::steady_clock;
  /// Counts the calls of retire() and doubt().
  using ChangeNumber = std::uint64_t;
  static constexpr policy::Duration retry_pause{250};
  /// Looking takes at most about this share of the time, however large the catalog.
  static constexpr int rest_per_look = 20;

  void drop_all();
  void install();
  void set_connection(std::unique_ptr<Connection> connection);
  void with_connection(const std::function<void(Connection&)>& load);
  bool try_load(std::unique_lock<std::mutex>& lock, const std::function<void(Connection&)>& load);
  void run();
  void load_all(std::unique_lock<std::mutex>& lock);
  void load_doubted(std::unique_lock<std::mutex>& lock);
  bool drop_overtaken(std::vector<sql::Redefinition>& objects, ChangeNumber seen);
  void look(std::unique_lock<std::mutex>& lock);

  FollowedServer server_;
  std::string failure_;    ///< The loading thread's, as is the next.
  bool has_read_ = false;  ///< Whether any load has succeeded.

  std::mutex calling_;  ///< Guards these two, also while they run.
  std::function<bool()> caught_up_;
  std::function<void(const sql::Writes&)> changed_;

  mutable std::mutex mutex_;
  std::condition_variable wake_;
  std::unique_ptr<Connection> connection_;  ///< Only the loading thread replaces it, so it reads it unlocked.
  sql::CatalogPtr loaded_, installed_;      ///< The second is the first less what is in doubt.
  sql::CatalogPtr discarded_;  ///< Freeing a large catalog takes a while, which an I/O thread cannot spare.
  /// What is in doubt, and since which change.
  std::map<sql::Redefinition, ChangeNumber> objects_;
  std::map<std::string, ChangeNumber> accounts_;
  ChangeNumber changes_ = 1, visible_ = 0, retired_at_ = 1;
  std::exception_ptr first_failure_;
  policy::Duration interval_{};
  Clock::time_point next_look_;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;

  /// Every statement reads these, so they share their cache line with nothing else.
  alignas(64) std::atomic<std::uint64_t> version_ = 1;
  std::atomic<std::uint64_t> rerouted_in_ = 0;  ///< A version.
};

}  // namespace rowstash::mysql
