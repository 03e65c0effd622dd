// The part of a life that the server cannot supply. It changes with a purge or a write that is not logged.
#pragma once

#include "changes/binlog/progress.hpp"
#include "changes/logs.hpp"

namespace rowstash::changes {

/// Proxies agree on the token through Redis, where it only grows: one that Redis has lost is put back. They
/// also leave marks there, which are places from which a starting proxy can read the log. Thread-safe.
class TokenKeeper {
 public:
  /// Returns once the progress has a token: a private one if Redis is down, or there is none.
  TokenKeeper(const Surroundings& around, Progress& progress, std::string identity);

  /// Whether other proxies, or an earlier run, may have filled Redis under this token.
  bool inherited() const;
  std::vector<cache::Position> marks(const std::string& history) const;
  /// For when another server has taken the address.
  void set_identity(const std::string& identity);

  /// Asks for a new token, and stops hits until there is one.
  Rounds::Number renew();
  /// Gives whether the other proxies could be told of it, within half of the Redis timeout.
  io::Task<bool> renewed(Rounds::Number round);
  /// The same for every renewal so far.
  io::Task<bool> flush();

 private:
  io::Task<> keep();
  redis::Command command(bool renew);
  void accept(const redis::Reply& reply);

  redis::Client* const redis_;
  Progress& progress_;
  const policy::Duration timeout_, idle_;
  Rounds rounds_;
  io::Gate asked_;
  std::atomic<Rounds::Number> told_ = 0;  ///< The last round whose renewal reached Redis.

  mutable std::mutex mutex_;
  std::string identity_;
  Rounds::Number wanted_ = 0;  ///< The last round that was asked to renew.
  bool inherited_ = false;
  std::vector<std::string> marks_;

  // The loop's own.
  std::int64_t shared_ = 0;
  cache::Position marked_ = 0;

  io::LoopThread loop_{"binlog-token"};
};

}  // namespace rowstash::changes
