#include "session/witness.hpp"

#include <fmt/format.h>

#include "session/transition.hpp"
#include "sql/text.hpp"

namespace rowstash::session {
namespace {

bool runs_code(const Shape& shape) {
  const sql::Analysis& statement = shape.analysis;
  return shape.runs_other_sql || statement.reaches_views_or_routines() ||
         (statement.kind == sql::Kind::change && statement.reads_unlisted);
}

}  // namespace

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
bool Witness::is_wanted_for(const Request& request, const Settings& settings) {
  const sql::Analysis& statement = request.shape->analysis;
  const bool may_act =
      !statement.writes.tables.empty() || statement.rests_on_doubt || runs_code(*request.shape);
  return request.is_statement() && may_act && !statement.has(sql::asks_diagnostics) &&
         !must_be_off_for(request, settings);
}

bool Witness::must_be_off_for(const Request& request, const Settings& settings) {
  const sql::Analysis& statement = request.shape->analysis;
  if (!request.is_statement()) return request.command == wire::Command::init_db;
  const bool sets = statement.has(sql::changes_settings) || !statement.set_variables.empty() ||
                    statement.wrapped || request.text.find("/*+") != std::string_view::npos;
  if (sets || (statement.uses(sql::shows_variables) && !statement.has(sql::asks_diagnostics))) return true;
  // The server changes to the schema of a prepared statement or of stored code, and back.
  const auto is_elsewhere = [&](const sql::TableName& name) { return name.schema != settings.schema; };
  return request.schema != settings.schema ||
         (runs_code(*request.shape) &&
          (std::ranges::any_of(statement.objects, is_elsewhere) ||
           std::ranges::any_of(statement.writes.tables, is_elsewhere) ||
           (request.scan.tokens.size() > 2 && request.scan.tokens[2].text == ".")));
}

}  // namespace rowstash::session
