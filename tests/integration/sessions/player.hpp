// Plays the steps of one round on both sides, and compares what comes back.
#pragma once

#include "connection.hpp"
#include "holdings.hpp"
#include "stage.hpp"

namespace rowstash::test {

/// How often the rare things happened, to show that a run has reached them.
struct Tally {
  std::size_t steps = 0, errors = 0, deadlocks = 0, mishaps_at_gate = 0, mishaps_at_pool = 0,
              interruptions = 0, rounds_given_up = 0;
};

class Player {
 public:
  /// Puts the stage's rows back to the start.
  Player(Stage& stage, Tally& tally);

  const Holdings& holdings() const { return holdings_; }
  /// The holdings must allow the step. After a mismatch, the stage has to recover.
  std::optional<Mismatch> play(const Step& step);
  /// A KILL has reached a statement at some point of its work, which the direct side cannot be made to
  /// follow. The round must end there, and the stage recover.
  bool has_given_up() const { return has_given_up_; }
  /// Ends the sessions, compares what they leave, and undoes any change to definitions and globals.
  std::optional<Mismatch> finish();

 private:
  /// One client's connections. The direct one comes first.
  using Pair = std::array<std::optional<Connection>, 2>;

  std::optional<Mismatch> dispatch(const Step& step);
  std::optional<Mismatch> exchange(const Step& step);
  std::optional<Mismatch> compare(const Reply& direct, const Reply& proxied);
  std::optional<Mismatch> compare_locks();
  std::optional<Mismatch> deadlock(const Step& step);
  std::optional<Mismatch> interrupt(const Step& step);
  std::optional<Mismatch> race(const Step& step);
  std::optional<Mismatch> disconnect(const Step& step);
  void send_until_it_waits(const Step& step);
  std::optional<Mismatch> kill(const std::string& sql, bool interrupts);

  Stage& stage_;
  Tally& tally_;
  Holdings holdings_;
  std::array<Pair, client_count> clients_;
  unsigned error_ = 0;  ///< Of the last command.
  bool changed_globals_ = false, changed_definitions_ = false, has_given_up_ = false;
};

}  // namespace rowstash::test
