#include "paging/rows.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "shortcut/temporal.hpp"

namespace rowstash::paging {
namespace {

using wire::Type;

struct SortColumn {
  std::size_t index = 0;
  bool descending = false;
};

bool is_sortable(const wire::Column& column, Doubts doubts) {
  switch (column.type) {
    case Type::date:
    case Type::datetime:
    case Type::time:
      return true;
    case Type::year:
      return column.length == 4;  // YEAR(2) shows 1999 after 2000.
    case Type::timestamp:
      return !doubts.timestamps;
    case Type::new_decimal:
      return !doubts.decimals;
    default:
      return wire::is_integer(column.type);
  }
}

/// The one column that the server is sure to take an item for.
std::optional<std::size_t> resolve(const OrderItem& item, std::span<const wire::Column> columns) {
  if (item.number != 0) return item.number <= columns.size() ? std::optional(item.number - 1) : std::nullopt;
  const auto& [table, name, is_bare] = item.column;
  std::optional<std::size_t> found;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const wire::Column& column = columns[i];
    // A bare name is an alias first, and the server may take an accented letter for a plain one.
    if (table.empty() && !sql::is_ascii(column.name)) return std::nullopt;
    if (!sql::same_word(column.name, name)) continue;
    if (!table.empty() && (column.table != table || !sql::same_word(column.original_name, name))) continue;
    if (found) return std::nullopt;
    found = i;
  }
  return found;
}

void invert_from(std::string& key, std::size_t start) {
  for (std::size_t i = start; i < key.size(); ++i) key[i] = static_cast<char>(~key[i]);
}

/// Appends bytes that compare as the number, date or time does, and of which no other's are a prefix: a
/// sign, the count of whole digits, all the digits, and a zero byte. False if the text is none of those.
bool put_text_key(std::string& key, std::string_view text) {
  const bool minus = text.starts_with('-');
  if (minus) text.remove_prefix(1);
  const std::size_t point = std::min(text.find('.'), text.size());
  const std::size_t start = key.size();
  key.append(2, '\0');
  for (const char c : text.substr(0, point)) {
    const bool is_digit = sql::is_digit(c);
    if (!is_digit && c != '-' && c != ':' && c != ' ') return false;
    if (is_digit && (c != '0' || key.size() > start + 2)) key.push_back(c);
  }
  key[start + 1] = static_cast<char>(key.size() - start - 2);
  std::string_view fraction = text.substr(std::min(point + 1, text.size()));
  while (fraction.ends_with('0')) fraction.remove_suffix(1);
  if (fraction.find_first_not_of("0123456789") != std::string_view::npos) return false;
  key.append(fraction).push_back('\0');

  const bool negative = minus && key.size() > start + 3;
  key[start] = negative ? '\1' : '\2';
  if (negative) invert_from(key, start + 1);
  return true;
}

bool put_cell_key(std::string& key, wire::Cell cell, const wire::Column& column, bool binary) {
  if (!cell) {
    key.push_back('\0');
    return true;
  }
  if (!binary || column.type == Type::new_decimal) return put_text_key(key, *cell);
  if (wire::is_integer(column.type) || column.type == Type::year)
    return put_text_key(key, fmt::to_string(wire::binary_integer(*cell, column.is_unsigned())));
  return put_text_key(key, shortcut::temporal_text(*cell, column.type));
}

}  // namespace

bool is_steady_zone(std::string_view time_zone) {
  // The system calls some zones with summer time "+01", but only an offset has a colon.
  const bool is_offset = time_zone.find(':') != std::string_view::npos;
  return is_offset || sql::same_word(time_zone, "UTC") || sql::same_word(time_zone, "Etc/UTC");
}

std::optional<wire::ResultSet> sorted(const wire::ResultSet& list, std::span<const OrderItem> order,
                                      Doubts doubts) {
  const std::vector<wire::Column> columns = list.columns();
  if (order.empty() || columns.empty()) return std::nullopt;
  std::vector<SortColumn> by;
  for (const OrderItem& item : order) {
    const auto index = resolve(item, columns);
    if (!index || !is_sortable(columns[*index], doubts)) return std::nullopt;
    by.push_back({*index, item.descending});
  }
  // Ties go by the first column, which is mostly the key, and then by their bytes.
  if (wire::is_integer(columns[0].type)) by.push_back({});

  std::vector<std::pair<std::string, std::string_view>> rows;
  rows.reserve(list.row_count);
  std::vector<wire::Cell> cells;
  bool readable = true;
  wire::for_each_payload(list.rows, [&](std::string_view payload) {
    std::string key;
    readable = readable && wire::decode_row(payload, columns, list.binary, cells);
    for (const SortColumn& column : by) {
      const std::size_t start = key.size();
      readable = readable && put_cell_key(key, cells[column.index], columns[column.index], list.binary);
      if (column.descending) invert_from(key, start);
    }
    rows.emplace_back(std::move(key), payload);
  });
  if (!readable) return std::nullopt;
  if (!std::is_sorted(rows.begin(), rows.end())) std::sort(rows.begin(), rows.end());

  wire::ResultSet result = list.without_rows();
  result.rows.reserve(list.rows.size());
  for (const auto& row : rows) result.add_row(row.second);
  return result;
}

wire::ResultSet cut(const wire::ResultSet& list, shortcut::Window window) {
  wire::ResultSet page = list.without_rows();
  if (window.offset >= list.row_count) return page;
  const std::uint64_t end = std::min<std::uint64_t>(window.end(), list.row_count);
  std::string_view rest = list.rows;
  for (std::uint64_t row = 0; row < end; ++row) {
    const std::size_t size = wire::payload_size(rest);
    if (row >= window.offset) page.add_row(rest.substr(wire::header_size, size));
    rest.remove_prefix(wire::header_size + size);
  }
  return page;
}

}  // namespace rowstash::paging
