// The numbered questions that one asker puts to the server or to Redis, on behalf of all who wait.
#pragma once

#include "cache/ledger.hpp"
#include "io/event.hpp"

namespace rowstash::changes {

/// A poll has passed once the ledger holds all that its answer told of. Thread-safe.
class Polls {
 public:
  using Number = std::uint64_t;

  Polls(cache::Ledger& ledger, cache::HitPause cause) : ledger_(ledger), cause_(cause) {}

  /// The first poll that will begin after this call.
  Number next() const { return begun_.load() + 1; }
  Number begin() { return ++begun_; }
  /// The earlier ones pass with it.
  void pass(Number poll);
  /// No hits are served until the poll has passed.
  void pause_hits_until(Number poll);

  bool has_passed(Number poll) const { return passed_.value() >= poll; }
  io::Task<bool> passed(Number poll, io::Time deadline) { return passed_.reach(poll, deadline); }
  /// Waits for the poll until the deadline, and after that makes hits wait in its stead.
  io::Task<> pass_or_pause_hits(Number poll, io::Time deadline);

 private:
  cache::Ledger& ledger_;
  const cache::HitPause cause_;
  std::atomic<Number> begun_ = 0;
  io::Gate passed_;
  std::mutex mutex_;
  Number paused_until_ = 0;  ///< Zero while hits are not paused.
};

}  // namespace rowstash::changes
