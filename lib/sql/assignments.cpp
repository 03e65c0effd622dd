// SET statements.
#include <utility>

#include "sql/statement.hpp"
#include "sql/text.hpp"

namespace rowstash::sql {
namespace {

constexpr std::string_view global_scopes = "global persist persist_only";
constexpr std::string_view scopes = "global persist persist_only session local";

struct Variable {
  std::string scope, name;
  bool with_signs = false;  ///< Written with @@.
};

Variable variable_at(const Tokens& t, std::size_t at) {
  Variable variable;
  variable.with_signs = t.is(at, Token::Kind::variable);
  if (variable.with_signs && t.text(at) == "@@") ++at;
  if (t.is(at, Token::Kind::variable))
    variable.name = t.text(at).substr(std::min<std::size_t>(2, t.text(at).size()));
  else if (t.is_name(at))
    variable.name = t.name(at);
  if (t.symbol(at + 1, ".") && t.is_name(at + 2))
    variable.scope = std::exchange(variable.name, t.name(at + 2));
  return variable;
}

void assign(Findings& findings, const Variable& variable, bool global, bool by_name) {
  if (global) {
    // Some of them shape results, and are in no connection's key.
    findings.write_everything();
    if (among(variable.name, "mandatory_roles activate_all_roles_on_login partial_revokes"))
      findings.change_privileges();
    return;
  }
  findings.add(changes_settings);
  if (by_name) findings.set_variable(lower(variable.name));
  if (same_word(variable.name, "autocommit")) findings.add(ends_transaction);
  if (same_word(variable.name, "sql_log_bin")) findings.add(names_log_bin);
  if (among(variable.name, "tx_isolation transaction_isolation tx_read_only transaction_read_only"))
    findings.add(variable.with_signs && variable.scope.empty() ? sets_next_transaction : changes_isolation);
}

}  // namespace

void read_assignments(QueryWalker& query, Range assignments) {
  const Tokens& t = query.tokens();
  Findings& findings = query.findings();
  if (const std::size_t word = t.skip(assignments.first, scopes); t.word(word, "transaction")) {
    if (word == assignments.first) return findings.add(sets_next_transaction);
    if (!t.word(word - 1, global_scopes)) findings.add(changes_settings | changes_isolation);
    return;
  }
  bool global = false;  // A scope's word holds for the assignments after it too.
  for (std::size_t at = assignments.first; at < assignments.end;) {
    const std::size_t end = t.find_symbol({at, assignments.end}, ",");
    if (t.word(at, scopes) && t.is_name(at + 1)) global = t.word(at++, global_scopes);
    const std::size_t sign =
        t.find_if({at, end}, [&](std::size_t i) { return t.symbol(i, "=") || t.symbol(i, ":="); });
    query.walk({sign, end});
    if (t.word(at, "password") || (t.word(at, "default") && t.word(at + 1, "role"))) {
      findings.change_privileges();
    } else if (!t.is(at, Token::Kind::variable) || t.text(at).starts_with("@@")) {
      const Variable variable = variable_at(t, at);
      const bool of_row = query.code() != nullptr && !variable.with_signs && same_word(variable.scope, "new");
      if (!of_row)
        assign(findings, variable,
               variable.with_signs ? among(variable.scope, global_scopes) : global && sign < end, sign < end);
    }
    at = end + 1;
  }
}

}  // namespace rowstash::sql
