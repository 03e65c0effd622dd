// Reads one statement by its first words. Private to this library.
#pragma once

#include "sql/query.hpp"

namespace rowstash::sql {

/// Notes what the statement does, and gives its kind. `alone` if it is the whole of a command, so that the
/// reply tells whether it ran.
Kind read_statement(QueryWalker& query, Range statement, bool alone);

/// Notes what any of several statements may do, in compound statements too.
void read_script(QueryWalker& query, Range script);

/// Notes what the variables that a SET statement assigns mean for the connection.
void read_assignments(QueryWalker& query, Range assignments);

}  // namespace rowstash::sql
