// The numbered questions that one asker puts to the server or to Redis, on behalf of all who wait.
#pragma once

#include "cache/ledger.hpp"
#include "io/event.hpp"

namespace rowstash::changes {

/// A poll has passed once the ledger holds all that its answer told of. Thread-safe.
class Polls {
 public:
  using Number = std::uint64_t;

  Polls(cache::Ledger& ledger, cache::Hold cause) : ledger_(ledger), cause_(cause) {}

  /// The first poll that will begin after this call.
  Number next() const { return begun_.load() + 1; }
  Number begin() { return ++begun_; }
  /// The earlier ones pass with it.
  void pass(Number poll);
  /// No hits are served until the poll has passed.
  void hold_until(Number poll);

  bool has_passed(Number poll) const { return passed_.value() >= poll; }
  io::Task<bool> passed(Number poll, io::Time deadline) { return passed_.reach(poll, deadline); }
  /// Waits for the poll until the deadline, and after that makes hits wait in its stead.
  io::Task<> pass_or_hold(Number poll, io::Time deadline);

 private:
  cache::Ledger& ledger_;
  const cache::Hold cause_;
  std::atomic<Number> begun_ = 0;
  io::Gate passed_;
  std::mutex mutex_;
  Number held_until_ = 0;  ///< Zero while there is no hold.
};

}  // namespace rowstash::changes
