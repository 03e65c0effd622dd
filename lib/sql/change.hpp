// Finds the tables that INSERT, REPLACE, UPDATE, DELETE and LOAD DATA write. Private to this library.
#pragma once

#include "sql/query.hpp"

namespace rowstash::sql {

/// The range is one such statement, from its first word.
void read_change(QueryWalker& query, Range statement);

}  // namespace rowstash::sql
