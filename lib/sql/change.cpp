#include "sql/change.hpp"

#include "sql/text.hpp"

namespace rowstash::sql {
namespace {

/// Writes the table named here, and gives the position after the name and its partitions.
std::size_t write_named(QueryWalker& query, std::size_t at, unsigned edits) {
  const Tokens& t = query.tokens();
  const std::optional<TableName> name = query.object_name(at);
  if (!name) {
    query.findings().run_unseen();
    return at;
  }
  query.read(*name);
  query.findings().write(*name, edits);
  return at + (t.word(at, "partition") ? 1 : 0);
}

void read_insert(QueryWalker& query, Range statement) {
  const Tokens& t = query.tokens();
  const auto is_upsert = [&](std::size_t at) { return t.word(at, "duplicate") && t.word(at + 1, "key"); };
  unsigned edits = inserts;
  if (t.word(statement.first, "replace")) edits |= deletes;
  if (t.find_if(statement, is_upsert) < statement.end) edits |= updates;
  const std::size_t name = t.skip(statement.first + 1, "low_priority delayed high_priority ignore into");
  query.walk({write_named(query, name, edits), statement.end});
}

void read_load(QueryWalker& query, Range statement) {
  const Tokens& t = query.tokens();
  const std::size_t table = t.find(statement, "table");
  if (table == statement.end) return query.findings().run_unseen();
  const std::size_t end =
      write_named(query, table + 1, t.has({statement.first, table}, "replace") ? inserts | deletes : inserts);
  const auto assigns = [&](std::size_t at) { return t.word(at, "set") && !t.word(at - 1, "character char"); };
  query.walk({t.find_if({end, statement.end}, assigns), statement.end});
}

/// Writes the sources that go by these names, or all of them if a name is not plainly one source's.
void write_sources(QueryWalker& query, const Block& block, const std::set<std::string>& targets,
                   unsigned edits) {
  if (block.incomplete || block.sources.empty()) query.findings().run_unseen();
  std::set<std::string> unmatched = targets;
  for (const Source& source : block.sources) {
    if (source.alias.empty()) query.findings().run_unseen();
    unmatched.erase(lower(source.alias));
  }
  const bool all = targets.empty() || !unmatched.empty();
  for (const Source& source : block.sources)
    if (!source.name.name.empty() && (all || targets.contains(lower(source.alias))))
      query.findings().write(source.name, edits);
}

/// The table before each column that a SET clause assigns; an empty name for a column that has none.
std::set<std::string> assigned_tables(const Tokens& t, Range assignments) {
  std::set<std::string> tables;
  assignments.end = t.find(assignments, "where order limit returning");
  for (std::size_t at = assignments.first; at < assignments.end;
       at = t.find_symbol({at, assignments.end}, ",") + 1) {
    const std::size_t table = t.symbol(at + 1, ".") && t.symbol(at + 3, ".") ? at + 2 : at;
    tables.insert(t.is_name(table) && t.symbol(table + 1, ".") ? lower(t.name(table)) : "");
  }
  return tables;
}

/// FOR PORTION OF splits rows, by inserting what is left of them.
unsigned with_portions(const Tokens& t, std::size_t after_tables, unsigned edits) {
  return t.word(after_tables, "for") ? edits | inserts : edits;
}

void read_update(QueryWalker& query, Range statement) {
  const Tokens& t = query.tokens();
  Block block;
  const std::size_t end =
      query.from_clause({t.skip(statement.first + 1, "low_priority ignore"), statement.end}, block);
  const Range rest{end, statement.end};
  const auto targets = block.sources.size() > 1 ? assigned_tables(t, {t.find(rest, "set") + 1, rest.end})
                                                : std::set<std::string>();
  write_sources(query, block, targets, with_portions(t, end, updates));
  query.walk(rest);
}

void read_delete(QueryWalker& query, Range statement) {
  const Tokens& t = query.tokens();
  const std::size_t from = t.find(statement, "from");
  if (from == statement.end) return query.findings().run_unseen();
  // The targets come before FROM, or between FROM and USING; or else there is only one table.
  Range list{t.skip(statement.first + 1, "low_priority quick ignore"), from};
  Range tables{from + 1, statement.end};
  if (const std::size_t word = t.find(tables, "using"); list.empty() && word < tables.end) {
    list = {tables.first, word};
    tables.first = word + 1;
  }
  std::set<std::string> targets;
  for (std::size_t at = list.first; at < list.end; ++at)
    if (t.is_name(at) && (!t.symbol(at + 1, ".") || t.symbol(at + 2, "*"))) targets.insert(lower(t.name(at)));
  Block block;
  const std::size_t end = query.from_clause(tables, block);
  write_sources(query, block, targets, with_portions(t, end, deletes));
  query.walk({end, statement.end});
}

}  // namespace

void read_change(QueryWalker& query, Range statement) {
  const Tokens& t = query.tokens();
  query.findings().add(locks_rows);
  if (t.word(statement.first, "update")) return read_update(query, statement);
  if (t.word(statement.first, "delete")) return read_delete(query, statement);
  if (t.word(statement.first, "load")) return read_load(query, statement);
  read_insert(query, statement);
}

}  // namespace rowstash::sql
