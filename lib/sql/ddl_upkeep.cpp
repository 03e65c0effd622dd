// What the statements that administer tables or the server change.
#include "sql/statement.hpp"

namespace rowstash::sql {
namespace {

void reorganize_listed(QueryWalker& query, std::size_t first) {
  const std::vector<TableName> names = object_names(query, first);
  for (const TableName& name : names) query.findings().reorganize(name);
  if (names.empty()) query.findings().write_everything();
}

void read_flush(QueryWalker& query, Range statement) {
  const Tokens& t = query.tokens();
  Findings& findings = query.findings();
  if (t.has(statement, "privileges")) findings.change_privileges();
  if (t.has(statement, "lock export")) findings.add(locks_tables);
  // It is how the server is told that a table's files were replaced. Locking them for a backup is not that.
  const std::size_t word = t.find(statement, "table tables");
  if (word == statement.end) return;
  if (t.has(statement, "lock export"))
    findings.result.reads_unlisted = true;
  else
    reorganize_listed(query, word + 1);
}

}  // namespace

bool read_upkeep(QueryWalker& query, Range statement) {
  const Tokens& t = query.tokens();
  Findings& findings = query.findings();
  const auto is = [&](std::string_view verbs) { return t.word(statement.first, verbs); };
  bool unlogged = t.word(statement.first + 1, "local no_write_to_binlog");
  if (is("truncate")) {
    std::size_t at = t.skip(statement.first + 1, "table");
    unlogged = false;
    if (const std::optional<TableName> name = query.object_name(at))
      findings.truncate(*name);
    else
      findings.write_everything();
  } else if (is("analyze optimize repair check")) {
    reorganize_listed(query, t.find(statement, "table tables view") + 1);
  } else if (is("binlog")) {
    findings.write_everything();
    findings.result.reads_unlisted = true;
    findings.add_use(leaves_unknown);
  } else if (is("install uninstall import")) {
    findings.change_definitions();
    unlogged = true;
  } else if (is("flush")) {
    read_flush(query, statement);
    // The server does not log a statement that also flushes a log.
    unlogged = unlogged || t.has(statement, "logs");
  } else if (is("reset start stop change purge cache load backup clone shutdown restart")) {
    findings.add_use(is("backup") ? opens_handle : leaves_unknown);
  } else {
    return false;
  }
  findings.add(ends_transaction);
  if (unlogged && findings.writes_anything()) findings.result.writes.unlogged = true;
  return true;
}

}  // namespace rowstash::sql
