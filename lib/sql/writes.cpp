#include "sql/writes.hpp"

#include <algorithm>

namespace rowstash::sql {

void Writes::add(const Writes& more) {
  everything = everything || more.everything;
  definitions = definitions || more.definitions;
  privileges = privileges || more.privileges;
  immediate = immediate || more.immediate;
  for (const TableName& table : more.tables) {
    const auto place = std::lower_bound(tables.begin(), tables.end(), table);
    if (place == tables.end() || *place != table) tables.insert(place, table);
  }
}

}  // namespace rowstash::sql
