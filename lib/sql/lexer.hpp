// Splits a statement into tokens as the server would, and derives its shape.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "sql/dialect.hpp"

namespace rowstash::sql {

struct Token {
  enum class Kind : std::uint8_t { word, quoted_name, string, number, parameter, variable, symbol };
  Kind kind = Kind::symbol;
  std::string_view text;
};

struct Hints {
  bool skip = false;     ///< /* rowstash: skip */
  std::string_view ttl;  ///< The duration in /* rowstash: ttl=30s */, unparsed.
};

/// A statement as tokens. It borrows the statement's text, and is reused to save allocations.
struct Scan {
  std::string_view text;
  /// The text less the leading and trailing plain comments that cannot end up in a column's name.
  std::string_view trimmed;
  Dialect dialect;
  std::vector<Token> tokens;
  /// The statement with its literals masked. Statements of one shape, dialect, schema and catalog
  /// have one Analysis.
  std::string shape;
  Hints hints;
  /// Whether another sql_mode or character set could change the statement's effects.
  bool dialect_matters = false;
};

void scan(std::string_view text, const Dialect& dialect, Scan& out);

}  // namespace rowstash::sql
