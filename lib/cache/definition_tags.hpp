// Tags for what decides a result other than rows: definitions and privileges. The ledger keeps them apart
// from the tags of rows, so that no look at the rows' history can excuse a change to one.
#pragma once

#include <vector>

#include "cache/stamp.hpp"
#include "sql/analysis.hpp"

namespace rowstash::cache {

/// For a table, a view or a routine; or, if the name has only a schema, for all that is in it.
Tag definition_tag(const sql::TableName& object);
/// For a name as sql::account_name() gives it.
Tag account_tag(std::string_view account);

/// What a read depends on: its objects, their schemas, and the accounts that its views and functions run as.
/// `catalog` is the one that it was analysed under.
std::vector<Tag> definition_tags(const sql::Analysis& read, const sql::Catalog& catalog);

/// From the value of sql::identity_sql().
ServerId server_id(std::string_view identity);

}  // namespace rowstash::cache
