// Which users and roles a statement changes.
#include "sql/statement.hpp"

namespace rowstash::sql {

void read_accounts(QueryWalker& query, Range list) {
  const Tokens& t = query.tokens();
  Findings& findings = query.findings();
  if (list.empty()) return findings.change_privileges();
  // What follows these holds only roles that are given, which do not change by it.
  list.end = t.find(list, "default as");
  const auto precedes_account = [&](std::size_t at) { return t.symbol(at, ",") || t.word(at, "to"); };
  for (std::size_t at = list.first; at < list.end; at = t.find_if({at, list.end}, precedes_account) + 1) {
    if (t.is(at, Token::Kind::string))
      findings.change_account(string_value({Token::Kind::string, t.text(at)}, t.dialect()));
    else if (t.is_name(at) && !t.word(at, "current_user current_role") && !t.symbol(at + 1, "("))
      findings.change_account(t.name(at));
    else
      findings.change_privileges();
  }
}

bool read_account_change(QueryWalker& query, Range statement) {
  const Tokens& t = query.tokens();
  std::size_t first = 0;
  if (t.word(statement.first, "grant revoke")) {
    first = t.find(statement, t.word(statement.first, "grant") ? "to" : "from") + 1;
  } else {
    const std::size_t object = t.skip(statement.first + 1, "or replace");
    if (!t.word(statement.first, "create alter drop rename") || !t.word(object, "user role")) return false;
    first = t.skip(object + 1, "if not exists");
  }
  read_accounts(query, {first, statement.end});
  return true;
}

}  // namespace rowstash::sql
