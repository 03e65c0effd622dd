// What a replica's connection needs before it answers a client's read as the followed server would.
#pragma once

#include "session/session.hpp"
#include "session/transition.hpp"

namespace rowstash::session {

/// The commands that take it from what it `has` to what is `wanted`, in all that a read can tell.
inline std::vector<std::string> commands_to_match(const Login& login, const Settings& has,
                                                  const Settings& wanted) {
  constexpr std::string_view bound_reads =
      "autocommit transaction_isolation max_statement_time max_execution_time lock_wait_timeout wait_timeout "
      "net_write_timeout";
  Transition transition{*login.facts, login.capabilities, wanted.values, has.values.differing(wanted.values)};
  const std::vector<CarriedVariable>& variables = carried_variables();
  for (std::size_t i = 0; i < variables.size(); ++i)
    if (!variables[i].shapes_results && !sql::among(variables[i].name, bound_reads))
      transition.to_set.reset(i);
  if (has.schema != wanted.schema) transition.schema.emplace(wanted.schema, "utf8mb4");
  return transition.commands();
}

/// Whether a connection with these settings, to a server with the same rows, gives the same answers.
inline bool answers_alike(const Settings& has, const Settings& wanted) {
  return has.likeness == wanted.likeness && has.schema == wanted.schema && has.autocommit &&
         has.isolation == wanted.isolation;
}

}  // namespace rowstash::session
