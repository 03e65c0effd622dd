#include "rounds.hpp"

#include "generator.hpp"

namespace rowstash::test {
namespace {

/// `next` gives each step in turn, and then nothing.
template <typename Source>
std::optional<Difference> play_steps(Stage& stage, Tally& tally, Source next) {
  Difference found;
  std::optional<Mismatch> mismatch;
  {
    Player player(stage, tally);
    while (!mismatch && !player.has_given_up()) {
      const std::optional<Step> step = next(player.holdings());
      if (step) found.steps.push_back(*step);
      found.form = step ? step->form : "the end";
      mismatch = step ? player.play(*step) : player.finish();
      if (!step && !mismatch) return std::nullopt;
    }
  }
  found.commands = stage.gate().last_commands();
  stage.recover();
  if (!mismatch) {
    ++tally.rounds_given_up;
    return std::nullopt;
  }
  found.mismatch = *mismatch;
  return found;
}

/// Skips the steps that are no longer allowed without those that have been left out.
std::optional<Difference> replay(Stage& stage, const Steps& steps) {
  Tally unused;
  auto at = steps.begin();
  return play_steps(stage, unused, [&](const Holdings& holdings) {
    while (at != steps.end() && !holdings.allows(*at)) ++at;
    return at == steps.end() ? std::nullopt : std::optional(*at++);
  });
}

}  // namespace

std::optional<Difference> play_round(Stage& stage, std::uint64_t seed, Tally& tally) {
  Generator generator(seed, stage.setup().flavor);
  std::size_t left = generator.length();
  return play_steps(stage, tally, [&](const Holdings& holdings) {
    return left-- == 0 ? std::nullopt : std::optional(generator.next(holdings));
  });
}

Difference cut_down(Stage& stage, Difference difference, std::chrono::seconds budget) {
  const auto deadline = std::chrono::steady_clock::now() + budget;
  const auto can_do_without = [&](std::size_t from, std::size_t to) {
    if (std::chrono::steady_clock::now() >= deadline) return false;
    Steps fewer;
    // A login stays unless it is left out alone, since its client's later steps would go with it.
    for (std::size_t at = 0; at < difference.steps.size(); ++at)
      if (at < from || at >= to || (to - from > 1 && difference.steps[at].action == Action::connect))
        fewer.push_back(difference.steps[at]);
    if (fewer.size() == difference.steps.size()) return false;
    std::optional<Difference> again = replay(stage, fewer);
    if (!again || again->kind() != difference.kind()) return false;
    difference = std::move(*again);
    return true;
  };
  for (std::size_t span = (difference.steps.size() + 1) / 2; span > 0; span /= 2)
    for (std::size_t from = 0; from < difference.steps.size();)
      if (!can_do_without(from, from + span)) from += span;
  return difference;
}

std::string describe(const Difference& difference) {
  std::string text;
  for (const Step& step : difference.steps) text += "    " + describe(step) + '\n';
  return text + "  differs: " + difference.kind() + "\n  direct:  " + difference.mismatch.direct +
         "\n  proxied: " + difference.mismatch.proxied + '\n' + difference.commands;
}

}  // namespace rowstash::test
