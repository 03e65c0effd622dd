// Reads a ranking's rows from the server.
#pragma once

#include "mysql/connection.hpp"
#include "ranking/definition.hpp"

namespace rowstash::ranking {

/// Why the binary log would not keep this ranking exact, where the catalog cannot tell; or empty.
std::string find_fault(mysql::Connection& connection, const Definition& definition);

/// Hands over every row of one consistent read, which locks none. Both throw mysql::Error.
void scan_table(mysql::Connection& connection, const Definition& definition,
                const std::function<void(Change)>& on_row);

}  // namespace rowstash::ranking
