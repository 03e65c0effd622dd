// A row is the size of its key's cells (2 bytes), and then its cells. A cell is a code in one byte, or 255
// and the code in four. From `first_size` on, the code is that plus the size of the bytes which follow.
#include "rows/row.hpp"

#include <bit>
#include <boost/container_hash/hash.hpp>
#include <cstring>

#include "sql/functions.hpp"
#include "sql/text.hpp"

namespace rowstash::rows {
namespace {

using CellType = sql::ColumnType::Kind;

enum CellCode : std::uint8_t { null_code, opaque_code, odd_code, lacking_code, first_size, long_code = 255 };

bool can_be_key(const sql::Column& column) {
  const sql::ColumnType& type = column.type;
  // An index pads a CHAR that its collation does not, so a load could not go on from such a value.
  const bool sorts_as_compared = !type.fixed_length || type.collation.pads || type.is_binary_string();
  const bool has_literals = type.kind == CellType::integer || type.kind == CellType::text ||
                            (type.kind >= CellType::date && type.kind <= CellType::timestamp);
  return !column.nullable && !column.generated && is_holdable(type) && has_literals && sorts_as_compared;
}

const sql::Index* key_of_rows(const sql::Table& table) {
  const sql::Index* chosen = nullptr;
  for (const sql::Index& index : table.indexes) {
    const auto fits = [&](std::size_t column) { return can_be_key(table.columns[column]); };
    if (index.unique && !index.partial && std::ranges::all_of(index.columns, fits) &&
        (chosen == nullptr || index.name == "PRIMARY"))
      chosen = &index;
  }
  return chosen;
}

bool has_all(const std::vector<bool>& whole, const std::vector<bool>& part) {
  return std::ranges::equal(whole, part, [](bool in_whole, bool in_part) { return in_whole || !in_part; });
}

/// Integers and all that Value holds as one have the fewest bytes that give them back with their sign.
std::string shortest_bytes(wire::Integer number) {
  std::string bytes;
  do bytes += static_cast<char>(std::exchange(number, number >> 8));
  while (number != (sql::is_high(bytes.back()) ? -1 : 0));
  return bytes;
}

}  // namespace

bool is_holdable(const sql::ColumnType& type) {
  switch (type.kind) {
    case CellType::other:
    case CellType::set:
      return false;
    case CellType::decimal:
      return !type.zerofill;
    case CellType::single:
    case CellType::real:
      return type.scale == sql::ColumnType::floating;
    case CellType::year:
      return type.precision == 4;
    case CellType::text:
      return !type.compressed && (type.is_binary_string() ||
                                  sql::among(type.character_set(), "utf8mb4 utf8mb3 utf8 latin1 ascii"));
    default:
      return true;
  }
}

Columns::Columns(std::shared_ptr<const sql::Table> of_table)
    : table(std::move(of_table)), read(table->columns.size()), indexed(table->columns.size()) {
  for (const sql::Column& column : table->columns) {
    const sql::ColumnType& type = column.type;
    boost::hash_combine(definition, std::tie(column.name, type.name, type.collation_name, type.members,
                                             type.scale, type.is_unsigned));
  }
  for (const sql::Index& index : table->indexes)
    boost::hash_combine(definition, std::tie(index.unique, index.columns));
}

bool Columns::has_all_read(const Columns& other) const {
  return definition == other.definition && has_all(read, other.read);
}

bool Columns::has_all_indexed(const Columns& other) const {
  return has_all(indexed, other.indexed);
}

void Columns::add(const Columns& other) {
  table = other.table;
  for (std::size_t i = 0; i < read.size(); ++i) {
    read[i] = read[i] || other.read[i];
    indexed[i] = indexed[i] || other.indexed[i];
  }
}

Layout::Layout(Columns wanted)
    : columns(std::move(wanted)), key(key_of_rows(table())), places(columns.read.size(), nowhere) {
  if (key != nullptr) {
    by_place = key->columns;
    key_width = by_place.size();
    columns.indexed[by_place.front()] = true;
  }
  for (std::size_t column = 0; column < places.size(); ++column)
    if (columns.read[column] && std::ranges::count(by_place, column) == 0) by_place.push_back(column);
  for (std::size_t place = 0; place < by_place.size(); ++place) {
    places[by_place[place]] = place;
    columns.read[by_place[place]] = true;
    if (columns.indexed[by_place[place]]) indexed.push_back(place);
  }
}

double key_of(const sql::Value& value, const sql::ColumnType& type) {
  if (value.kind <= sql::Value::Kind::opaque) return value.is_null() ? null_key : no_key;
  if (value.is_number()) return value.to_double();
  if (value.kind != sql::Value::Kind::text) return static_cast<double>(value.integer);
  const std::optional<std::string> bytes = sql::equality_key(value, type);
  return bytes ? static_cast<double>(std::hash<std::string>()(*bytes) >> 12) : no_key;
}

struct Row::Cell {
  std::size_t code = 0;
  std::string_view bytes;
};

Row::Cell Row::cell(std::size_t place) const {
  for (const char* at = data() + 2;; --place) {
    std::uint32_t code = static_cast<std::uint8_t>(*at++);
    if (code == long_code) std::memcpy(&code, std::exchange(at, at + sizeof code), sizeof code);
    const std::size_t size = code < first_size ? 0 : code - first_size;
    if (place == 0) return {code, {at, size}};
    at += size;
  }
}

std::string_view Row::id() const {
  std::uint16_t size = 0;
  std::memcpy(&size, data(), sizeof size);
  return {data() + sizeof size, size};
}

bool Row::is_odd(std::size_t place) const {
  return cell(place).code == odd_code;
}

bool Row::lacks(std::size_t place) const {
  return cell(place).code == lacking_code;
}

sql::Value Row::value(std::size_t place, const sql::ColumnType& type) const {
  using Kind = sql::Value::Kind;
  const auto [code, bytes] = cell(place);
  if (code < first_size)
    return {code == null_code ? Kind::null : code == opaque_code ? Kind::opaque : Kind::unknown};
  const auto number = [&type, held = bytes](Kind kind, std::uint8_t scale) {
    return sql::Value{.kind = kind,
                      .is_unsigned = type.is_unsigned,
                      .scale = scale,
                      .integer = wire::binary_integer(held, false)};
  };
  switch (type.kind) {
    case CellType::integer:
      return number(Kind::integer, 0);
    case CellType::bits:
      return number(Kind::bits, 0);
    case CellType::year:
      return number(Kind::year, type.precision);
    case CellType::date:
      return number(Kind::date, 0);
    case CellType::datetime:
      return number(Kind::datetime, type.scale);
    case CellType::timestamp:
      return number(Kind::timestamp, type.scale);
    case CellType::time:
      return number(Kind::time, type.scale);
    case CellType::decimal:
      return {.kind = Kind::decimal,
              .is_unsigned = type.is_unsigned,
              .scale = type.scale,
              .text = std::string(bytes)};
    default:
      return sql::Value::of_image(bytes, type);
  }
}

double Row::key(std::size_t place, const sql::ColumnType& type) const {
  if (type.kind == CellType::integer || type.kind == CellType::choice) {
    const auto [code, bytes] = cell(place);
    if (code >= first_size && bytes.size() < 8)
      return static_cast<double>(static_cast<std::int64_t>(wire::binary_integer(bytes, false)));
  }
  return key_of(value(place, type), type);
}

void Row::Builder::put(std::size_t code, std::string_view bytes) {
  if (bytes_.empty()) bytes_.resize(2);
  bytes_ += static_cast<char>(std::min<std::size_t>(code, long_code));
  if (const auto whole = static_cast<std::uint32_t>(code); code >= long_code)
    bytes_.append(reinterpret_cast<const char*>(&whole), sizeof whole);
  bytes_ += bytes;
  if (++count_ > layout_.key_width) return;
  has_key_ = has_key_ && code >= first_size;
  id_size_ = bytes_.size() - 2;
}

void Row::Builder::add(const sql::Value& value) {
  using Kind = sql::Value::Kind;
  const sql::ColumnType& type = layout_.type_at(count_);
  if (value.is_null()) return put(null_code);
  if (!is_holdable(type) || value.kind == Kind::opaque || value.text.size() > longest_value)
    return put(opaque_code);
  if (value.kind == Kind::unknown || (value.has_date() && !value.fields().epoch())) return put(odd_code);
  std::string made;
  std::string_view bytes = value.text;
  if (type.kind == CellType::single || type.kind == CellType::real)
    bytes = made = value.to_cell(type, true).value_or("");
  else if (type.kind != CellType::text && type.kind != CellType::decimal)
    bytes = made = shortest_bytes(value.integer);
  else if (type.fixed_length && !type.is_binary_string())
    bytes = bytes.substr(0, bytes.find_last_not_of(' ') + 1);
  put(first_size + bytes.size(), bytes);
}

void Row::Builder::add_lacking() {
  put(lacking_code);
}

void Row::Builder::add_from(const Row& row) {
  const Cell next = row.cell(count_);
  put(next.code, next.bytes);
}

RowRef Row::Builder::finish() {
  RowRef row;
  if (has_key_ && layout_.key != nullptr && id_size_ <= UINT16_MAX) {
    const auto size = static_cast<std::uint16_t>(id_size_);
    std::memcpy(bytes_.data(), &size, sizeof size);
    char* const block = static_cast<char*>(Row::operator new(sizeof(Row) + bytes_.size()));
    bytes_.copy(block + sizeof(Row), bytes_.size());
    row = ::new (block) Row(bytes_.size());
  }
  bytes_.clear();
  count_ = id_size_ = 0;
  has_key_ = true;
  return row;
}

}  // namespace rowstash::rows
