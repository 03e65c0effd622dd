// Reads a statement's tokens from left to right, to match the few forms that a shortcut answers.
#pragma once

#include <span>

#include "sql/lexer.hpp"
#include "sql/text.hpp"
#include "wire/value.hpp"

namespace rowstash::shortcut {

/// `name` or `table`.`name`, without quotes.
struct ColumnName {
  std::string_view table, name;
  bool is_bare = false;  ///< One word without quotes, which may be reserved.
};

/// A LIMIT clause.
struct Window {
  std::uint64_t offset = 0, count = 0;

  /// It never overflows.
  std::uint64_t end() const { return count > UINT64_MAX - offset ? UINT64_MAX : offset + count; }
};

/// A call that fails may have consumed tokens: copy the cursor to try more than one form. It borrows the scan
/// and the parameters.
class Cursor {
 public:
  Cursor(const sql::Scan& scan, std::span<const wire::Parameter> parameters, std::size_t start = 0);

  /// The index of the next token.
  std::size_t position() const { return next_; }
  /// Whether nothing is left but one semicolon.
  bool at_end() const;
  /// Whether the next token is this keyword or symbol.
  bool sees(std::string_view text) const;
  /// Consumes the token only if it sees it.
  bool accept(std::string_view text);
  /// Consumes the token only if it is of this kind.
  const sql::Token* accept(sql::Token::Kind kind);

  /// An identifier in ASCII, with no escaped quote in it, that is not a value as NULL and CURRENT_DATE are.
  std::optional<std::string_view> name();
  std::optional<ColumnName> column();
  /// The argument for a placeholder.
  const wire::Parameter* parameter();
  /// Digits, or an argument of an integer type that is not negative.
  std::optional<std::uint64_t> count();
  /// An optional ASC or DESC. Gives whether it was DESC.
  bool descending();
  /// LIMIT and its one or two counts.
  std::optional<Window> limit();

 private:
  std::span<const sql::Token> tokens_;
  std::span<const wire::Parameter> parameters_;
  std::size_t next_;
};

/// How many of these tokens are placeholders.
std::size_t count_parameters(std::span<const sql::Token> tokens);

/// The statement's text from the start of one token to the end of another.
inline std::string_view text_between(const sql::Token& first, const sql::Token& last) {
  return {first.text.data(), last.text.data() + last.text.size()};
}

}  // namespace rowstash::shortcut
