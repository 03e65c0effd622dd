// Splits a statement into tokens as the server would, and derives its shape.
#pragma once

#include <algorithm>
#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "sql/dialect.hpp"

namespace rowstash::sql {

struct Token {
  enum class Kind : std::uint8_t { word, quoted_name, string, number, parameter, variable, symbol };
  Kind kind = Kind::symbol;
  std::string_view text;  ///< As written, with any quotes. Hexadecimal and bit literals are numbers.
};

struct Hints {
  bool skip = false;           ///< /* rowstash: skip */
  std::string_view ttl;        ///< The duration in /* rowstash: ttl=30s */, unparsed.
  std::string_view max_stale;  ///< Likewise.
  bool strict = false;
};

/// A statement as tokens. It borrows the statement's text, and is reused to save allocations.
struct Scan {
  std::string_view text;
  /// The text less the leading and trailing plain comments that cannot end up in a column's name.
  std::string_view trimmed;
  Dialect dialect;
  std::vector<Token> tokens;
  std::vector<std::size_t> placeholders;  ///< The position of each parameter's token.
  /// The statement with its literals masked. Statements of one shape, dialect, schema and catalog
  /// have one Analysis.
  std::string shape;
  Hints hints;
  /// It has an optimizer hint that may do more than choose a plan, as SET_VAR does. The shape shows this.
  bool hint_may_set = false;
  /// Whether another sql_mode or character set could change the statement's effects.
  bool dialect_matters = false;
  /// False after an unclosed quote or comment, or whatever else leaves the server's tokens in doubt.
  bool readable = true;

  /// How many placeholders come before this token.
  std::size_t parameters_before(std::size_t token) const {
    return static_cast<std::size_t>(std::ranges::lower_bound(placeholders, token) - placeholders.begin());
  }
};

/// Past this many tokens, further rows of mere literals are replaced by one symbol that no SQL has.
inline constexpr std::size_t abridge_after_tokens = 1 << 18;
/// A statement that still has more is not readable.
inline constexpr std::size_t max_tokens = 1 << 21;

void scan(std::string_view text, const Dialect& dialect, Scan& out);

struct Uncommented {
  std::string_view text;
  bool had_trailing = false;
};
/// Cuts the block comments before a statement and one after it, without reading what is between. It leaves
/// those that a server or a hint may give a meaning. The one after may be none, as in a string that is not
/// closed, so that cut holds only if what is left is a statement that may_be_followed_by_comment().
Uncommented without_outer_comments(std::string_view text);
/// Whether a comment after `trimmed` would change nothing in the result.
bool may_be_followed_by_comment(const Scan& scan);

/// What a string token stands for, in the client's character set.
std::string string_value(const Token& token, const Dialect& dialect);
/// What a word or a quoted name stands for, in the client's character set.
std::string name_value(const Token& token, const Dialect& dialect);

}  // namespace rowstash::sql
