#include "store/row_fields.hpp"

#include <algorithm>

#include "sql/value.hpp"

namespace rowstash::store {
namespace {

constexpr std::string_view all_null_field = "#null";

/// Whether the binary protocol has a form of its own for the type.
bool is_packed(const sql::ColumnType& type) {
  using Kind = sql::ColumnType::Kind;
  return type.kind != Kind::other && type.kind != Kind::text && type.kind != Kind::decimal &&
         type.kind != Kind::bits;
}

}  // namespace

RowFields::RowFields(const wire::ResultSet& result)
    : binary_(result.binary), columns_(result.columns()), values_(columns_.size()) {
  for (const wire::ResultColumn& column : columns_) {
    std::string name(column.name);
    while (name == all_null_field || places_.contains(name)) name += '#' + std::to_string(names_.size() + 1);
    places_[name] = names_.size();
    names_.push_back(std::move(name));
    types_.push_back(sql::ColumnType::of(column));
  }
}

bool RowFields::add_to(redis::RedisCommand& command, std::string_view payload) {
  if (!wire::decode_row(payload, columns_, binary_, cells_)) return false;
  const auto present = std::ranges::count_if(cells_, [](const wire::Cell& cell) { return cell.has_value(); });
  if (present == 0)
    command.add(2).add(all_null_field).add("");
  else
    command.add(2 * present);
  for (std::size_t i = 0; i < cells_.size(); ++i) {
    const wire::Cell& cell = cells_[i];
    if (cell && binary_ && is_packed(types_[i]))
      command.add(names_[i]).add(sql::Value::of_cell(cell, types_[i], true).to_text());
    else if (cell)
      command.add(names_[i]).add(*cell);
  }
  return true;
}

std::optional<std::string> RowFields::payload_of(const redis::Reply& hash) {
  if (hash.elements.empty()) return std::nullopt;
  cells_.assign(columns_.size(), std::nullopt);
  for (std::size_t i = 0; i + 1 < hash.elements.size(); i += 2) {
    const std::string& name = hash.elements[i].text;
    const std::string& value = hash.elements[i + 1].text;
    if (name == all_null_field) continue;
    const auto found = places_.find(name);
    if (found == places_.end()) return std::nullopt;
    const std::size_t place = found->second;
    cells_[place] = value;
    if (!binary_ || !is_packed(types_[place])) continue;
    auto packed = sql::Value::of_cell(value, types_[place], false).to_cell(types_[place], true);
    if (!packed) return std::nullopt;
    cells_[place] = values_[place] = std::move(*packed);
  }
  return wire::encode_row(cells_, columns_, binary_);
}

}  // namespace rowstash::store
