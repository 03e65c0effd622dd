// Values from and to the forms of the protocol and of the binary log.
#include <fmt/format.h>

#include <bit>
#include <cmath>

#include "sql/text.hpp"
#include "sql/value.hpp"

namespace rowstash::sql {
namespace {

using TypeKind = ColumnType::Kind;
using ValueKind = Value::Kind;

Value number_of_type(ValueKind kind, wire::Integer number, const ColumnType& type) {
  return {.kind = kind,
          .is_unsigned = type.is_unsigned,
          .scale = type.kind == TypeKind::year ? type.precision : std::uint8_t{0},
          .integer = number};
}

Value float_of_type(double number, const ColumnType& type) {
  return {.kind = type.kind == TypeKind::single ? ValueKind::single : ValueKind::real,
          .is_unsigned = type.is_unsigned,
          .scale = type.scale,
          .real = number};
}

/// Both the protocol and the log hold a FLOAT or a DOUBLE as IEEE 754 does, with the low byte first.
Value binary_float(std::string_view bytes, const ColumnType& type) {
  wire::Reader in(bytes);
  const double number =
      type.kind == TypeKind::single ? std::bit_cast<float>(in.u32()) : std::bit_cast<double>(in.u64());
  return in.ok() && in.empty() ? float_of_type(number, type) : Value{};
}

/// The unit of the last of `scale` digits of a second, in microseconds.
std::uint32_t microseconds_at(unsigned scale) {
  constexpr std::uint32_t units[] = {1'000'000, 100'000, 10'000, 1'000, 100, 10, 1};
  return units[std::min(scale, 6U)];
}

// A date is year (2), month (1), day (1); a time is whether it is negative (1) and days (4). Then come hour
// (1), minute (1), second (1) and microseconds (4). Trailing parts that are zero are left out.
Value binary_temporal(std::string_view bytes, const ColumnType& type) {
  wire::Reader in(bytes);
  DateTime at;
  if (type.kind == TypeKind::time)
    at = {.negative = in.u8() != 0, .hour = std::min(in.u32(), 1U << 20) * 24};
  else
    at = {.year = in.u16(), .month = in.u8(), .day = in.u8()};
  at.hour += in.u8();
  at.minute = in.u8();
  at.second = in.u8();
  at.microsecond = in.u32();
  if (at.year > 9999 || at.month > 12 || at.day > 31 || at.hour > (type.kind == TypeKind::time ? 838 : 23) ||
      at.minute > 59 || at.second > 59 || at.microsecond > 999'999)
    return {};
  if (type.kind == TypeKind::date)
    return at.clock() == 0 ? Value::of_fields(ValueKind::date, at, 0, Value::Origin::column) : Value{};
  return Value::of_fields(type.kind == TypeKind::time ? ValueKind::time : ValueKind::datetime, at,
                          at.microsecond % microseconds_at(type.scale) == 0 ? type.scale : 6,
                          Value::Origin::column);
}

std::string temporal_cell(const Value& value) {
  const DateTime at = value.fields();
  const bool is_time = value.kind == ValueKind::time;
  std::string bytes;
  wire::put_fixed(bytes, is_time ? (at.negative ? 1 : 0) : at.year, is_time ? 1 : 2);
  wire::put_fixed(bytes, is_time ? at.hour / 24 : at.month | at.day << 8, is_time ? 4 : 2);
  if (is_time || at.clock() != 0) wire::put_fixed(bytes, at.hour % 24 | at.minute << 8 | at.second << 16, 3);
  if (at.microsecond != 0) wire::put_fixed(bytes, at.microsecond, 4);
  return value.integer == 0 ? std::string() : bytes;
}

// Groups of nine digits in four bytes, with the odd digits at the outer ends. The first bit is flipped,
// and in a negative number so are all.
Value stored_decimal(std::string_view stored, const ColumnType& type) {
  const std::size_t whole = type.precision - std::min(type.scale, type.precision);
  if (stored.empty() || stored.size() != decimal_size(whole) + decimal_size(type.scale)) return {};
  std::string bytes(stored);
  const bool negative = (bytes[0] & 0x80) == 0;
  bytes[0] = static_cast<char>(bytes[0] ^ 0x80);
  if (negative)
    for (char& byte : bytes) byte = static_cast<char>(~byte);

  wire::Reader in(bytes);
  std::string text = "0";
  const auto read_group = [&](std::size_t digits) {
    if (digits > 0) text += fmt::format("{:0{}}", wire::big_endian(in.bytes(decimal_size(digits))), digits);
  };
  read_group(whole % 9);
  for (std::size_t i = 0; i < whole / 9; ++i) read_group(9);
  text.erase(0, std::min(text.find_first_not_of('0'), text.size() - 1));
  if (type.scale > 0) text += '.';
  for (std::size_t i = 0; i < type.scale / 9U; ++i) read_group(9);
  read_group(type.scale % 9U);
  return {.kind = ValueKind::decimal,
          .is_unsigned = type.is_unsigned,
          .scale = type.scale,
          .text = negative ? '-' + text : text};
}

// One big-endian number, whose last bytes each hold two digits' worth of a second. Before them, a TIMESTAMP
// has the seconds since 1970 (32 bits). A DATETIME has a set bit, year * 13 + month (17), day (5), hours (5),
// minutes (6) and seconds (6). A TIME is offset by its top bit, and has hours (10), minutes and seconds.
Value stored_temporal(std::string_view bytes, const ColumnType& type) {
  const unsigned fraction_size = (type.scale + 1U) / 2;
  const std::size_t whole_size = type.kind == TypeKind::time ? 3 : type.kind == TypeKind::timestamp ? 4 : 5;
  if (type.scale > 6 || bytes.size() != whole_size + fraction_size) return {};
  const std::uint64_t stored = wire::big_endian(bytes);
  const std::uint64_t zero =
      type.kind == TypeKind::timestamp ? 0 : std::uint64_t{1} << (8 * bytes.size() - 1);
  const std::uint64_t number = stored < zero ? zero - stored : stored - zero,
                      whole = number >> 8 * fraction_size;
  const auto part = [whole](int shift, std::uint64_t mask) {
    return static_cast<std::uint32_t>(whole >> shift & mask);
  };

  DateTime at{
      .negative = stored < zero, .hour = part(12, 1023), .minute = part(6, 63), .second = part(0, 63)};
  ValueKind kind = ValueKind::time;
  if (type.kind == TypeKind::timestamp) {
    kind = ValueKind::timestamp;
    at = stored == 0 ? DateTime{}
                     : DateTime::since_epoch(static_cast<std::int64_t>(whole) * DateTime::per_second);
  } else if (type.kind == TypeKind::datetime) {
    kind = ValueKind::datetime;
    at = {false,    part(22, 0x1FFFF) / 13, part(22, 0x1FFFF) % 13, part(17, 31), part(12, 31), at.minute,
          at.second};
  }
  at.microsecond =
      static_cast<std::uint32_t>(number - (whole << 8 * fraction_size)) * microseconds_at(2 * fraction_size);
  return Value::of_fields(kind, at, type.scale, Value::Origin::column);
}

Value stored_choice(std::uint64_t number, const ColumnType& type) {
  Value value{.kind = ValueKind::choice, .integer = number};
  if (number > type.members.size()) return value;
  if (number > 0) value.text = type.members[number - 1];
  // The catalog spells a member in UTF-8, whatever the column holds, and with '?' where it cannot.
  const bool is_sure = std::all_of(value.text.begin(), value.text.end(),
                                   [](char c) { return c >= ' ' && c <= '~' && c != '?' && c != '\\'; });
  if (is_sure) value.collation = type.collation;
  return value;
}

}  // namespace

Value Value::of_parameter(const wire::Parameter& parameter, const Collation& strings) {
  using wire::Type;
  const Type sent = parameter.type;
  Value value;
  if (parameter.is_null || sent == Type::null) {
    value.kind = Kind::null;
  } else if (const auto number = parameter.integer()) {
    value = {.kind = Kind::integer, .is_unsigned = parameter.is_unsigned, .integer = *number};
  } else if (sent == Type::decimal || sent == Type::new_decimal) {
    value = parse_number(parameter.bytes);
    if (value.kind == Kind::integer) value = of_units(value.integer, 0);
  } else if (wire::is_string(sent)) {
    const bool is_blob = sent >= Type::tiny_blob && sent <= Type::blob;
    value = of_text(std::string(parameter.bytes), is_blob ? Collation::named("binary") : strings);
  } else if (sent == Type::real || sent == Type::single) {
    value = binary_float(parameter.bytes, ColumnType(sent == Type::real ? "double" : "float"));
    if (!std::isfinite(value.real)) value = {};
  } else if (sent == Type::date || sent == Type::time) {
    value = binary_temporal(parameter.bytes, ColumnType(sent == Type::date ? "date" : "time"));
  } else if (sent == Type::datetime || sent == Type::timestamp) {
    value = binary_temporal(parameter.bytes, ColumnType("datetime"));
  }
  value.origin = Origin::parameter;
  return value;
}

Value Value::of_cell(std::optional<std::string_view> cell, const ColumnType& type, bool binary) {
  if (!cell) return {Kind::null};
  switch (type.kind) {
    case TypeKind::integer:
    case TypeKind::year: {
      if (binary && cell->size() > sizeof(std::uint64_t)) return {};
      const Value number =
          binary ? of_integer(wire::binary_integer(*cell, type.is_unsigned)) : parse_number(*cell);
      if (number.kind != Kind::integer) return {};
      return number_of_type(type.kind == TypeKind::year ? Kind::year : Kind::integer, number.integer, type);
    }
    case TypeKind::decimal: {
      const Value number = parse_number(*cell);
      if (!number.is_exact_number()) return {};
      return {.kind = Kind::decimal,
              .is_unsigned = type.is_unsigned,
              .scale = number.scale,
              .text = std::string(*cell)};
    }
    case TypeKind::single:
    case TypeKind::real: {
      if (binary) return binary_float(*cell, type);
      const std::optional<double> number = type.kind == TypeKind::single
                                               ? std::optional<double>(number_in<float>(*cell))
                                               : number_in<double>(*cell);
      return number ? float_of_type(*number, type) : Value{};
    }
    case TypeKind::bits:
      return number_of_type(Kind::bits, wire::big_endian(*cell), type);
    case TypeKind::date:
    case TypeKind::datetime:
    case TypeKind::timestamp:
      return binary ? binary_temporal(*cell, type) : parse_date(*cell, Origin::column);
    case TypeKind::time:
      return binary ? binary_temporal(*cell, type) : parse_time(*cell, Origin::column);
    case TypeKind::text:
      return of_text(std::string(*cell), type.collation, Origin::column);
    case TypeKind::choice: {
      const auto member = std::find(type.members.begin(), type.members.end(), *cell);
      // The empty string is also what an invalid value shows as.
      if (member == type.members.end() || cell->empty()) return {};
      return stored_choice(static_cast<std::uint64_t>(member - type.members.begin()) + 1, type);
    }
    default:
      return {.kind = Kind::opaque, .text = std::string(*cell)};
  }
}

Value Value::of_image(std::string_view bytes, const ColumnType& type) {
  if (type.kind == TypeKind::other || type.compressed)
    return {.kind = Kind::opaque, .text = std::string(bytes)};
  if (type.kind == TypeKind::text) {
    Value value = of_text(std::string(bytes), type.collation, Origin::column);
    if (type.fixed_length && type.is_binary_string() && bytes.size() < type.length)
      value.text.resize(type.length);
    return value;
  }
  if (type.kind == TypeKind::decimal) return stored_decimal(bytes, type);
  if (bytes.empty() || bytes.size() > sizeof(std::uint64_t)) return {};
  const std::uint64_t number = wire::Reader(bytes).fixed(bytes.size());
  switch (type.kind) {
    case TypeKind::integer:
      return number_of_type(Kind::integer, wire::binary_integer(bytes, type.is_unsigned), type);
    case TypeKind::year:
      return number_of_type(Kind::year, number == 0 ? 0 : 1900 + number, type);
    case TypeKind::bits:
      return number_of_type(Kind::bits, wire::big_endian(bytes), type);
    case TypeKind::set:
      return number_of_type(Kind::set, number, type);
    case TypeKind::choice:
      return stored_choice(number, type);
    case TypeKind::single:
    case TypeKind::real:
      return binary_float(bytes, type);
    case TypeKind::date: {
      const auto date = static_cast<std::uint32_t>(number);
      return of_fields(Kind::date, {.year = date >> 9, .month = date >> 5 & 15, .day = date & 31}, 0,
                       Origin::column);
    }
    default:
      return stored_temporal(bytes, type);
  }
}

std::optional<std::string> Value::to_cell(const ColumnType& type, bool binary) const {
  std::string bytes;
  switch (type.kind) {
    case TypeKind::integer:
    case TypeKind::year: {
      const auto number = kind == Kind::year ? integer : units(0);
      if (!number || (!binary && type.zerofill)) return std::nullopt;
      if (!binary) return fmt::to_string(*number);
      const std::size_t size = type.kind == TypeKind::year ? 2 : std::bit_ceil(type.width / 8U);
      wire::put_fixed(bytes, static_cast<std::uint64_t>(*number), size);
      if (wire::binary_integer(bytes, type.is_unsigned) != *number) return std::nullopt;
      return bytes;
    }
    case TypeKind::decimal: {
      if (kind == Kind::quotient && scale == type.scale && !type.zerofill) return text;
      const auto count = units(type.scale);
      if (!count || type.zerofill) return std::nullopt;
      return of_units(*count, type.scale).text;
    }
    case TypeKind::single:
    case TypeKind::real:
      if (!binary || kind != (type.kind == TypeKind::single ? Kind::single : Kind::real)) return std::nullopt;
      if (kind == Kind::single)
        wire::put_fixed(bytes, std::bit_cast<std::uint32_t>(static_cast<float>(real)), 4);
      else
        wire::put_fixed(bytes, std::bit_cast<std::uint64_t>(real), 8);
      return bytes;
    case TypeKind::date:
    case TypeKind::datetime:
    case TypeKind::timestamp:
    case TypeKind::time: {
      const Kind shown = type.kind == TypeKind::date   ? Kind::date
                         : type.kind == TypeKind::time ? Kind::time
                                                       : Kind::datetime;
      if (kind != shown && !(kind == Kind::date && shown == Kind::datetime)) return std::nullopt;
      if (binary) return temporal_cell(*this);
      if (integer % microseconds_at(type.scale) != 0) return std::nullopt;
      return Value{.kind = shown, .scale = type.scale, .integer = integer}.to_text();
    }
    default:
      if (type.kind != TypeKind::text || (kind != Kind::text && kind != Kind::choice)) return std::nullopt;
      return text;
  }
}

}  // namespace rowstash::sql
