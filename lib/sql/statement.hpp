// Reads a statement by its first words, with a function for each kind. Private to this library.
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

/// Notes the tables that an INSERT, REPLACE, UPDATE or DELETE writes.
void read_dml(QueryWalker& query, const Tree& tree);
/// The same for LOAD DATA. The range is the statement, from its first word.
void read_load(QueryWalker& query, Range statement);

// Each read_ function that gives a bool takes one statement, and gives false if that is not of its kind.

/// CREATE, ALTER, DROP and RENAME, but of accounts. `alone` if the statement is the whole of a command.
bool read_ddl(QueryWalker& query, Range statement, bool alone);
/// Whether the range is surely one statement that defines stored code, though it has semicolons in it.
bool is_one_definition(const Tokens& t, Range range);

/// GRANT, REVOKE, and DDL on users and roles.
bool read_account_change(QueryWalker& query, Range statement);
/// Notes a change to the accounts in a list, each of which may be followed by options.
void read_accounts(QueryWalker& query, Range list);

/// TRUNCATE, ANALYZE, FLUSH and the other statements that administer tables or the server.
bool read_upkeep(QueryWalker& query, Range statement);

/// Reads names with commas between them, and moves past them. Empty if one is not a name.
std::vector<TableName> object_names(const QueryWalker& query, std::size_t& at);

}  // namespace rowstash::sql
