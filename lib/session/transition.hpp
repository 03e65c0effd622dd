// The commands that take a connection from some settings to others.
#pragma once

#include "session/settings.hpp"
#include "wire/protocol.hpp"

namespace rowstash::session {

struct Transition {
  const sql::ServerFacts& facts;
  wire::Capabilities capabilities = 0;
  Values values;       ///< To be reached.
  VariableSet to_set;  ///< Those of them that the connection may lack.

  /// If set, the schema is chosen. Its name is in the character set after it.
  std::optional<std::pair<std::string, std::string>> schema;
  /// Choosing a schema sets collation_database, and that is to stand.
  bool takes_schemas_collation = false;

  /// At most one SET, with the change of schema before it.
  std::vector<std::string> commands() const;
};

/// A value as SQL that means the same under any sql_mode and character set.
std::string literal_of(std::string_view value);

}  // namespace rowstash::session
