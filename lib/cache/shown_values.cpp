#include "cache/shown_values.hpp"

#include <xxhash.h>

#include "sql/functions.hpp"
#include "sql/text.hpp"

namespace rowstash::cache {

sql::Value ShownRow::held(std::size_t position, const sql::ColumnType& type) const {
  using Kind = sql::ColumnType::Kind;
  using Charset = sql::Collation::Charset;
  if (position >= cells_.size()) return {};
  const wire::Cell& cell = cells_[position];
  if (!cell) return {sql::Value::Kind::null};
  const sql::ColumnType shown = sql::ColumnType::of(columns_[position]);
  if (type.kind == Kind::text || type.kind == Kind::choice) {
    // The server converts text to character_set_results, with '?' for what that lacks.
    const Charset from = type.collation.charset, to = shown.collation.charset;
    const bool is_whole = cell->find('?') == std::string_view::npos &&
                          (sql::is_ascii(*cell) || (from == to && from != Charset::ascii));
    const bool is_exact =
        from == Charset::binary ? to == from : is_whole && from != Charset::unknown && to != Charset::unknown;
    const bool is_one_member = type.kind == Kind::text || std::ranges::count(type.members, *cell) == 1;
    return shown.kind == Kind::text && is_exact && is_one_member ? sql::Value::of_cell(cell, type, false)
                                                                 : sql::Value{};
  }
  const bool is_float = type.kind == Kind::single || type.kind == Kind::real;
  const bool is_rounded =
      is_float && !binary_ && (type.kind == Kind::single || shown.scale != sql::ColumnType::floating);
  if (shown.kind != type.kind || shown.scale != type.scale || is_rounded || type.kind == Kind::bits)
    return {};
  return sql::Value::of_cell(cell, shown, binary_);
}

sql::Value ShownRow::constant(sql::Types type) const {
  using sql::Value;
  constexpr int like_a_literal = 4;
  if (cells_.size() != 2) return {};
  const sql::ColumnType shown = sql::ColumnType::of(columns_[0]);
  Value value = Value::of_cell(cells_[0], shown, binary_);
  value.origin = Value::Origin::literal;
  if (value.kind != Value::Kind::text) return sql::type_of(shown) == type ? value : Value{};
  // Arithmetic on a date that is written as a string gives a string.
  if (type == sql::types::date) return Value::parse_date(value.text);

  // Any other string is compared under its own collation, not under the column's.
  const bool yields = Value::parse_number(cells_[1].value_or("")).integer >= like_a_literal;
  if (!yields || (type & sql::types::string) == 0) return {};
  if (shown.is_binary_string())
    return Value::of_text(value.text, shown.collation, Value::Origin::hexadecimal);
  const bool is_whole = shown.collation.charset != sql::Collation::Charset::unknown &&
                        value.text.find('?') == std::string::npos;
  return is_whole ? Value::of_text(value.text, sql::Collation::named("ascii")) : Value{};
}

ShownKeys::ShownKeys(const wire::ResultSet& result, const sql::Table& table,
                     std::span<const sql::ShownColumn> columns, Cells cells) {
  for (const sql::ShownColumn& part : columns) types_.push_back(&table.columns[part.column].type);
  ShownRow row(result);
  std::vector<sql::Value> key(columns.size());
  hashes_.reserve(result.row_count);
  wire::for_each_payload(result.rows, [&](std::string_view payload) {
    known_ = known_ && row.read(payload);
    if (!known_) return;
    for (std::size_t i = 0; i < columns.size(); ++i)
      key[i] = cells == Cells::as_held ? row.held(columns[i].position, *types_[i])
                                       : row.cast(columns[i].position, *types_[i]);
    if (std::ranges::any_of(key, &sql::Value::is_null)) return;
    const auto hash = hash_of(key);
    known_ = hash.has_value();
    hashes_.push_back(hash.value_or(0));
  });
  std::ranges::sort(hashes_);
}

std::optional<std::uint64_t> ShownKeys::hash_of(std::span<const sql::Value> key) const {
  std::uint64_t hash = 0;
  for (std::size_t i = 0; i < key.size(); ++i) {
    const auto bytes = sql::equality_key(key[i], *types_[i]);
    if (!bytes) return std::nullopt;
    hash = XXH3_64bits_withSeed(bytes->data(), bytes->size(), hash);
  }
  return hash;
}

bool ShownKeys::lacks(std::span<const sql::Value> key) const {
  const auto hash = known_ ? hash_of(key) : std::nullopt;
  return hash && !std::ranges::binary_search(hashes_, *hash);
}

std::string_view last_row(const wire::ResultSet& result) {
  std::string_view last;
  wire::for_each_payload(result.rows, [&last](std::string_view payload) { last = payload; });
  return last;
}

}  // namespace rowstash::cache
