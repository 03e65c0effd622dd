// SET statements.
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

void assign(Findings& findings, const Variable& variable, bool global) {
  if (global) {
    // Some of them shape results, and are in no connection's key.
    findings.write_everything();
    if (among(variable.name, "mandatory_roles activate_all_roles_on_login partial_revokes"))
      findings.change_privileges();
    return;
  }
  findings.add(changes_settings);
  if (!variable.name.empty()) findings.set_variable(lower(variable.name));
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
  for (const SetItem& item : query.assignments(assignments).assignments) {
    const Expression& target = *item.target;
    const std::size_t at = item.tokens.first;
    const bool has_name = target.op == Expression::Op::variable || target.op == Expression::Op::column;
    const bool with_signs = t.is(at, Token::Kind::variable);
    const bool of_row =
        query.code() != nullptr && target.op == Expression::Op::column && same_word(t.name(at), "new");
    if (t.word(at, "password") || (t.word(at, "default") && t.word(at + 1, "role")))
      findings.change_privileges();
    else if (!of_row && (!with_signs || t.text(at).starts_with("@@")))
      assign(findings, {item.scope, has_name ? lower(target.name) : "", with_signs},
             item.target->tokens.end < item.tokens.end && among(item.scope, global_scopes));
  }
}

}  // namespace rowstash::sql
