// The commands that gave a client its settings and schema, less those that later ones have undone.
#pragma once

#include <memory>
#include <string>
#include <vector>

namespace rowstash::session {

struct SettingStep {
  std::string command;                 ///< Its payload.
  std::vector<std::string> variables;  ///< That it assigns, sorted. A change of schema has the empty name.
  bool reads_state = false;            ///< What it does may depend on any earlier step.

  bool changes_schema() const { return variables.size() == 1 && variables[0].empty(); }
};
using SettingStepPtr = std::shared_ptr<const SettingStep>;

class SettingSteps {
 public:
  static constexpr std::size_t max_steps = 32;

  /// Each step that is added has a greater one.
  using Serial = std::uint64_t;
  struct Numbered {
    Serial serial = 0;
    SettingStepPtr step;
  };

  /// The oldest first.
  const std::vector<Numbered>& all() const { return steps_; }
  Serial latest() const { return latest_; }
  /// Whether they alone lead from a new connection's state to the client's.
  bool are_complete() const { return complete_; }

  void add(SettingStepPtr step);
  /// Makes room, if that can be done by forgetting steps that the server has had. Gives whether there is
  /// some.
  bool make_room(Serial sent);
  /// The settings have changed in a way that is no step.
  void lose_track() { complete_ = false; }
  /// After a reset, which keeps only the schema.
  void reset();

 private:
  std::vector<Numbered> steps_;
  Serial latest_ = 0;
  bool complete_ = true;
};

}  // namespace rowstash::session
