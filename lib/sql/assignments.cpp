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
    findings.result.sets_globals = findings.opens = true;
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

void read_transaction(const Tokens& t, Range statement, std::size_t word, Findings& findings) {
  if (word == statement.first) return findings.add(sets_next_transaction);
  if (t.word(word - 1, global_scopes)) {
    findings.result.sets_globals = findings.opens = true;
    return;
  }
  findings.add(changes_settings | changes_isolation);
  if (t.has(statement, "isolation")) findings.set_variable("transaction_isolation");
  if (t.has(statement, "only write")) findings.set_variable("transaction_read_only");
}

/// An item whose target is neither a user variable, nor stored code's own, nor about an account.
void read_setting(const Tokens& t, const SetItem& item, Findings& findings) {
  const Expression& target = *item.target;
  const std::size_t at = item.tokens.first;
  const bool has_value = target.tokens.end < item.tokens.end;
  const bool has_name = target.op == Expression::Op::variable || target.op == Expression::Op::column;
  assign(findings, {item.scope, has_name ? lower(target.name) : "", t.is(at, Token::Kind::variable)},
         has_value && among(item.scope, global_scopes));
  if (!has_value &&
      (t.word(at, "names charset") || (t.word(at, "character char") && t.word(at + 1, "set")))) {
    for (const char* name : {"character_set_client", "character_set_results", "collation_connection"})
      findings.set_variable(name);
    return;
  }
  // A name with a dot is a key cache's or a component's. Setting gtid_next makes the session own that GTID.
  const bool is_plain = has_value && target.op == Expression::Op::variable && !target.name.empty() &&
                        (item.scope.empty() || among(item.scope, scopes)) && target.name != "gtid_next";
  if (!is_plain) findings.add_use(leaves_unknown);
}

}  // namespace

void read_assignments(QueryWalker& query, Range assignments) {
  const Tokens& t = query.tokens();
  Findings& findings = query.findings();
  if (const std::size_t word = t.skip(assignments.first, scopes); t.word(word, "transaction"))
    return read_transaction(t, assignments, word, findings);
  for (const SetItem& item : query.assignments(assignments).assignments) {
    const Expression& target = *item.target;
    const std::size_t at = item.tokens.first;
    const bool has_name = target.op == Expression::Op::variable || target.op == Expression::Op::column;
    const bool of_row =
        query.code() != nullptr && target.op == Expression::Op::column && same_word(t.name(at), "new");
    if (of_row ||
        (has_name && t.is_name(at) && item.scope.empty() && query.locals().contains(lower(t.name(at)))))
      continue;
    if (t.word(at, "default") && t.word(at + 1, "role")) {
      // In MySQL's form commas part the roles and the accounts, and it is never one of several assignments.
      const bool is_whole = t.has(assignments, "to");
      const Range words = is_whole ? assignments : item.tokens;
      read_accounts(query, {t.find(words, "for to") + 1, words.end});
      if (is_whole) return;
    } else if (t.word(at, "password")) {
      read_accounts(query, t.word(at + 1, "for") ? Range{at + 2, at + 3} : Range{});
    } else if (t.is(at, Token::Kind::variable) && !t.text(at).starts_with("@@")) {
      query.may_assign(target.tokens);
    } else {
      read_setting(t, item, findings);
    }
  }
}

}  // namespace rowstash::sql
