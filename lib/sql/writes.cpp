#include "sql/writes.hpp"

#include <algorithm>
#include <functional>

namespace rowstash::sql {
namespace {

template <typename Item>
void add_sorted(std::vector<Item>& items, const std::vector<Item>& more) {
  for (const Item& item : more) {
    const auto place = std::lower_bound(items.begin(), items.end(), item);
    if (place == items.end() || *place != item) items.insert(place, item);
  }
}

}  // namespace

bool Writes::reroutes() const {
  return definitions || std::any_of(redefined.begin(), redefined.end(), std::mem_fn(&Redefinition::reroutes));
}

void Writes::add(const Writes& more) {
  everything = everything || more.everything;
  definitions = definitions || more.definitions;
  privileges = privileges || more.privileges;
  immediate = immediate || more.immediate;
  unlogged = unlogged || more.unlogged;
  merged = merged || more.merged;
  moves_scores = moves_scores || more.moves_scores;
  add_sorted(tables, more.tables);
  add_sorted(redefined, more.redefined);
  add_sorted(accounts, more.accounts);
}

Writes merged_tables(const Catalog* catalog) {
  if (catalog == nullptr) return {.everything = true};
  Writes parts;
  for (const Table& table : catalog->tables())
    if (table.engine == "MyISAM" && !is_system_schema(table.name.schema)) parts.tables.push_back(table.name);
  // A table that is in doubt may have that engine by now.
  for (const Redefinition& object : catalog->doubts().objects)
    if (!object.name.name.empty()) add_sorted(parts.tables, {object.name});
  return parts;
}

}  // namespace rowstash::sql
