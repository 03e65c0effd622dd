// Reads the catalog from information_schema, with one query for each kind of object. On MySQL, a trigger or
// routine with quotes in it takes one more.
#pragma once

#include "mysql/connection.hpp"

namespace rowstash::mysql {

/// Throws Error, also if the account lacks a grant. It changes the connection's settings.
sql::CatalogPtr load_catalog(Connection& connection);

}  // namespace rowstash::mysql
