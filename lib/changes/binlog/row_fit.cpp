#include "changes/binlog/row_fit.hpp"

#include <algorithm>

namespace rowstash::changes {

bool fits(const sql::Table& table, std::span<const ColumnFormat> columns) {
  return !columns.empty() && !table.system_versioned &&
         std::ranges::equal(columns, table.columns, is_format_of, {}, &sql::Column::type);
}

bool changes_a_key(const sql::Table& table, const RowDecoder& row) {
  for (std::size_t i = 0; i < table.columns.size(); ++i) {
    const auto& after = row.after()[i];
    const auto& column = table.columns[i];
    if (column.indexed &&
        (after.state == cache::ImageCell::State::absent ? column.generated : after != row.before()[i]))
      return true;
  }
  return false;
}

}  // namespace rowstash::changes
