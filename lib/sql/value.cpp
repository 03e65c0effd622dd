// Values from and to text: literals, numbers, dates and times.
#include "sql/value.hpp"

#include <fmt/format.h>

#include <charconv>
#include <chrono>
#include <cmath>
#include <utility>

#include "sql/lexer.hpp"
#include "sql/text.hpp"

namespace rowstash::sql {
namespace {

constexpr std::int64_t packed_months = 13, packed_days = 32;

bool all_digits(std::string_view text) {
  return std::all_of(text.begin(), text.end(), is_digit);
}

/// Takes the fields of a date or a time from the front of a text.
class FieldReader {
 public:
  explicit FieldReader(std::string_view text) : rest_(text) {}

  std::uint32_t take(std::string_view before, std::size_t digits, std::uint32_t most) {
    ok_ = ok_ && rest_.starts_with(before) && before.size() + digits <= rest_.size() &&
          all_digits(rest_.substr(before.size(), digits));
    if (!ok_) return 0;
    const std::uint32_t number = number_in<std::uint32_t>(rest_.substr(before.size(), digits)).value_or(0);
    rest_.remove_prefix(before.size() + digits);
    ok_ = number <= most;
    return number;
  }

  /// Takes ":mm:ss" and any fraction, and gives the number of its digits.
  unsigned take_after_hour(DateTime& fields) {
    fields.minute = take(":", 2, 59);
    fields.second = take(":", 2, 59);
    if (rest_.size() < 2 || rest_.size() > 7) return 0;
    const auto scale = static_cast<unsigned>(rest_.size() - 1);
    fields.microsecond = take(".", scale, 999'999);
    for (unsigned i = scale; i < 6; ++i) fields.microsecond *= 10;
    return scale;
  }

  bool done() const { return ok_ && rest_.empty(); }

 private:
  std::string_view rest_;
  bool ok_ = true;
};

/// The bytes of X'1F', 0x1F, b'101' or 0b101, from its digits.
Value binary_literal(std::string_view digits, unsigned bits) {
  const std::size_t per_byte = 8 / bits;
  std::string bytes((digits.size() + per_byte - 1) / per_byte, '\0');
  for (std::size_t i = 0; i < digits.size(); ++i) {
    const char* const digit = &digits[digits.size() - 1 - i];
    unsigned number = 0;
    if (std::from_chars(digit, digit + 1, number, 1 << bits).ec != std::errc{}) return {};
    char& byte = bytes[bytes.size() - 1 - i / per_byte];
    byte = static_cast<char>(byte | number << i % per_byte * bits);
  }
  return Value::of_text(std::move(bytes), Collation::named("binary"), Value::Origin::hexadecimal);
}

}  // namespace

DateTime DateTime::since_epoch(std::int64_t microseconds) {
  namespace chrono = std::chrono;
  const chrono::sys_time<chrono::microseconds> at{chrono::microseconds(microseconds)};
  const auto midnight = chrono::floor<chrono::days>(at);
  const chrono::year_month_day date(midnight);
  DateTime fields = Value{.kind = Value::Kind::time, .integer = (at - midnight).count()}.fields();
  fields.year = static_cast<std::uint32_t>(static_cast<int>(date.year()));
  fields.month = static_cast<unsigned>(date.month());
  fields.day = static_cast<unsigned>(date.day());
  return fields;
}

std::optional<std::int64_t> DateTime::epoch() const {
  const auto date =
      std::chrono::year(static_cast<int>(year)) / std::chrono::month(month) / std::chrono::day(day);
  // The servers do not count the year 0 as a leap year.
  if (year == 0 || year > 9999 || !date.ok() || hour > 23) return std::nullopt;
  return std::chrono::sys_days(date).time_since_epoch().count() * per_day + clock();
}

TimeZone TimeZone::named(std::string_view name) {
  if (among(name, "UTC Etc/UTC")) return {0};
  // The system calls some zones with summer time "+01", but only an offset has a colon.
  if (!name.starts_with('+') && !name.starts_with('-')) return {};
  FieldReader in(name.substr(1));
  const std::uint32_t hours = in.take("", 2, 14), minutes = in.take(":", 2, 59);
  if (!in.done()) return {};
  return {static_cast<std::int32_t>(hours * 60 + minutes) * (name[0] == '-' ? -60 : 60)};
}

Value Value::of_token(const Token& token, const Dialect& dialect, const Collation& strings) {
  const std::string_view text = token.text;
  if (token.kind == Token::Kind::string) {
    std::string value = string_value(token, dialect);
    // Oracle's empty string is NULL.
    return dialect.oracle && value.empty() ? Value{} : of_text(std::move(value), strings);
  }
  if (text.empty() || !is_digit(text[0])) {
    if (same_word(text, "NULL") || text == "\\N") return {Kind::null, Origin::literal};
    if (among(text, "TRUE FALSE")) return of_integer(same_word(text, "TRUE") ? 1 : 0);
  }
  if (token.kind != Token::Kind::number) return {};
  if (text.size() > 2 && text[1] == '\'')
    return binary_literal(text.substr(2, text.size() - 3), lower(text[0]) == 'x' ? 4 : 1);
  if (text.starts_with("0x") || text.starts_with("0b"))
    return binary_literal(text.substr(2), text[1] == 'x' ? 4 : 1);
  return parse_number(text);
}

Value Value::of_integer(wire::Integer number, Origin origin) {
  return {.kind = Kind::integer, .origin = origin, .is_unsigned = number > INT64_MAX, .integer = number};
}

Value Value::of_units(wire::Integer units, unsigned scale, Origin origin) {
  std::string digits = fmt::format("{}{:0{}}", units < 0 ? "-" : "", units < 0 ? -units : units, scale + 1);
  if (scale != 0) digits.insert(digits.size() - scale, ".");
  return {.kind = Kind::decimal,
          .origin = origin,
          .scale = static_cast<std::uint8_t>(scale),
          .text = std::move(digits)};
}

Value Value::of_text(std::string text, const Collation& collation, Origin origin) {
  return {.kind = Kind::text, .origin = origin, .collation = collation, .text = std::move(text)};
}

Value Value::of_fields(Kind kind, const DateTime& fields, unsigned scale, Origin origin) {
  const std::int64_t days = (fields.year * packed_months + fields.month) * packed_days + fields.day;
  const wire::Integer count = wire::Integer{days} * DateTime::per_day + fields.clock();
  return {.kind = kind,
          .origin = origin,
          .scale = static_cast<std::uint8_t>(scale),
          .integer = fields.negative ? -count : count};
}

Value Value::parse_number(std::string_view text, Origin origin) {
  constexpr std::size_t most_digits = 65, most_places = 38;
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  const bool negative = text.starts_with('-');
  const std::string_view digits = text.substr(negative ? 1 : 0);
  const auto number = number_in<std::uint64_t>(digits);
  if (number && digits.size() <= most_digits && (!negative || *number <= std::uint64_t{1} << 63))
    return of_integer(negative ? -wire::Integer{*number} : *number, origin);
  if (text.find_first_of("eE") != std::string_view::npos) {
    const auto real = number_in<double>(text);
    if (!real || !std::isfinite(*real)) return {};
    return {.kind = Kind::real, .origin = origin, .scale = ColumnType::floating, .real = *real};
  }
  const std::string_view whole = digits.substr(0, digits.find('.'));
  const std::string_view fraction = digits.substr(std::min(whole.size() + 1, digits.size()));
  const std::size_t count = (whole == "0" ? 0 : whole.size()) + fraction.size();
  if (!all_digits(whole) || !all_digits(fraction) || (whole.empty() && fraction.empty()) ||
      count > most_digits || fraction.size() > most_places)
    return {};
  return {.kind = Kind::decimal,
          .origin = origin,
          .scale = static_cast<std::uint8_t>(fraction.size()),
          .text = std::string(text)};
}

Value Value::parse_date(std::string_view text, Origin origin) {
  FieldReader in(text);
  DateTime fields{.year = in.take("", 4, 9999), .month = in.take("-", 2, 12), .day = in.take("-", 2, 31)};
  if (in.done()) return of_fields(Kind::date, fields, 0, origin);
  fields.hour = in.take(" ", 2, 23);
  const unsigned scale = in.take_after_hour(fields);
  return in.done() ? of_fields(Kind::datetime, fields, scale, origin) : Value{};
}

Value Value::parse_time(std::string_view text, Origin origin) {
  DateTime fields{.negative = text.starts_with('-')};
  text.remove_prefix(fields.negative ? 1 : 0);
  FieldReader in(text);
  fields.hour = in.take("", text.find(':') == 3 ? 3 : 2, 838);
  const unsigned scale = in.take_after_hour(fields);
  return in.done() ? of_fields(Kind::time, fields, scale, origin) : Value{};
}

std::optional<wire::Integer> Value::units(unsigned places) const {
  constexpr wire::Integer limit = wire::Integer{1'000'000'000'000'000'000} * 100'000'000'000'000'000;
  if (!is_exact_number()) return std::nullopt;
  wire::Integer count = kind == Kind::integer ? integer : 0;
  const auto append = [&count](int digit) {
    const bool fits = count < limit && count > -limit;
    if (fits) count = count * 10 + digit;
    return fits;
  };
  bool after_point = false;
  for (const char c : text) {
    after_point = after_point || c == '.';
    if (!is_digit(c)) continue;
    if (after_point && places == 0 ? c != '0' : !append(c - '0')) return std::nullopt;
    if (after_point && places > 0) --places;
  }
  for (; places > 0; --places)
    if (!append(0)) return std::nullopt;
  return text.starts_with('-') ? -count : count;
}

double Value::to_double() const {
  double number = kind == Kind::integer ? static_cast<double>(integer) : real;
  if (kind == Kind::decimal) std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

DateTime Value::fields() const {
  auto rest = static_cast<std::int64_t>(integer < 0 ? -integer : integer);
  const auto take = [&rest](std::int64_t base) {
    return static_cast<std::uint32_t>(std::exchange(rest, rest / base) % base);
  };
  DateTime parts{.negative = integer < 0};
  parts.microsecond = take(DateTime::per_second);
  parts.second = take(60);
  parts.minute = take(60);
  parts.hour = take(kind == Kind::time ? INT32_MAX : 24);
  parts.day = take(packed_days);
  parts.month = take(packed_months);
  parts.year = static_cast<std::uint32_t>(rest);
  return parts;
}

std::string Value::to_text() const {
  if (kind == Kind::integer || kind == Kind::bits || kind == Kind::year || kind == Kind::set)
    return fmt::to_string(integer);
  if (kind == Kind::single) return fmt::format("{}", static_cast<float>(real));
  if (kind == Kind::real) return fmt::format("{}", real);
  if (!has_date() && kind != Kind::time) return is_null() ? "NULL" : text;

  const DateTime at = fields();
  std::string out = at.negative ? "-" : "";
  if (has_date())
    out = fmt::format("{:04}-{:02}-{:02}{}", at.year, at.month, at.day, kind == Kind::date ? "" : " ");
  if (kind != Kind::date) out += fmt::format("{:02}:{:02}:{:02}", at.hour, at.minute, at.second);
  if (scale != 0) out += fmt::format(".{:06}", at.microsecond).substr(0, scale + 1U);
  return out;
}

}  // namespace rowstash::sql
