// Rounds: short runs of steps from a fresh state, and the cutting down of one that differs.
#pragma once

#include "player.hpp"

namespace rowstash::test {

struct Difference {
  Steps steps;  ///< The last one met the mismatch, unless that came when the round was over.
  Mismatch mismatch;
  std::string commands;  ///< The last that the proxy sent.
  std::string form;      ///< That of the step which met the mismatch.

  std::string kind() const { return mismatch.what + " at " + form; }
};

std::optional<Difference> play_round(Stage& stage, std::uint64_t seed, Tally& tally);

/// Leaves out steps for as long as a difference of the same kind remains, and `budget` lasts.
Difference cut_down(Stage& stage, Difference difference, std::chrono::seconds budget);

std::string describe(const Difference& difference);

}  // namespace rowstash::test
