// On both servers information_schema garbles the quoting in stored code, so that a write can seem to stand
// inside a string. These get the text back as it was written.
#pragma once

#include "mysql/connection.hpp"

namespace rowstash::mysql {

/// `listed` is the body as information_schema has it, which is kept if it has no quotes. `kind` is TRIGGER,
/// FUNCTION or PROCEDURE. Empty if the server will not show it, which makes the code count as unknown.
std::string exact_body(Connection& connection, std::string_view kind, const sql::TableName& name,
                       std::string listed);

/// For a view whose definition information_schema withholds, as MySQL 8.0.19 does from all but its definer.
/// Empty if the server will not show it this way either.
std::string shown_view(Connection& connection, const sql::TableName& name);

/// MySQL's GENERATION_EXPRESSION has one level of backslashes too many.
std::string exact_expression(std::string_view listed);

}  // namespace rowstash::mysql
