#include "sql/tokens.hpp"

#include "sql/shape.hpp"
#include "sql/text.hpp"

namespace rowstash::sql {

Tokens::Tokens(const Scan& scan) : scan_(scan), close_(scan.tokens.size()), readable_(scan.readable) {
  std::vector<std::size_t> open;
  for (std::size_t at = 0; at < close_.size() && readable_; ++at) {
    const Token& token = scan.tokens[at];
    if (is_symbol(token, '(')) {
      open.push_back(at);
    } else if (is_symbol(token, ')')) {
      readable_ = !open.empty();
      if (!readable_) break;
      close_[open.back()] = static_cast<std::uint32_t>(at);
      open.pop_back();
    } else if (is_symbol(token, ';')) {
      readable_ = open.empty();
    }
  }
  readable_ = readable_ && open.empty();
}

bool Tokens::is_bare(std::size_t at) const {
  if (!is(at, Token::Kind::word) || (at > 0 && symbol(at - 1, "."))) return false;
  return !(symbol(at + 1, ".") && is(at + 2, Token::Kind::word) && adjacent(at) && adjacent(at + 1));
}

bool Tokens::word(std::size_t at, std::string_view keywords) const {
  return is(at, Token::Kind::word) && among(text(at), keywords) && is_bare(at);
}

bool Tokens::is_value(std::size_t at) const {
  return is(at, Token::Kind::number) || is(at, Token::Kind::string) || is(at, Token::Kind::parameter);
}

std::size_t Tokens::skip(std::size_t at, std::string_view keywords) const {
  while (word(at, keywords)) ++at;
  return at;
}

std::size_t Tokens::find(Range range, std::string_view keywords) const {
  return find_if(range, [&](std::size_t at) { return word(at, keywords); });
}

std::size_t Tokens::find_symbol(Range range, std::string_view text) const {
  return find_if(range, [&](std::size_t at) { return symbol(at, text); });
}

std::vector<Range> Tokens::split(Range range) const {
  std::vector<Range> pieces;
  for (; !range.empty(); range.first = pieces.back().end + 1)
    pieces.push_back({range.first, find_symbol(range, ",")});
  return pieces;
}

bool Tokens::adjacent(std::size_t at) const {
  return at + 1 < scan_.tokens.size() && sql::adjacent(scan_.tokens[at], scan_.tokens[at + 1]);
}

std::string Tokens::catalog_name(std::size_t at) const {
  std::string found = name(at);
  // Bytes in another character set could spell some other name in UTF-8. No name in the catalog has a NUL.
  if (dialect().encoding != Encoding::utf8 && !is_ascii(found)) found.push_back('\0');
  return found;
}

std::optional<TableName> Tokens::object_name(std::size_t& at, std::string_view schema) const {
  if (!is_name(at)) return std::nullopt;
  if (!symbol(at + 1, ".")) return TableName{std::string(schema), catalog_name(at++)};
  if (!is_name(at + 2)) return std::nullopt;
  at += 3;
  return TableName{catalog_name(at - 3), catalog_name(at - 1)};
}

bool Tokens::is_set_operator(std::size_t at) const {
  return (word(at, "union except intersect") || (dialect().oracle && word(at, "minus"))) &&
         (word(at + 1, "all distinct select values table with") || symbol(at + 1, "("));
}

// A word that either server allows as a name counts only where a name could not stand.
bool Tokens::starts_clause(std::size_t at) const {
  if (!is_bare(at)) return false;
  return word(at, "where having order limit fetch lock into procedure select set") || is_set_operator(at) ||
         (word(at, "group") && word(at + 1, "by")) || (word(at, "with") && word(at + 1, "rollup cube")) ||
         (word(at, "for") && word(at + 1, "update share portion")) ||
         (word(at, "on") && word(at + 1, "duplicate") && word(at + 2, "key")) ||
         (word(at, "window") && is_name(at + 1) && word(at + 2, "as")) ||
         (word(at, "offset") && is_value(at + 1)) ||
         (word(at, "returning") && dialect().server.flavor == Flavor::mariadb);
}

bool Tokens::starts_query(std::size_t at) const {
  if (!word(at, "with")) return word(at, "select table");
  return word(at + 1, "recursive") || (is_name(at + 1) && (word(at + 2, "as") || symbol(at + 2, "(")));
}

bool Tokens::opens_query(std::size_t open) const {
  // "((SELECT 1) UNION ...)" does, and "((SELECT 1) a JOIN ...)" does not.
  for (; symbol(open + 1, "("); ++open) {
    const std::size_t after = next(open + 1);
    if (!symbol(after, ")") && !starts_clause(after)) return false;
  }
  return word(open + 1, "select with values table");
}

}  // namespace rowstash::sql
