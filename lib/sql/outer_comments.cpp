#include "sql/lexer.hpp"
#include "sql/shape.hpp"
#include "sql/text.hpp"

namespace rowstash::sql {
namespace {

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
  std::string_view rest = trim(text);
  while (rest.starts_with("/*")) {
    const std::size_t star = rest.find('*', 2);
    if (star == std::string_view::npos || rest.substr(star, 2) != "*/") break;
    if (!means_nothing(rest.substr(2, star - 2))) break;
    cut.text = rest = trim(rest.substr(star + 2));
  }
  if (rest.size() < 4 || !rest.ends_with("*/")) return cut;
  rest.remove_suffix(2);
  const std::size_t star = rest.rfind('*');
  if (star == std::string_view::npos || star == 0 || rest[star - 1] != '/') return cut;
  if (!means_nothing(rest.substr(star + 1))) return cut;
  return {trim(rest.substr(0, star - 1)), true};
}

bool may_be_followed_by_comment(const Scan& scan) {
  if (!scan.readable || scan.tokens.empty()) return false;
  const Token& last = scan.tokens.back();
  const bool ends_text = last.text.data() + last.text.size() == scan.trimmed.data() + scan.trimmed.size();
  return ends_text && (last.kind != Token::Kind::symbol || is_symbol(last, ')')) &&
         ends_past_columns(scan.tokens);
}

}  // namespace rowstash::sql
