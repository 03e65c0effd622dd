// Reads the tables' rows and key counters from the server, as the service account.
#pragma once

#include "write_behind/lazy_connection.hpp"
#include "write_behind/queue.hpp"

namespace rowstash::write_behind {

/// Any loop may call it. What blocks runs on a thread of its own, with one job waiting for each caller.
class RowLoader {
 public:
  RowLoader(const policy::Config& config, mysql::FollowedServer& server, Queue& queue)
      : queue_(queue), server_(config.mysql, server) {}

  struct RowToLoad {
    RowKey key;
    std::string ticket;
  };
  /// Fills the rows' hashes, and gives how many of them the server has. Nothing if one is locked, or on any
  /// other failure.
  io::Task<std::optional<std::size_t>> load(ListedTablePtr table, std::vector<RowToLoad> rows);
  /// Sets the key counter from the table, unless `round` has ended. False on a failure.
  io::Task<bool> seed(ListedTablePtr table, std::string round);
  /// Loads up to max_preload rows, and gives how many.
  io::Task<std::size_t> preload(ListedTablePtr table);
  static constexpr std::size_t max_preload = 100'000;

  io::Loop& loop() { return thread_; }

 private:
  /// Nothing if `work` throws.
  io::Task<std::optional<mysql::Result>> ask(std::function<mysql::Result()> work);

  Queue& queue_;
  LazyConnection server_;
  io::LoopThread thread_{"queue-loader"};
};

}  // namespace rowstash::write_behind
