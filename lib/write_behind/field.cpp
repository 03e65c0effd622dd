#include "write_behind/field.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <bit>
#include <boost/locale/utf.hpp>
#include <chrono>
#include <cmath>

namespace rowstash::write_behind {
namespace {

constexpr wire::Integer max_units = wire::Integer{1'000'000'000'000'000'000} * 1'000'000'000'000'000'000;

bool fits_script(wire::Integer units) {
  return -script_limit < units && units < script_limit;
}

std::optional<wire::Integer> units_of(const Literal& literal, unsigned scale) {
  if (literal.kind != Literal::Kind::number && literal.kind != Literal::Kind::string) return std::nullopt;
  const auto number = Number::parse(literal.text);
  const auto scaled = number ? number->at_scale(scale) : std::nullopt;
  if (!scaled || number->scale > scale) return std::nullopt;
  return scaled->units;
}

std::optional<Stored> fit_moment(const Field& field, const std::string& text) {
  static const RE2 form(R"(([1-9]\d{3})-(\d\d)-(\d\d)(?: ((?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d)(?:\.(\d+))?)?)");
  int year = 0;
  unsigned month = 0, day = 0;
  std::string time, fraction;
  if (!RE2::FullMatch(text, form, &year, &month, &day, &time, &fraction)) return std::nullopt;
  if (!(std::chrono::year(year) / std::chrono::month(month) / std::chrono::day(day)).ok())
    return std::nullopt;
  if (field.kind == Field::Kind::date) return time.empty() ? std::optional(text) : std::nullopt;
  if (fraction.size() > field.scale) return std::nullopt;
  fraction.resize(field.scale, '0');
  return fmt::format("{} {}{}{}", text.substr(0, 10), time.empty() ? "00:00:00" : time,
                     fraction.empty() ? "" : ".", fraction);
}

bool fits_text(const Field& field, std::string_view text, Repertoire client) {
  const auto needed = repertoire_needed(text);
  if (!needed || *needed > std::min(field.repertoire, client) || text.size() > max_value_size) return false;
  if (field.kind == Field::Kind::choice)
    return text.find_first_of("'\\,") == std::string_view::npos &&
           field.choices.find(fmt::format(",'{}',", text)) != std::string::npos;
  const auto characters = std::count_if(text.begin(), text.end(), [](char c) { return (c & 0xC0) != 0x80; });
  return static_cast<std::size_t>(characters) <= field.max_characters && text.size() <= field.max_bytes &&
         !(field.trims && text.ends_with(' '));
}

Literal moment_literal(const wire::Parameter& parameter) {
  wire::Reader in(parameter.bytes);
  const unsigned year = in.u16(), month = in.u8(), day = in.u8();
  const unsigned hour = in.u8(), minute = in.u8(), second = in.u8(), micros = in.u32();
  std::string text = fmt::format("{:04}-{:02}-{:02}", year, month, day);
  if (parameter.type == wire::Type::date) return {Literal::Kind::moment, text};
  text += fmt::format(" {:02}:{:02}:{:02}", hour, minute, second);
  if (micros != 0) text += fmt::format(".{:06}", micros);
  return {Literal::Kind::moment, text};
}

}  // namespace

std::optional<Number> Number::parse(std::string_view text) {
  const bool negative = text.starts_with('-');
  if (negative || text.starts_with('+')) text.remove_prefix(1);
  Number number;
  bool after_point = false, has_digit = false;
  for (const char c : text) {
    if (c == '.' && !after_point) {
      after_point = true;
      continue;
    }
    if (c < '0' || c > '9' || number.units >= max_units / 10) return std::nullopt;
    number.units = number.units * 10 + (c - '0');
    number.scale += after_point ? 1 : 0;
    has_digit = true;
  }
  if (negative) number.units = -number.units;
  return has_digit ? std::optional(number) : std::nullopt;
}

std::optional<Number> Number::at_scale(unsigned wanted) const {
  Number result = *this;
  for (; result.scale < wanted; ++result.scale, result.units *= 10)
    if (result.units >= max_units / 10 || result.units <= -max_units / 10) return std::nullopt;
  for (; result.scale > wanted; --result.scale, result.units /= 10)
    if (result.units % 10 != 0) return std::nullopt;
  return result;
}

std::string Number::text() const {
  if (scale == 0 && units == static_cast<std::int64_t>(units))
    return fmt::format_int(static_cast<std::int64_t>(units)).str();
  std::string digits = fmt::format("{:0{}}", units < 0 ? -units : units, scale + 1);
  if (scale != 0) digits.insert(digits.size() - scale, ".");
  return units < 0 ? '-' + digits : digits;
}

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

Literal Literal::of(const wire::Parameter& parameter) {
  using wire::Type;
  if (parameter.is_null) return {Kind::null};
  if (const auto integer = parameter.integer())
    return {Kind::number, Number{*integer}.text(), parameter.is_unsigned};
  switch (parameter.type) {
    case Type::decimal:
    case Type::new_decimal:
      return {Kind::number, std::string(parameter.bytes)};
    case Type::real: {
      // Some drivers send every number so. A small whole one is exact.
      const auto value = std::bit_cast<double>(wire::Reader(parameter.bytes).u64());
      if (std::trunc(value) != value || std::abs(value) > 1e12) return {};
      return {Kind::number, fmt::to_string(static_cast<std::int64_t>(value))};
    }
    case Type::date:
    case Type::datetime:
    case Type::timestamp:
      return moment_literal(parameter);
    default:
      return wire::is_string(parameter.type) ? Literal{Kind::string, std::string(parameter.bytes)}
                                             : Literal{};
  }
}

std::optional<Stored> Field::fit(const Literal& literal, Repertoire client) const {
  if (kind == Kind::other) return std::nullopt;
  if (literal.kind == Literal::Kind::null)
    return nullable ? std::optional<Stored>(stored_null) : std::nullopt;
  if (kind == Kind::number) {
    const auto units = units_of(literal, scale);
    if (!units || *units < min || *units > max) return std::nullopt;
    return Number{*units}.text();
  }
  const bool is_string = literal.kind == Literal::Kind::string;
  if (kind == Kind::date || kind == Kind::datetime)
    return is_string || literal.kind == Literal::Kind::moment ? fit_moment(*this, literal.text)
                                                              : std::nullopt;
  return is_string && fits_text(*this, literal.text, client) ? std::optional(literal.text) : std::nullopt;
}

std::optional<wire::Integer> Field::operand(const Literal& literal) const {
  // The server would take a string for a double, in which a fraction is not exact.
  if (kind != Kind::number || (scale != 0 && literal.kind != Literal::Kind::number)) return std::nullopt;
  const auto units = units_of(literal, scale);
  return units && fits_script(*units) ? units : std::nullopt;
}

std::optional<Stored> Field::store(std::string_view text) const {
  if (kind == Kind::other || text.size() > max_value_size || !repertoire_needed(text)) return std::nullopt;
  if (kind != Kind::number) return Stored(text);
  const auto units = units_of({Literal::Kind::number, std::string(text)}, scale);
  return units ? std::optional(Number{*units}.text()) : std::nullopt;
}

std::string Field::show(const Stored& stored) const {
  if (kind != Kind::number || scale == 0) return stored;
  return Number{Number::parse(stored).value_or(Number{}).units, scale}.text();
}

}  // namespace rowstash::write_behind
