#include "sql/statement.hpp"

#include "sql/text.hpp"

namespace rowstash::sql {
namespace {

unsigned edits_of(const Tokens& t, const Tree& tree) {
  using Verb = Tree::Verb;
  unsigned edits = tree.verb == Verb::update ? updates : tree.verb == Verb::remove ? deletes : inserts;
  if (tree.verb == Verb::replace) edits |= deletes;
  for (const Expression* clause : tree.root->other_clauses) {
    // FOR PORTION OF splits rows, by inserting what is left of them.
    if (t.word(clause->tokens.first, "for")) edits |= inserts;
    const auto is_upsert = [&](std::size_t at) { return t.word(at, "duplicate") && t.word(at + 1, "key"); };
    if (t.find_if(clause->tokens, is_upsert) < clause->tokens.end) edits |= updates;
  }
  return edits;
}

/// The aliases of the tables that are written, with an empty one for a column that is assigned without any.
std::set<std::string> written_aliases(const Tokens& t, const Tree& tree) {
  std::set<std::string> aliases;
  for (const std::string& target : tree.targets) aliases.insert(lower(target));
  for (const SetItem& item : tree.assignments) {
    const Range name = item.target->tokens;
    const bool qualified = item.target->op == Expression::Op::column && name.size() >= 3;
    aliases.insert(qualified ? lower(t.name(name.end - 3)) : "");
  }
  return aliases;
}

/// For an UPDATE of this table alone.
bool spares_referenced_columns(const Tree& tree, const Table& table, const Catalog& catalog) {
  if (table.has_triggers || !catalog.cascades_in_doubt().empty()) return false;
  std::set<std::size_t> assigned;
  for (const SetItem& item : tree.assignments) {
    const auto column =
        item.target->op == Expression::Op::column ? table.position_of(item.target->name) : std::nullopt;
    if (!column) return false;
    assigned.insert(*column);
  }
  const auto may_change = [&](std::size_t i) {
    return assigned.contains(i) || table.columns[i].generated || table.columns[i].on_update;
  };
  return !assigned.empty() && std::ranges::none_of(table.references, [&](const Reference& key) {
    return key.on_update != ForeignKey::Action::none &&
           (key.columns.empty() || std::ranges::any_of(key.columns, may_change));
  });
}

}  // namespace

void read_dml(QueryWalker& query, const Tree& tree) {
  Findings& findings = query.findings();
  const QueryBlock& block = *tree.root;
  findings.add(locks_rows);
  if (block.incomplete || block.from.empty()) findings.run_unseen();
  const std::set<std::string> targets = written_aliases(query.tokens(), tree);
  std::set<std::string> unmatched = targets;
  for (const FromItem* item : block.from) {
    if (item->alias.empty()) findings.run_unseen();
    unmatched.erase(lower(item->alias));
  }
  // All are written if a name is not plainly one item's.
  const bool all = targets.empty() || !unmatched.empty();
  unsigned edits = edits_of(query.tokens(), tree);
  if (tree.verb == Tree::Verb::update && block.from.size() == 1 && block.other_clauses.empty() &&
      findings.catalog() != nullptr) {
    const Table* table = findings.catalog()->table(block.from[0]->name.schema, block.from[0]->name.name);
    if (table != nullptr && !table->system_versioned &&
        spares_referenced_columns(tree, *table, *findings.catalog()))
      edits |= keeps_keys;
  }
  for (const FromItem* item : block.from)
    if (!item->name.name.empty() && (all || targets.contains(lower(item->alias))))
      findings.write(item->name, edits);
}

void read_load(QueryWalker& query, Range statement) {
  const Tokens& t = query.tokens();
  query.findings().add(locks_rows);
  const std::size_t table = t.find(statement, "table");
  std::size_t end = table + 1;
  const std::optional<TableName> name = table < statement.end ? query.object_name(end) : std::nullopt;
  if (!name) return query.findings().run_unseen();
  query.read(*name);
  query.findings().write(*name, t.has({statement.first, table}, "replace") ? inserts | deletes : inserts);
  const auto assigns = [&](std::size_t at) { return t.word(at, "set") && !t.word(at - 1, "character char"); };
  query.walk({t.find_if({end, statement.end}, assigns), statement.end});
}

}  // namespace rowstash::sql
