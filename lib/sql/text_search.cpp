#include "sql/text_search.hpp"

#include <set>

namespace rowstash::sql {
namespace {

/// InnoDB indexes a row anew when any of these changes, and an older snapshot then no longer finds it.
std::vector<bool> columns_of_document(const Table& table) {
  std::vector<bool> columns(table.columns.size());
  for (const Index& index : table.indexes) {
    if (!index.full_text && !index.unique) continue;
    for (const std::size_t column : index.columns) columns[column] = true;
  }
  const auto is_generated = [&](std::size_t i) { return columns[i] && table.columns[i].generated; };
  for (std::size_t i = 0; i < columns.size(); ++i)
    if (is_generated(i)) return std::vector<bool>(columns.size(), true);
  return columns;
}

/// Whether each search is a condition in boolean mode, which a row meets or not whatever the other rows are.
bool only_filter(const Tree& tree, std::size_t searches) {
  std::set<std::size_t> places;
  for (const Expression* filter : filters(tree))
    if (filter->is_boolean_search()) places.insert(filter->tokens.first);
  const auto is_other = [&](const Expression& node) {
    return node.op == Expression::Op::call && node.name == "against" && node.text != nullptr;
  };
  return tree.resolved && places.size() == searches && std::ranges::none_of(tree.expressions, is_other);
}

}  // namespace

void add_text_searches(Footprint& footprint, std::size_t searches, bool order_is_set) {
  const bool has_scores = !order_is_set || !only_filter(*footprint.tree, searches);
  std::vector<TableUse> whole;
  for (TableUse& use : footprint.uses) {
    const Table& table = *use.table;
    if (!table.has_full_text()) continue;
    const std::vector<bool> columns = columns_of_document(table);
    for (std::size_t i = 0; i < columns.size(); ++i)
      if (columns[i]) use.read[i] = use.decisive[i] = true;
    if (!has_scores || std::ranges::count(footprint.scored, table.name) != 0) continue;
    footprint.scored.push_back(table.name);
    whole.push_back({.table = use.table, .read = columns, .decisive = columns});
  }
  std::ranges::move(whole, std::back_inserter(footprint.uses));
}

}  // namespace rowstash::sql
