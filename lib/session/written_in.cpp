#include "session/written_in.hpp"

#include <fmt/format.h>

#include "sql/quote.hpp"
#include "sql/text.hpp"

namespace rowstash::session {
namespace {

/// A text's tokens up to its last semicolons.
class StatementTokens {
 public:
  explicit StatementTokens(const sql::Scan& scan) : all(scan.tokens) {
    while (!all.empty() && all.back().text == ";") all = all.first(all.size() - 1);
  }
  bool is(std::size_t at, std::string_view word) const {
    return at < all.size() && sql::same_word(all[at].text, word);
  }
  bool calls(std::size_t at, std::string_view function) const {
    return is(at, function) && is(at + 1, "(") && is(at + 2, ")") && !is(at - 1, ".");
  }
  const char* end_of(std::size_t at) const { return all[at].text.data() + all[at].text.size(); }

  std::span<const sql::Token> all;
};

}  // namespace

bool calls_alone(const sql::Scan& scan, std::string_view function) {
  const StatementTokens tokens(scan);
  bool calls = false;
  for (std::size_t at = 0; at < tokens.all.size(); ++at) {
    if (tokens.is(at, ";")) return false;
    calls = calls || tokens.calls(at, function);
  }
  return calls;
}

std::string with_values(const sql::Scan& scan, std::span<const KnownCall> calls) {
  const StatementTokens tokens(scan);
  std::string text;
  const char* copied = scan.text.data();
  const auto copy_to = [&](const char* end) { text.append(std::exchange(copied, end), end); };

  // The server names a column after its text, so a changed one is given the name that it would have had.
  bool among_columns = tokens.is(0, "select"), column_changed = false;
  std::size_t column = 1, depth = 0;
  for (std::size_t at = 1; at <= tokens.all.size(); ++at) {
    const bool ends_columns =
        at == tokens.all.size() ||
        sql::among(tokens.all[at].text,
                   "from into where group having order limit union except intersect for");
    if (among_columns && depth == 0 && (ends_columns || tokens.is(at, ","))) {
      const sql::Token::Kind last = tokens.all[at - 1].kind;
      if (column_changed && (last == sql::Token::Kind::symbol || last == sql::Token::Kind::number ||
                             last == sql::Token::Kind::parameter)) {
        copy_to(tokens.end_of(at - 1));
        text +=
            " AS " + sql::quote_name(std::string_view(tokens.all[column].text.data(), tokens.end_of(at - 1)));
      }
      among_columns = !ends_columns;
      column = at + 1;
      column_changed = false;
    }
    depth += tokens.is(at, "(") ? 1 : 0;
    depth -= tokens.is(at, ")") ? 1 : 0;
    const auto call =
        std::ranges::find_if(calls, [&](const KnownCall& one) { return tokens.calls(at, one.function); });
    if (call == calls.end()) continue;
    copy_to(tokens.all[at].text.data());
    // The call stays, for the column's type and MySQL's warning about FOUND_ROWS().
    text += fmt::format("IF(0, {}(), {})", tokens.all[at].text, call->value);
    copied = tokens.end_of(at + 2);
    column_changed = true;
  }
  copy_to(scan.text.data() + scan.text.size());
  return text;
}

}  // namespace rowstash::session
