#include "session/transition.hpp"

#include <fmt/format.h>

#include "session/probe.hpp"
#include "sql/quote.hpp"
#include "sql/text.hpp"

namespace rowstash::session {

std::string literal_of(std::string_view value) {
  if (value == Values::null) return "NULL";
  const auto consists_of = [value](std::string_view characters) {
    return !value.empty() && value.find_first_not_of(characters) == std::string_view::npos;
  };
  if (consists_of("-0123456789.") && value.find('-', 1) == std::string_view::npos) return std::string(value);
  if (consists_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_,=+-:/*"))
    return fmt::format("_ascii'{}'", value);
  return sql::quote_bytes(value);
}

std::vector<std::string> Transition::commands() const {
  const std::vector<std::string_view> wanted = values.split();
  VariableSet set = to_set;
  const auto has = [&](std::string_view name) { return set[*carried_index(name)]; };
  std::vector<std::string> payloads, items;
  if (schema) {
    if (!sql::is_ascii(schema->first)) {
      payloads.push_back(own_query("SET character_set_client = " + literal_of(schema->second), capabilities));
      has("character_set_client") = true;
    }
    payloads.push_back(static_cast<char>(wire::Command::init_db) + schema->first);
    has("collation_database") = !takes_schemas_collation;
  }
  // Setting the first of each pair changes the second.
  if (has("max_join_size")) has("sql_big_selects") = true;
  if (has("old")) has("old_mode") = true;

  // MariaDB takes a collation that is not its character set's default for results only from SET NAMES.
  const auto named = facts.collations.find(count_in(wanted[*carried_index("character_set_results")]));
  if (facts.version.flavor == sql::Flavor::mariadb && has("character_set_results") &&
      named != facts.collations.end() && !named->second.is_default) {
    items.push_back(fmt::format("NAMES {} COLLATE {}", named->second.character_set(), named->second.name));
    has("character_set_results") = false;
    has("character_set_client") = has("collation_connection") = true;
  }
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    const std::string name = set[i] ? name_on_server(carried_variables()[i].name, facts) : "";
    if (!name.empty() && wanted[i] != Values::absent)
      items.push_back(fmt::format("SESSION {} = {}", name, literal_of(wanted[i])));
  }
  if (!items.empty())
    payloads.push_back(own_query(fmt::format("SET {}", fmt::join(items, ", ")), capabilities));
  return payloads;
}

}  // namespace rowstash::session
