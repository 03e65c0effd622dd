#include "paging/rows.hpp"

#include <algorithm>
#include <numeric>

#include "sql/text.hpp"

namespace rowstash::paging {
namespace {

struct SortColumn {
  std::size_t index = 0;
  sql::ColumnType type;
  bool descending = false;
};

bool is_sortable(const sql::ColumnType& type, UnsureTypes unsure) {
  using Kind = sql::ColumnType::Kind;
  if (type.kind == Kind::year) return type.precision == 4;  // YEAR(2) shows 1999 after 2000.
  if (type.kind == Kind::timestamp) return !unsure.timestamps;
  if (type.kind == Kind::decimal) return !unsure.decimals;
  return type.kind == Kind::integer || type.kind == Kind::date || type.kind == Kind::datetime ||
         type.kind == Kind::time;
}

/// The one column that the server is sure to take an item for. Only the result has the names that the server
/// gives to expressions.
std::optional<std::size_t> resolve(const OrderItem& item, std::span<const wire::ResultColumn> columns) {
  if (item.number != 0) return item.number <= columns.size() ? std::optional(item.number - 1) : std::nullopt;
  const std::string &table = item.table, &name = item.name;
  std::optional<std::size_t> found;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const wire::ResultColumn& column = columns[i];
    // A bare name is an alias first, and the server may take an accented letter for a plain one.
    if (table.empty() && !sql::is_ascii(column.name)) return std::nullopt;
    if (!sql::same_word(column.name, name)) continue;
    if (!table.empty() && (column.table != table || !sql::same_word(column.original_name, name))) continue;
    if (found) return std::nullopt;
    found = i;
  }
  return found;
}

}  // namespace

std::optional<wire::ResultSet> sorted(const wire::ResultSet& list, std::span<const OrderItem> order,
                                      UnsureTypes unsure) {
  const std::vector<wire::ResultColumn> columns = list.columns();
  if (order.empty() || columns.empty()) return std::nullopt;
  std::vector<SortColumn> by;
  for (const OrderItem& item : order) {
    const auto index = resolve(item, columns);
    if (!index) return std::nullopt;
    by.push_back({*index, sql::ColumnType::of(columns[*index]), item.descending});
    if (!is_sortable(by.back().type, unsure)) return std::nullopt;
  }
  // Ties go by the first column, which is mostly the key, and then by their bytes.
  if (wire::is_integer(columns[0].type)) by.push_back({0, sql::ColumnType::of(columns[0])});

  std::vector<std::string_view> rows;
  std::vector<sql::Value> keys;  // Those of each row in turn.
  keys.reserve(list.row_count * by.size());
  std::vector<wire::Cell> cells;
  bool is_known = true;
  wire::for_each_payload(list.rows, [&](std::string_view payload) {
    rows.push_back(payload);
    is_known = is_known && wire::decode_row(payload, columns, list.binary, cells);
    for (auto column = by.begin(); is_known && column != by.end(); ++column) {
      keys.push_back(sql::Value::of_cell(cells[column->index], column->type, list.binary));
      is_known = keys.back().kind != sql::Value::Kind::unknown;
    }
  });
  if (!is_known) return std::nullopt;

  const auto precedes = [&](std::size_t a, std::size_t b) {
    for (std::size_t i = 0; i < by.size(); ++i) {
      const sql::Order found = sql::sort_order(keys[a * by.size() + i], keys[b * by.size() + i]);
      if (found == sql::Order::less || found == sql::Order::greater)
        return (found == sql::Order::greater) == by[i].descending;
      is_known = is_known && found == sql::Order::equal;
    }
    return rows[a] < rows[b];
  };
  std::vector<std::size_t> places(rows.size());
  std::iota(places.begin(), places.end(), 0);
  if (!std::ranges::is_sorted(places, precedes)) std::ranges::stable_sort(places, precedes);
  if (!is_known) return std::nullopt;

  wire::ResultSet result = list.without_rows();
  result.rows.reserve(list.rows.size());
  for (const std::size_t place : places) result.add_row(rows[place]);
  return result;
}

wire::ResultSet cut(const wire::ResultSet& list, shortcut::RowRange range) {
  wire::ResultSet page = list.without_rows();
  if (range.offset >= list.row_count) return page;
  const std::uint64_t end = std::min<std::uint64_t>(range.end(), list.row_count);
  std::string_view rest = list.rows;
  for (std::uint64_t row = 0; row < end; ++row) {
    const std::size_t size = wire::payload_size(rest);
    if (row >= range.offset) page.add_row(rest.substr(wire::header_size, size));
    rest.remove_prefix(wire::header_size + size);
  }
  return page;
}

}  // namespace rowstash::paging
