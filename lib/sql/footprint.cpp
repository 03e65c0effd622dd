#include "sql/footprint.hpp"

#include "sql/conditions.hpp"

namespace rowstash::sql {
namespace {

/// A tree with more uses of tables depends on the whole of each.
constexpr std::size_t most_uses = 256;

}  // namespace

Footprint footprint_of(const std::shared_ptr<const Tree>& tree, const Catalog& catalog,
                       std::span<const TableName> tables, std::span<const TableName> read_whole) {
  Footprint footprint{tree};
  if (tree->resolved && tree->from_items.size() <= most_uses) {
    for (const Filtered& use : filtered_tables(*tree)) {
      const std::vector<bool> all(use.item->table->columns.size(), true);
      footprint.uses.push_back(
          {use.item->table, all, use.conditions, pins_of(use.conditions, *use.item->table), {}, {}, all});
    }
  }
  for (const TableName& name : tables) {
    const auto is_use = [&](const TableUse& use) { return use.table->name == name; };
    if (std::ranges::count(read_whole, name) == 0 && std::ranges::any_of(footprint.uses, is_use)) continue;
    const auto table = std::make_shared<const Table>(*catalog.table(name.schema, name.name));
    const std::vector<bool> all(table->columns.size(), true);
    footprint.uses.push_back({.table = table, .read = all, .decisive = all});
  }
  return footprint;
}

}  // namespace rowstash::sql
