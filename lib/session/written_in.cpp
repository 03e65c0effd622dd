#include "session/written_in.hpp"

#include <fmt/format.h>

#include <utility>

#include "sql/quote.hpp"
#include "sql/text.hpp"

namespace rowstash::session {
namespace {

bool token_is(const sql::Scan& scan, std::size_t at, std::string_view words) {
  return at < scan.tokens.size() && sql::among(scan.tokens[at].text, words);
}

/// Whether the last token of a column is no part of its expression.
bool is_alias(const sql::Scan& scan, std::size_t at) {
  using Kind = sql::Token::Kind;
  const Kind kind = scan.tokens[at].kind;
  const bool follows_value =
      scan.tokens[at - 1].kind == Kind::symbol
          ? token_is(scan, at - 1, ")")
          : !token_is(scan, at - 1, "and or xor not like div mod regexp rlike binary collate");
  return (kind == Kind::word || kind == Kind::quoted_name || kind == Kind::string) && follows_value &&
         !token_is(scan, at, "null end true false unknown");
}

}  // namespace

std::string_view text_between(const sql::Scan& scan, std::size_t first_token, std::size_t end_token) {
  const std::string_view last = scan.tokens[end_token - 1].text;
  return {scan.tokens[first_token].text.data(), last.data() + last.size()};
}

std::size_t end_of_statement(const sql::Scan& scan, std::size_t first_token) {
  while (first_token < scan.tokens.size() && !token_is(scan, first_token, ";")) ++first_token;
  return first_token;
}

bool is_one_statement(const sql::Scan& scan) {
  std::size_t at = end_of_statement(scan);
  while (token_is(scan, at, ";")) ++at;
  return at == scan.tokens.size();
}

std::vector<Replacement> replace_calls(const sql::Scan& scan, std::string_view function, std::uint64_t value,
                                       std::size_t end_token) {
  std::vector<Replacement> found;
  for (std::size_t at = 0; at < end_token; ++at) {
    // The call stays, for the column's type and MySQL's warning about FOUND_ROWS().
    if (token_is(scan, at, function) && token_is(scan, at + 1, "(") && token_is(scan, at + 2, ")") &&
        !token_is(scan, at - 1, "."))
      found.push_back({at, at + 3, fmt::format("IF(0, {}(), {})", scan.tokens[at].text, value)});
  }
  return found;
}

std::string with_replacements(const sql::Scan& scan, std::span<const Replacement> replacements) {
  std::string text;
  const char* copied = scan.text.data();
  const auto copy_to = [&](const char* end) { text.append(std::exchange(copied, end), end); };
  const auto end_of = [&](std::size_t at) {
    return scan.tokens[at].text.data() + scan.tokens[at].text.size();
  };

  // The server names a column after its text, so a changed one is given the name that it would have had.
  bool among_columns = false;
  std::size_t column = 0, depth = 0, replaced_until = 0;
  for (std::size_t at = 0; at <= scan.tokens.size(); ++at) {
    const bool ends_columns =
        at == scan.tokens.size() ||
        token_is(scan, at, "; from into where group having order limit union except intersect for");
    if (among_columns && depth == 0 && (ends_columns || token_is(scan, at, ","))) {
      if (replaced_until > column && (replaced_until == at || !is_alias(scan, at - 1))) {
        copy_to(end_of(at - 1));
        text += " AS " + sql::quote_name(text_between(scan, column, at));
      }
      among_columns = !ends_columns;
      column = at + 1;
    }
    if (token_is(scan, at, "select") && (at == 0 || token_is(scan, at - 1, "; for"))) {
      among_columns = true;
      column = at + 1;
    }
    depth += token_is(scan, at, "(") ? 1 : 0;
    depth -= token_is(scan, at, ")") ? 1 : 0;
    const auto one = std::ranges::find(replacements, at, &Replacement::first_token);
    if (one == replacements.end()) continue;
    copy_to(scan.tokens[at].text.data());
    text += one->text;
    replaced_until = one->end_token;
    copied = end_of(replaced_until - 1);
    at = replaced_until - 1;
  }
  copy_to(scan.text.data() + scan.text.size());
  return text;
}

}  // namespace rowstash::session
