// Reads the catalog from information_schema, with one query for each kind of object, and one more for each
// trigger or routine that has quotes in it.
#pragma once

#include "mysql/connection.hpp"

namespace rowstash::mysql {

/// Throws QueryError, also if the account lacks a grant. It changes the connection's settings.
sql::CatalogPtr load_catalog(Connection& connection);
/// The same for at least these objects, without the accounts and the loadable functions.
sql::Definitions load_objects(Connection& connection, std::span<const sql::Redefinition> objects);

}  // namespace rowstash::mysql
