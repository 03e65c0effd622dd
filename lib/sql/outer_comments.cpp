#include "sql/lexer.hpp"
#include "sql/shape.hpp"

namespace rowstash::sql {
namespace {

std::string_view without_outer_space(std::string_view text) {
  const auto is_blank = [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; };
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

/// For the text between a comment's marks.
bool means_nothing(std::string_view inside) {
  if (inside.starts_with('!') || inside.starts_with("M!") || inside.starts_with('+')) return false;
  if (inside.find('\0') != std::string_view::npos) return false;
  Hints hints;
  read_hints(inside, hints);
  return !hints.skip && !hints.strict && hints.ttl.empty() && hints.max_stale.empty();
}

}  // namespace

Uncommented without_outer_comments(std::string_view text) {
  Uncommented cut{text};
  std::string_view rest = without_outer_space(text);
  while (rest.starts_with("/*")) {
    const std::size_t star = rest.find('*', 2);
    if (star == std::string_view::npos || rest.substr(star, 2) != "*/") break;
    if (!means_nothing(rest.substr(2, star - 2))) break;
    cut.text = rest = without_outer_space(rest.substr(star + 2));
  }
  if (rest.size() < 4 || !rest.ends_with("*/")) return cut;
  rest.remove_suffix(2);
  const std::size_t star = rest.rfind('*');
  if (star == std::string_view::npos || star == 0 || rest[star - 1] != '/') return cut;
  if (!means_nothing(rest.substr(star + 1))) return cut;
  return {without_outer_space(rest.substr(0, star - 1)), true};
}

bool may_be_followed_by_comment(const Scan& scan) {
  if (!scan.readable || scan.tokens.empty()) return false;
  const Token& last = scan.tokens.back();
  const bool ends_text = last.text.data() + last.text.size() == scan.trimmed.data() + scan.trimmed.size();
  return ends_text && (last.kind != Token::Kind::symbol || is_symbol(last, ')')) &&
         ends_past_columns(scan.tokens);
}

}  // namespace rowstash::sql
