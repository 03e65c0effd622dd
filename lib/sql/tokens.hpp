// A scan's tokens with their parentheses matched, seen only as far as the shape shows them. Private to
// this library.
#pragma once

#include "sql/tree.hpp"

namespace rowstash::sql {

/// Borrows the scan. Every test is false of a position past the last token.
class Tokens {
 public:
  explicit Tokens(const Scan& scan);

  /// Nothing else may be asked unless the scan is readable and its parentheses match.
  bool readable() const { return readable_; }
  const Dialect& dialect() const { return scan_.dialect; }
  Range all() const { return {0, scan_.tokens.size()}; }

  bool is(std::size_t at, Token::Kind kind) const {
    return at < scan_.tokens.size() && scan_.tokens[at].kind == kind;
  }
  bool symbol(std::size_t at, std::string_view text) const {
    return is(at, Token::Kind::symbol) && scan_.tokens[at].text == text;
  }
  /// Whether it is a word that is not part of a dotted name.
  bool is_bare(std::size_t at) const;
  /// Whether it is one of these space-separated keywords.
  bool word(std::size_t at, std::string_view keywords) const;
  bool is_name(std::size_t at) const { return is(at, Token::Kind::word) || is(at, Token::Kind::quoted_name); }
  /// A literal or a parameter.
  bool is_value(std::size_t at) const;

  /// Of a word or a quoted name.
  std::string name(std::size_t at) const { return name_value(scan_.tokens[at], scan_.dialect); }
  /// Of a word, a symbol or a variable.
  std::string_view text(std::size_t at) const { return scan_.tokens[at].text; }

  /// The position after this token, or after the parentheses that it opens.
  std::size_t next(std::size_t at) const {
    return (at < close_.size() && close_[at] != 0 ? close_[at] : at) + 1;
  }
  /// What the parenthesis at this position encloses.
  Range inside(std::size_t open) const { return {open + 1, close_[open]}; }
  /// The position after a run of these keywords.
  std::size_t skip(std::size_t at, std::string_view keywords) const;

  /// The first position outside parentheses that passes the test, or the range's end.
  template <typename Test>
  std::size_t find_if(Range range, Test test) const {
    for (std::size_t at = range.first; at < range.end; at = next(at))
      if (test(at)) return at;
    return range.end;
  }
  std::size_t find(Range range, std::string_view keywords) const;
  std::size_t find_symbol(Range range, std::string_view text) const;
  bool has(Range range, std::string_view keywords) const { return find(range, keywords) < range.end; }
  /// The pieces between the commas that are outside parentheses. None if the range is empty.
  std::vector<Range> split(Range range) const;

  /// Whether nothing stands between this token and the next.
  bool adjacent(std::size_t at) const;
  /// The name here, to look for in the catalog.
  std::string catalog_name(std::size_t at) const;
  /// Reads `name` or `schema.name`, and moves past it.
  std::optional<TableName> object_name(std::size_t& at, std::string_view schema) const;

  bool is_set_operator(std::size_t at) const;
  /// Whether a clause that may follow FROM starts here, or a set operator or another SELECT does.
  bool starts_clause(std::size_t at) const;
  bool starts_query(std::size_t at) const;
  /// Whether the parenthesis here opens a query.
  bool opens_query(std::size_t open) const;

 private:
  const Scan& scan_;
  std::vector<std::uint32_t> close_;  ///< For each opening parenthesis; zero for other tokens.
  bool readable_;
};

}  // namespace rowstash::sql
