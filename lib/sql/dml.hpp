// Finds the tables that INSERT, REPLACE, UPDATE, DELETE and LOAD DATA write. Private to this library.
#pragma once

#include "sql/query.hpp"

namespace rowstash::sql {

/// The tree is of one of the first four.
void read_dml(QueryWalker& query, const Tree& tree);
/// The range is the statement, from its first word.
void read_load(QueryWalker& query, Range statement);

}  // namespace rowstash::sql
