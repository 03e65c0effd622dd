#include "session/witness.hpp"

#include <fmt/format.h>

#include "session/transition.hpp"
#include "sql/text.hpp"

namespace rowstash::session {

Witness::Witness(const Settings& settings, const sql::ServerFacts& facts) {
  const std::string_view state_change = settings.values.of("session_track_state_change");
  const std::string_view tracked = settings.values.of("session_track_system_variables");
  hidden.state_change = sql::among(state_change, "OFF 0");
  hidden.last_gtid = facts.has_variable("last_gtid") && tracked != "*" &&
                     tracked.find("last_gtid") == std::string_view::npos;
  turn_on = "SET SESSION session_track_state_change = 1";
  turn_off = "SET SESSION session_track_state_change = " + literal_of(state_change);
  if (!hidden.last_gtid) return;
  constexpr std::string_view also = ", SESSION session_track_system_variables = ";
  const bool tracks_some = !tracked.empty() && tracked != Values::null;
  turn_on.append(also) += literal_of(tracks_some ? std::string(tracked) + ",last_gtid" : "last_gtid");
  turn_off.append(also) += literal_of(tracked);
}

// The SET would replace the diagnostics that such a statement asks for.
bool Witness::is_wanted_for(const Request& request) {
  const sql::Analysis& statement = request.shape->analysis;
  const bool may_run_code = !statement.writes.tables.empty() || statement.rests_on_doubt ||
                            statement.objects.size() != statement.tables.size() ||
                            request.shape->runs_other_sql;
  return request.is_statement() && may_run_code && statement.kind != sql::Kind::begin &&
         !statement.has(sql::asks_diagnostics) && !would_show_in(request);
}

bool Witness::would_show_in(const Request& request) {
  const sql::Analysis& statement = request.shape->analysis;
  if (!request.runs()) return false;
  return request.command == wire::Command::init_db || statement.has(sql::changes_settings) ||
         statement.wrapped || !statement.set_variables.empty() ||
         (statement.uses(sql::shows_variables) && !statement.has(sql::asks_diagnostics));
}

}  // namespace rowstash::session
