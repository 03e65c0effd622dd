#include "write_behind/field.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/locale/utf.hpp>
#include <cmath>

namespace rowstash::write_behind {
namespace {

using TypeKind = sql::ColumnType::Kind;
using ValueKind = sql::Value::Kind;

std::optional<wire::Integer> units_of(const sql::Value& value, unsigned scale) {
  // Some drivers send every number as a DOUBLE. A small whole one is exact.
  if (value.kind == ValueKind::real && value.origin == sql::Value::Origin::parameter &&
      std::trunc(value.real) == value.real && std::abs(value.real) <= 1e12)
    return sql::Value::of_integer(static_cast<std::int64_t>(value.real)).units(scale);
  const sql::Value number = value.kind == ValueKind::text ? sql::Value::parse_number(value.text) : value;
  return number.scale <= scale ? number.units(scale) : std::nullopt;
}

std::optional<Stored> fit_date(const sql::ColumnType& type, const sql::Value& value) {
  const sql::Value date = value.kind == ValueKind::text ? sql::Value::parse_date(value.text) : value;
  if (!date.has_date() || date.scale > type.scale || date.fields().year < 1000 || !date.fields().epoch())
    return std::nullopt;
  return date.to_cell(type, false);
}

bool fits_text(const sql::ColumnType& type, std::string_view text, Repertoire client) {
  const auto needed = repertoire_needed(text);
  if (!needed || *needed > std::min(repertoire_of(type.character_set()), client) ||
      text.size() > max_value_size)
    return false;
  if (type.kind == TypeKind::choice)
    return text.find_first_of("\\?") == std::string_view::npos && std::ranges::count(type.members, text) != 0;
  const auto characters = std::ranges::count_if(text, [](char c) { return (c & 0xC0) != 0x80; });
  // A TEXT counts bytes, and a compressed one has a header among them.
  const std::size_t length = type.name.ends_with("char") ? static_cast<std::size_t>(characters)
                                                         : text.size() + (type.compressed ? 1 : 0);
  return length <= type.length && !(type.fixed_length && text.ends_with(' '));
}

}  // namespace

Repertoire repertoire_of(std::string_view character_set) {
  if (character_set == "utf8mb4") return Repertoire::unicode;
  if (character_set == "utf8mb3" || character_set == "utf8") return Repertoire::basic_plane;
  const bool extends_ascii =
      character_set == "ascii" || character_set.starts_with("latin") || character_set.starts_with("cp125");
  return extends_ascii ? Repertoire::ascii : Repertoire::none;
}

std::optional<Repertoire> repertoire_needed(std::string_view text) {
  namespace utf = boost::locale::utf;
  utf::code_point highest = 0;
  for (const auto* at = text.begin(); at != text.end();) {
    const utf::code_point character = utf::utf_traits<char>::decode(at, text.end());
    if (character == 0 || character == utf::illegal || character == utf::incomplete) return std::nullopt;
    highest = std::max(highest, character);
  }
  return highest < 0x80      ? Repertoire::ascii
         : highest < 0x10000 ? Repertoire::basic_plane
                             : Repertoire::unicode;
}

Field::Field(const sql::Column& column) : sql::Column(column) {
  if (type.zerofill) return;
  if (type.kind == TypeKind::integer) {
    min = type.min();
    max = type.max();
  } else if (type.kind == TypeKind::decimal && type.scale <= 18) {
    for (unsigned i = 0; i < std::min<unsigned>(type.precision, 36); ++i) max = max * 10 + 9;
    min = type.is_unsigned ? 0 : -max;
  }
  const bool is_string = type.kind == TypeKind::text || type.kind == TypeKind::choice;
  // An empty member of an ENUM looks like its invalid value.
  is_held = is_number() || type.kind == TypeKind::date || type.kind == TypeKind::datetime ||
            (is_string && repertoire_of(type.character_set()) != Repertoire::none &&
             std::ranges::count(type.members, "") == 0);
}

std::optional<Stored> Field::fit(const sql::Value& value, Repertoire client) const {
  if (!is_held) return std::nullopt;
  if (value.is_null()) return nullable ? std::optional<Stored>(stored_null) : std::nullopt;
  if (is_number()) {
    const auto units = units_of(value, type.scale);
    return units && *units >= min && *units <= max ? std::optional(fmt::to_string(*units)) : std::nullopt;
  }
  if (type.kind == TypeKind::date || type.kind == TypeKind::datetime) return fit_date(type, value);
  return value.kind == ValueKind::text && fits_text(type, value.text, client) ? std::optional(value.text)
                                                                              : std::nullopt;
}

std::optional<Stored> Field::stored_default() const {
  if (default_kind == Default::null) return fit({ValueKind::null}, Repertoire::none);
  if (default_kind != Default::constant || default_text.find_first_of("\\?") != std::string::npos)
    return std::nullopt;
  return fit(sql::Value::of_text(default_text, {}), Repertoire::basic_plane);
}

std::optional<wire::Integer> Field::operand(const sql::Value& value) const {
  // The server would take a string for a double, in which a fraction is not exact.
  if (!is_number() || (type.scale != 0 && value.kind == ValueKind::text)) return std::nullopt;
  const auto units = units_of(value, type.scale);
  return units && -script_limit < *units && *units < script_limit ? units : std::nullopt;
}

std::optional<Stored> Field::store(std::string_view text) const {
  if (!is_held || text.size() > max_value_size || !repertoire_needed(text)) return std::nullopt;
  if (!is_number()) return Stored(text);
  const auto units = sql::Value::parse_number(text).units(type.scale);
  return units ? std::optional(fmt::to_string(*units)) : std::nullopt;
}

std::string Field::show(const Stored& stored) const {
  if (!is_number() || type.scale == 0) return stored;
  return sql::Value::of_units(sql::Value::parse_number(stored).units(0).value_or(0), type.scale).text;
}

}  // namespace rowstash::write_behind
