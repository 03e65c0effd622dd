// The schemas "one" and "two", which have the same objects with different rows.
//
// No client ever waits for another's row. Client N writes only the rows N1 to N3 of `t`, which lie between
// the rows N0 and N9 so that its gap locks are its own too. Only it uses `ownN`, and nobody writes `k`.
#pragma once

#include <string>

#include "support/database.hpp"

namespace rowstash::test {

std::string creation_sql(Flavor flavor);

// Each of these puts back one part of the starting state.
std::string rows_sql();
std::string definitions_sql();
std::string globals_sql(bool autocommit);
std::string counters_sql(Flavor flavor);

/// Reads all that clients write, but for `unsure`, which takes the writes whose fate a client never learns.
std::string contents_sql();

}  // namespace rowstash::test
