// Asks the server how many rows it takes a table to have, which goes into each score of MATCH.
#pragma once

#include "session/session.hpp"

namespace rowstash::session {

/// One query for each of the read's scored tables. None if some table cannot be asked about.
std::vector<std::string> row_estimate_queries(const Session& session, const Shape& read);

}  // namespace rowstash::session
