#include "sql/covering.hpp"

#include <set>

#include "sql/tree.hpp"

namespace rowstash::sql {
namespace {

/// Whether WHERE gives each column of a unique key a value, so that there is no index to choose.
bool is_found_by_unique_key(const FromItem& item) {
  std::set<std::size_t> given;
  for (const Expression* term : conjuncts(item.block->where)) {
    if (term->op != Expression::Op::equal || term->operands[1]->op != Expression::Op::literal) continue;
    const Expression& column = *term->operands[0];
    if (column.op == Expression::Op::column && column.from == &item) given.insert(column.index);
  }
  return std::ranges::any_of(item.table->indexes, [&](const Index& index) {
    return index.unique && !index.partial &&
           std::ranges::all_of(index.columns, [&](std::size_t column) { return given.contains(column); });
  });
}

bool may_be_covered(const Tree& tree, const FromItem& item) {
  if (!item.table || item.in_doubt) return true;
  const Table& table = *item.table;
  // Each index of InnoDB has the primary key in it.
  std::set<std::size_t> used;
  for (const Expression& node : tree.expressions)
    if (node.op == Expression::Op::column && node.from == &item &&
        std::ranges::count(table.primary_key, node.index) == 0)
      used.insert(node.index);
  const auto covers = [&](const Index& index) {
    return std::ranges::all_of(
        used, [&](std::size_t column) { return std::ranges::count(index.columns, column) != 0; });
  };
  return std::ranges::any_of(table.indexes, covers) && !is_found_by_unique_key(item);
}

}  // namespace

bool may_use_covering_index(const Analysis& analysis) {
  if (analysis.tables.empty() && !analysis.reads_unlisted) return false;
  const Tree* const tree = analysis.tree.get();
  // A write to one table reads whole rows. So does an insert of several rows, which has no tree.
  if (analysis.kind == Kind::change && analysis.named.size() == 1 &&
      (tree == nullptr || tree->from_items.size() == 1))
    return false;
  return tree == nullptr || !tree->resolved || tree->lost_tables ||
         std::ranges::any_of(tree->from_items,
                             [&](const FromItem& item) { return may_be_covered(*tree, item); });
}

}  // namespace rowstash::sql
