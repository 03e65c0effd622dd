#include "sql/stored_body.hpp"

#include "sql/shape.hpp"

namespace rowstash::sql {

bool may_be_garbled(std::string_view listed, Flavor flavor) {
  return listed.find_first_of(flavor == Flavor::mysql ? "'\"`" : "\\`") != std::string_view::npos;
}

// The two texts agree up to the body's first quote. A match too
// early in the statement only makes the body unreadable.
std::string body_within(std::string_view create_statement, std::string_view listed, ServerVersion server,
                        std::string_view sql_mode) {
  const std::string_view start = listed.substr(0, listed.find_first_of("'\"`"));
  Scan scan;
  sql::scan(create_statement, Dialect::of(server, sql_mode, "utf8mb4"), scan);
  std::ptrdiff_t depth = 0;
  for (const Token& token : scan.tokens) {
    depth += is_symbol(token, '(') ? 1 : is_symbol(token, ')') ? -1 : 0;
    if (depth != 0 || token.kind == Token::Kind::symbol) continue;
    const std::string_view rest = create_statement.substr(token.text.data() - create_statement.data());
    // A body that starts with a quote starts with a label.
    const bool labels = &token != &scan.tokens.back() && is_symbol(*(&token + 1), ':');
    if (start.empty() ? labels : rest.starts_with(start)) return std::string(rest);
  }
  return {};
}

}  // namespace rowstash::sql
