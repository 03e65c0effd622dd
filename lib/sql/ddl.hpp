// Statements about definitions, accounts and upkeep, and what each names. Private to this library.
// Each read_ function takes one statement, and gives false if that is not of its kind.
#pragma once

#include "sql/query.hpp"

namespace rowstash::sql {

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
