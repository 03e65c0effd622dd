// What a pooled connection's session is like while no client has it.
#pragma once

#include <chrono>

#include "cache/stamp.hpp"
#include "session/statement_shelf.hpp"

namespace rowstash::session {

/// The way from a login to some settings.
struct SettingsPath {
  bool after_reset = false;  ///< A reset does not lead to the same settings as a login.
  std::vector<SettingStepPtr> steps;

  std::uint64_t hash() const;
  /// How many of the target's steps need not be sent. Nothing if the rest would leave some of these in force.
  std::optional<std::size_t> shared_with(const SettingsPath& target) const;
};

SettingStepPtr schema_step(std::string_view schema);

struct LeftState {
  /// That of a new session, whose login was sent at that time.
  static LeftState fresh(std::string_view schema, cache::Time asked);

  SettingsPath path;
  cache::Time defaults_from;  ///< When the session took its defaults from the global variables.
  /// The hashes of paths, and the Settings::state that a probe has found at the end of each.
  std::vector<std::pair<std::uint64_t, std::string>> probed;
  StatementShelf shelf;
  std::vector<std::uint32_t> to_close;  ///< The server's ids of statements.
  std::optional<std::uint64_t> insert_id = 0;
  bool has_warnings = false;
  bool may_have_init_connect = true;
  cache::Time expires;  ///< By then it must have been used or closed.
};

}  // namespace rowstash::session
