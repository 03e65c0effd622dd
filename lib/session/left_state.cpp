#include "session/left_state.hpp"

#include <algorithm>
#include <boost/container_hash/hash.hpp>

namespace rowstash::session {

std::uint64_t SettingsPath::hash() const {
  std::size_t hash = after_reset ? 1 : 0;
  for (const SettingStepPtr& step : steps) boost::hash_combine(hash, std::hash<std::string>()(step->command));
  return hash;
}

std::optional<std::size_t> SettingsPath::shared_with(const SettingsPath& target) const {
  if (after_reset != target.after_reset) return std::nullopt;
  const auto same = [](const SettingStepPtr& one, const SettingStepPtr& other) {
    return one->command == other->command;
  };
  const auto [own_rest, rest] = std::ranges::mismatch(steps, target.steps, same);
  const auto shared = static_cast<std::size_t>(own_rest - steps.begin());
  if (own_rest == steps.end()) return shared;
  SettingSteps sent;
  for (const SettingStepPtr& step : steps) sent.add(step);
  for (const SettingStepPtr& step : std::span(rest, target.steps.end())) sent.add(step);
  const bool arrives = std::ranges::equal(sent.all(), target.steps, same, &SettingSteps::Numbered::step);
  return arrives ? std::optional(shared) : std::nullopt;
}

SettingStepPtr schema_step(std::string_view schema) {
  return std::make_shared<const SettingStep>(
      SettingStep{static_cast<char>(wire::Command::init_db) + std::string(schema), {""}});
}

LeftState LeftState::fresh(std::string_view schema, cache::Time asked) {
  // No wait_timeout is shorter than a second.
  LeftState left{.defaults_from = asked, .expires = asked + std::chrono::milliseconds(700)};
  if (!schema.empty()) left.path.steps.push_back(schema_step(schema));
  return left;
}

}  // namespace rowstash::session
