// SET statements.
#include "sql/ddl.hpp"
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

/// Whether a global variable is known to change no reply, other than through the session variable that a new
/// connection copies from it.
bool is_harmless_globally(std::string_view name) {
  constexpr std::string_view whole =
      "autocommit sql_mode time_zone init_connect read_only super_read_only event_scheduler long_query_time "
      "max_connections max_user_connections max_connect_errors max_prepared_stmt_count wait_timeout "
      "interactive_timeout connect_timeout lock_wait_timeout expire_logs_days sync_binlog max_binlog_size "
      "key_buffer_size table_open_cache table_definition_cache thread_cache_size tx_isolation "
      "transaction_isolation local_infile innodb_lock_wait_timeout innodb_print_all_deadlocks userstat";
  constexpr std::string_view starts[] = {"general_log",   "slow_",          "log_",         "binlog_",
                                         "net_",          "rpl_",           "slave_",       "replica_",
                                         "innodb_buffer", "innodb_flush",   "innodb_io_",   "innodb_log_",
                                         "innodb_redo_",  "innodb_monitor", "innodb_max_d", "query_cache_"};
  const std::string word = lower(name);
  return among(word, whole) || std::any_of(std::begin(starts), std::end(starts),
                                           [&](std::string_view start) { return word.starts_with(start); });
}

void assign(Findings& findings, const Variable& variable, bool global) {
  if (global) {
    if (is_harmless_globally(variable.name)) return;
    // Some of them shape results, and are in no connection's key.
    findings.write_everything();
    findings.result.writes.unlogged = true;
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
    if (has_name && !with_signs && item.scope.empty() && query.locals().contains(target.name) &&
        target.tokens.size() == 1)
      continue;
    // Commas part the roles and the accounts of SET DEFAULT ROLE, which is never one of several assignments.
    if (t.word(at, "default") && t.word(at + 1, "role"))
      return read_accounts(query, {t.find(assignments, "for to") + 1, assignments.end});
    if (t.word(at, "password"))
      read_accounts(query, t.word(at + 1, "for") ? Range{at + 2, at + 3} : Range{});
    else if (!of_row && (!with_signs || t.text(at).starts_with("@@")))
      assign(findings, {item.scope, has_name ? lower(target.name) : "", with_signs},
             item.target->tokens.end < item.tokens.end && among(item.scope, global_scopes));
  }
}

}  // namespace rowstash::sql
