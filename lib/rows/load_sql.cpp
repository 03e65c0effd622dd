#include "rows/load_sql.hpp"

#include <fmt/format.h>

#include "sql/quote.hpp"
#include "sql/text.hpp"

namespace rowstash::rows {
namespace {

using LoadedType = sql::ColumnType::Kind;

/// The text of a FLOAT is rounded, and that of an ENUM does not tell its number.
std::string selected(const sql::Column& column) {
  std::string name = sql::quote_name(column.name);
  const sql::ColumnType& type = column.type;
  if (!is_holdable(type)) return fmt::format("IF(ISNULL({}), NULL, '')", name);
  if (type.kind == LoadedType::single) return name + " * 1e0";
  if (type.kind == LoadedType::choice || type.kind == LoadedType::bits) return name + " + 0";
  if (type.kind == LoadedType::text && !type.fixed_length && type.length > longest_value)
    return fmt::format("LEFT(CAST({} AS BINARY), {})", name, longest_value + 1);
  return name;
}

std::string literal_of(const sql::Value& value, const sql::ColumnType& type) {
  if (value.kind == sql::Value::Kind::integer) return value.to_text();
  if (value.has_date()) return '\'' + value.to_text() + '\'';
  return sql::quote_bytes(value.text, type.is_binary_string() ? "binary" : type.character_set());
}

/// Spelt out, since MariaDB uses no index to compare rows.
std::string comes_after(const Layout& layout, const Row& row, std::size_t place = 0) {
  const std::string name = sql::quote_name(layout.table().columns[layout.by_place[place]].name);
  const std::string value = literal_of(row.value(place, layout.type_at(place)), layout.type_at(place));
  if (place + 1 == layout.key_width) return fmt::format("{} > {}", name, value);
  return fmt::format("({0} > {1} OR {0} = {1} AND {2})", name, value, comes_after(layout, row, place + 1));
}

sql::Value loaded_value(std::optional<std::string_view> cell, const sql::ColumnType& type) {
  if (cell && !is_holdable(type)) return {sql::Value::Kind::opaque};
  if (cell && (type.kind == LoadedType::choice || type.kind == LoadedType::bits))
    return sql::Value::parse_number(*cell);
  if (!cell || type.kind != LoadedType::single) return sql::Value::of_cell(cell, type, false);
  const std::optional<double> widened = sql::number_in<double>(*cell);
  return widened ? sql::Value{.kind = sql::Value::Kind::single, .real = *widened} : sql::Value{};
}

}  // namespace

std::string load_query(const Layout& layout, const Portion& portion) {
  const sql::Table& table = layout.table();
  std::vector<std::string> list, key;
  for (const std::size_t column : layout.by_place) {
    list.push_back(selected(table.columns[column]));
    if (key.size() < layout.key_width) key.push_back(sql::quote_name(table.columns[column].name));
  }
  if (key.empty()) list = {"1"};
  std::string query = fmt::format("SELECT SQL_NO_CACHE /* rowstash rows */ {} FROM {}", fmt::join(list, ", "),
                                  sql::quote_name(table.name));
  if (const KeyValue* const set = portion.set) {
    const sql::Column& column = table.columns[set->column];
    query += fmt::format(" WHERE {} = {}", sql::quote_name(column.name), literal_of(set->value, column.type));
  } else if (!key.empty()) {
    query += fmt::format(" FORCE INDEX ({}){} ORDER BY {}", sql::quote_name(layout.key->name),
                         portion.after ? " WHERE " + comes_after(layout, *portion.after) : "",
                         fmt::join(key, ", "));
  }
  return fmt::format("{} LIMIT {}", query, portion.limit);
}

RowRef loaded_row(std::span<const std::optional<std::string_view>> cells, const Layout& layout,
                  Row::Builder& builder) {
  if (layout.key == nullptr) return nullptr;
  for (std::size_t place = 0; place < cells.size(); ++place)
    builder.add(loaded_value(cells[place], layout.type_at(place)));
  return builder.finish();
}

}  // namespace rowstash::rows
