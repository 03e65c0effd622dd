// Reads a ranking's rows from the server.
#pragma once

#include "mysql/connection.hpp"
#include "ranking/ranked_table.hpp"
#include "sql/quote.hpp"

namespace rowstash::ranking {

/// Hands over every row of one consistent read, which locks none. Throws mysql::QueryError.
void scan_table(mysql::Connection& connection, const RankedTable& ranked,
                const std::function<void(MemberChange)>& on_row);

}  // namespace rowstash::ranking
