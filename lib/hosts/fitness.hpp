// Whether a host could take the followed server's place, for everything or for reads. Each function gives the
// reason why not, or else nothing, and throws mysql::QueryError.
#pragma once

#include "mysql/connection.hpp"

namespace rowstash::hosts {

/// `needs_log`: the followed server's binary log is in use, so that this one's would have to be.
std::string takeover_fault(mysql::Connection& host, bool needs_log);

/// What the replica would answer otherwise, though it had the same rows. `catalog` is the followed server's.
/// It changes the settings of the replica's connection.
std::string difference(mysql::Connection& followed, const sql::Catalog& catalog, mysql::Connection& replica);

}  // namespace rowstash::hosts
