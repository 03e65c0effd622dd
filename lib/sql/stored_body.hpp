// Recovers the true text of a trigger or a routine. information_schema lists a body with the escapes in its
// quotes undone, so 'it''s' comes out as 'it's', after which code can pass for a string.
#pragma once

#include <string>

#include "sql/dialect.hpp"

namespace rowstash::sql {

/// Whether a body as information_schema lists it may differ from the one that runs.
bool may_be_garbled(std::string_view listed, Flavor flavor);

/// The body within what SHOW CREATE gave, in UTF-8. Empty, like a withheld body, if it is not there.
std::string body_within(std::string_view create_statement, std::string_view listed, ServerVersion server,
                        std::string_view sql_mode);

}  // namespace rowstash::sql
