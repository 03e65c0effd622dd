// The few changes that would save the server most.
#pragma once

#include <vector>

#include "advice/evidence.hpp"

namespace rowstash::advice {

struct Advice {
  std::string_view kind;
  Gain gain;         ///< Over the time in which the evidence was gathered.
  double share = 0;  ///< Of what the server spent in that time.
  std::string finding;
  std::string setting;  ///< To paste.
  std::string apply;    ///< Where, and what makes it take effect.
  std::string gives_up;
};

inline constexpr std::size_t most_advice = 8;

/// The greatest gain first. A change that would save under a hundredth of the server's time is left out, as
/// is one that rests on a few trips. After the changes come the main causes that no setting mends, of the
/// kind "none" and with no gain. The list is never empty: it says so if no setting is worth changing.
std::vector<Advice> advise(const Evidence& evidence, const policy::Config& config, Logged logged);

}  // namespace rowstash::advice
