// Writes into a statement the values of functions that the server would answer for another session.
#pragma once

#include <span>

#include "sql/lexer.hpp"

namespace rowstash::session {

struct KnownCall {
  std::string_view function;  ///< In lower case. It takes no arguments.
  std::string value;
};

/// Whether the text is one statement, and calls the function.
bool calls_alone(const sql::Scan& scan, std::string_view function);
/// The text with those values, and with the names that its columns would have had.
std::string with_values(const sql::Scan& scan, std::span<const KnownCall> calls);

}  // namespace rowstash::session
