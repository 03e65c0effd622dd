// Reads what the cache must know of accounts from the grant tables, where the service account may see them.
#pragma once

#include "mysql/connection.hpp"

namespace rowstash::mysql {

/// Throws QueryError, but not for a table that is withheld.
sql::Accounts load_accounts(Connection& connection);

}  // namespace rowstash::mysql
