// The part of a life that the server cannot supply. It changes with a purge or a write that is not logged.
#pragma once

#include "changes/binlog/progress.hpp"
#include "changes/logs.hpp"

namespace rowstash::changes {

/// Proxies agree on the seed through Redis, where it only grows: one that Redis has lost is put back. They
/// also leave marks there, which are places from which a starting proxy can read the log. Thread-safe.
class LifeSeed {
 public:
  /// Returns once the progress has a seed: a private one if Redis is down, or there is none.
  LifeSeed(const LogServices& services, Progress& progress, std::string identity);

  /// Whether other proxies, or an earlier run, may have filled Redis under this seed.
  bool inherited() const;
  std::vector<cache::Position> marks(const std::string& log_id) const;
  /// For when another server has taken the address.
  void set_identity(const std::string& identity);

  /// Asks for a new seed, and stops hits until there is one.
  Polls::Number renew();
  /// Gives whether the other proxies could be told of it, within half of the Redis timeout.
  io::Task<bool> renewed(Polls::Number poll);
  /// The same for every renewal so far.
  io::Task<bool> flush();

 private:
  io::Task<> keep();
  redis::Command command(bool renew);
  void accept(const redis::Reply& reply);

  redis::Client* const redis_;
  Progress& progress_;
  const policy::Duration timeout_, idle_;
  Polls polls_;
  io::Gate asked_;
  std::atomic<Polls::Number> told_ = 0;  ///< The last poll whose renewal reached Redis.

  mutable std::mutex mutex_;
  std::string identity_;
  Polls::Number wanted_ = 0;  ///< The last poll that was asked to renew.
  bool inherited_ = false;
  std::vector<std::string> marks_;

  // The loop's own.
  std::int64_t shared_ = 0;
  cache::Position marked_ = 0;

  io::LoopThread loop_{"binlog-seed"};
};

}  // namespace rowstash::changes
