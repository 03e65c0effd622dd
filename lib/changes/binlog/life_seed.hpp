// What the proxies of a server agree on beside its binary log: the seed of their life, which changes when all
// that is cached must go, and the notices of lesser changes that the log lacks.
#pragma once

#include "changes/binlog/progress.hpp"
#include "changes/logs.hpp"

namespace rowstash::changes {

/// They agree through Redis, where the seed only grows: one that Redis has lost is put back. They also leave
/// marks there, which are places from which a starting proxy can read the log. Thread-safe.
class LifeSeed {
 public:
  /// With more bytes of notices than this, the next one renews the seed instead.
  static constexpr std::size_t max_notice_bytes = 256 << 10;

  /// Returns once the progress has a seed: a private one if Redis is down, or there is none.
  LifeSeed(const LogServices& services, Progress& progress, cache::ServerId server);

  /// Nothing unless other proxies, or an earlier run, may have filled Redis under this seed.
  std::optional<std::vector<cache::Position>> marks(const std::string& log_id) const;
  /// For when another server has taken the address.
  void set_server(cache::ServerId server);

  /// Asks for a new seed, and stops hits until there is one.
  Polls::Number renew(FlushCause cause);
  /// Asks for a notice of a change that was made before the log was read as far as it now is.
  Polls::Number announce(const sql::Writes& writes);
  /// Gives whether the other proxies could be told, within half of the Redis timeout. If this one does not
  /// yet know by then, hits stop until it does.
  io::Task<bool> told(Polls::Number poll);
  /// The same for all that has been asked so far.
  io::Task<bool> flush();

 private:
  struct Request {
    bool renew = false;
    std::string notice;
  };

  io::Task<> keep();
  Request next_request(const sql::Writes& unannounced, bool renew);
  redis::RedisCommand command(const Request& request);
  bool accept(const redis::Reply& reply);
  bool take_notices(std::string_view bytes, std::uint64_t seed);

  cache::Ledger& ledger_;
  redis::Client* const redis_;
  Progress& progress_;
  const policy::Duration timeout_;
  const policy::Duration idle_, unread_;  ///< Between polls: while the cache is in use, and while it is not.
  Polls polls_;
  io::Gate asked_;
  std::atomic<Polls::Number> told_ = 0;  ///< The last poll that reached Redis.

  mutable std::mutex mutex_;
  cache::ServerId server_;
  Polls::Number wanted_ = 0, renewal_wanted_ = 0;  ///< The last polls that were asked to tell, and to renew.
  Invalidation unannounced_;
  bool inherited_ = false;
  std::vector<std::string> marks_;

  // The loop's own.
  cache::ServerId polled_server_;
  std::int64_t shared_ = 0;
  std::uint64_t seed_ = random_life();
  std::size_t notice_bytes_ = 0;  ///< Of this seed.
  cache::Position marked_ = 0;

  io::LoopThread loop_{"binlog-seed"};
};

}  // namespace rowstash::changes
