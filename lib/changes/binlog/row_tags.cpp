#include "changes/binlog/row_tags.hpp"

#include <algorithm>

#include "cache/tags.hpp"

namespace rowstash::changes {
namespace {

using Key = sql::Column::Key;

void add_cell_tag(const sql::Table& table, const sql::Column& column, const Cell& cell,
                  std::vector<cache::Tag>& tags) {
  // No read is pinned to NULL, which equals nothing.
  if (cell.state == Cell::State::null) return;
  std::optional<cache::Tag> tag;
  if (cell.state == Cell::State::present && column.key == Key::integer)
    tag = cache::value_tag(table, column, wire::binary_integer(cell.bytes, column.type.is_unsigned));
  else if (cell.state == Cell::State::present)
    tag = cache::value_tag(table, column, cell.bytes);
  tags.push_back(tag ? *tag : cache::column_tag(table, column));
}

}  // namespace

bool fits(const sql::Table& table, std::span<const ColumnFormat> columns) {
  const auto alike = [](const sql::Column& column, const ColumnFormat& format) {
    if (column.key == Key::none || !column.indexed) return true;
    return column.key == Key::integer ? wire::is_integer(format.type) : format.prefixed && !format.opaque;
  };
  return !columns.empty() && !table.system_versioned &&
         std::equal(table.columns.begin(), table.columns.end(), columns.begin(), columns.end(), alike);
}

void add_row_tags(const sql::Table& table, const RowDecoder& row, std::vector<cache::Tag>& tags) {
  const auto& primary = table.primary_key;
  for (std::size_t i = 0; i < table.columns.size(); ++i) {
    const auto& column = table.columns[i];
    if (column.key == Key::none || !column.indexed) continue;
    if (row.has_before()) add_cell_tag(table, column, row.before()[i], tags);
    if (!row.has_after()) continue;
    const auto& after = row.after()[i];
    // A minimal image leaves out what was not assigned. Outside the primary key, that may be a generated
    // column that did change.
    const bool kept = after.state == Cell::State::absent && std::count(primary.begin(), primary.end(), i) > 0;
    if (!row.has_before() || !(kept || after == row.before()[i])) add_cell_tag(table, column, after, tags);
  }
}

bool changes_a_key(const sql::Table& table, const RowDecoder& row) {
  for (std::size_t i = 0; i < table.columns.size(); ++i) {
    const auto& after = row.after()[i];
    const auto& column = table.columns[i];
    if (column.indexed && (after.state == Cell::State::absent ? column.generated : after != row.before()[i]))
      return true;
  }
  return false;
}

}  // namespace rowstash::changes
