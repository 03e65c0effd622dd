// What only a client of a pool has.
#pragma once

#include "session/insert_id.hpp"
#include "session/left_state.hpp"
#include "session/tie.hpp"

namespace rowstash::session {

struct Sharing {
  /// How far it has got with a connection that it has just borrowed.
  enum class Arrival : std::uint8_t { probing, too_old, done };

  bool after_reset = false;
  cache::Time defaults_from;  ///< Its settings rest on the global variables of about this time.
  std::string roles;          ///< That any connection of the account starts with.
  InsertId insert_id;
  Tie lasting = Tie::none;  ///< Only a reset ends it.
  bool made_temporary = false;
  /// The Settings::state from before a statement that was no step, until a probe shows whether it still
  /// holds.
  std::string doubted_state;
  /// With this as its latest step, none of its prepared statements was from earlier settings.
  std::optional<SettingSteps::Serial> statements_level_at;
  Arrival arrival = Arrival::done;
  std::optional<LeftState> held;  ///< Of the connection that it has, less what is in the ServerState.
};

}  // namespace rowstash::session
