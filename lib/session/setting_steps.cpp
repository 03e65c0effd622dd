#include "session/setting_steps.hpp"

#include "sql/text.hpp"

namespace rowstash::session {
namespace {

/// These decide what a later step means, though it does not name them.
bool steers_later_steps(const SettingStep& step) {
  return std::ranges::any_of(step.variables, [](const std::string& name) {
    return sql::among(name, "old old_mode default_collation_for_utf8mb4 character_set_collations");
  });
}

}  // namespace

void SettingSteps::add(SettingStepPtr step) {
  // An earlier step is undone if this one assigns all that it did, and none in between has read that.
  for (auto earlier = steps_.end(); !step->reads_state && earlier != steps_.begin();) {
    const SettingStep& old = *(--earlier)->step;
    if (std::ranges::includes(step->variables, old.variables) && !steers_later_steps(old))
      earlier = steps_.erase(earlier);
    else if (old.reads_state)
      break;
  }
  steps_.push_back({++latest_, std::move(step)});
}

bool SettingSteps::make_room(Serial sent) {
  if (steps_.size() < max_steps) return true;
  if (std::erase_if(steps_, [sent](const Numbered& one) { return one.serial <= sent; }) == 0) return false;
  complete_ = false;
  return true;
}

void SettingSteps::reset() {
  std::erase_if(steps_, [](const Numbered& one) { return !one.step->changes_schema(); });
  if (steps_.size() > 1) steps_.erase(steps_.begin(), steps_.end() - 1);
  complete_ = true;
}

}  // namespace rowstash::session
