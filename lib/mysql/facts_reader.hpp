// Asks a server what it is and what it can do. Each function throws QueryError.
#pragma once

#include "mysql/connection.hpp"

namespace rowstash::mysql {

/// Connection::facts() keeps the answer.
sql::ServerFacts read_facts(Connection& connection);
/// Only ServerFacts::identity, which takes fewer queries.
std::string read_identity(Connection& connection);

}  // namespace rowstash::mysql
