// The numbered questions that one asker puts to the server or to Redis, on behalf of all who wait.
#pragma once

#include "cache/ledger.hpp"
#include "io/event.hpp"

namespace rowstash::changes {

/// A round has passed once the ledger holds all that its answer told of. Thread-safe.
class Rounds {
 public:
  using Number = std::uint64_t;

  explicit Rounds(cache::Ledger& ledger) : ledger_(ledger) {}

  /// The first round that will begin after this call.
  Number next() const { return begun_.load() + 1; }
  Number begin() { return ++begun_; }
  /// The earlier ones pass with it.
  void pass(Number round);
  /// No hits are served until the round has passed.
  void hold_until(Number round);

  bool has_passed(Number round) const { return passed_.value() >= round; }
  io::Task<bool> passed(Number round, io::Time deadline) { return passed_.reach(round, deadline); }
  /// Waits for the round until the deadline, and after that makes hits wait in its stead.
  io::Task<> pass_or_hold(Number round, io::Time deadline);

 private:
  cache::Ledger& ledger_;
  std::atomic<Number> begun_ = 0;
  io::Gate passed_;
  std::mutex mutex_;
  Number held_until_ = 0;  ///< Zero while there is no hold.
};

}  // namespace rowstash::changes
