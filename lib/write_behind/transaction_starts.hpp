// Has a transaction begin after the changes that were queued before it, unless the queue is stalled.
#pragma once

#include "write_behind/fences.hpp"

namespace rowstash::write_behind {

/// A snapshot that is taken before a change is applied lacks it for good. So a statement that may start a
/// transaction waits for the queue, but only briefly, since the transaction may never touch its tables. One
/// that went ahead is remembered until it ends. Thread-safe.
class TransactionStarts {
 public:
  TransactionStarts(Queue& queue, Fences& fences) : queue_(queue), fences_(fences) {}

  /// `takes_snapshot`: the statement itself may take one.
  io::Task<> before_start(std::uint64_t connection, bool takes_snapshot);
  /// After that statement, and after each later one of its transaction.
  void after_statement(std::uint64_t connection, bool has_ended);

  struct WentAhead {
    QueuePosition applied = 0;  ///< Its snapshot may lack any later change.
    unsigned statements = 0;

    bool may_have_snapshot() const { return statements > 1; }
  };
  std::optional<WentAhead> went_ahead(std::uint64_t connection) const;
  /// For one that has caught up with the queue before it took a snapshot.
  void forget(std::uint64_t connection);

  /// Ends each stall once the queue drains, looking at that interval. It runs for ever.
  io::Task<> watch(policy::Duration interval);

 private:
  io::Task<> report_drained(std::shared_ptr<io::Gate> outcome);

  Queue& queue_;
  Fences& fences_;
  std::atomic<bool> is_stalled_ = false;
  mutable std::mutex mutex_;
  std::map<std::uint64_t, WentAhead> ahead_;  ///< By connection.
};

}  // namespace rowstash::write_behind
