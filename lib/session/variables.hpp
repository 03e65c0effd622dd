// Which of the server's session variables a result can depend on, and which can follow a client.
#pragma once

#include <bitset>
#include <optional>
#include <vector>

#include "sql/server_facts.hpp"

namespace rowstash::session {

/// A variable that is nothing but a value: a probe reads it, and a SET gives it to another connection.
struct CarriedVariable {
  std::string_view name;
  bool shapes_results = false;  ///< If so, it is in every key.
};

/// By name. That order also puts a variable before those that setting it changes.
const std::vector<CarriedVariable>& carried_variables();
/// By the places in that list.
using VariableSet = std::bitset<256>;

// Names are in lower case.
std::optional<std::size_t> carried_index(std::string_view name);
/// What this server calls a carried variable. Empty if it lacks it.
std::string name_on_server(std::string_view name, const sql::ServerFacts& facts);
/// Whether all that setting it does can follow the client to another connection.
bool is_carried(std::string_view name);
/// Whether it changes values, column definitions or warnings, and not only plans or limits.
bool shapes_values(std::string_view name);
/// The other variables that are in every key, as far as the server has them.
std::vector<std::string_view> shaping_variables_that_stay();
/// Whether the variable is in every key or is known not to change a cacheable read's reply. Any other is in
/// the key of a connection that has set it.
bool is_known_variable(std::string_view name);

}  // namespace rowstash::session
