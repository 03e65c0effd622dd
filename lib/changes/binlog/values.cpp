// The forms in which the servers store numbers and times.
#include <fmt/chrono.h>
#include <fmt/format.h>

#include <bit>

#include "changes/binlog/row_decoder.hpp"

namespace rowstash::changes {
namespace {

std::uint64_t big_endian(std::string_view bytes) {
  std::uint64_t value = 0;
  for (const char byte : bytes) value = value << 8 | static_cast<std::uint8_t>(byte);
  return value;
}

// Groups of nine digits in four bytes, with the odd digits at the outer ends. The first bit is flipped,
// and in a negative number so are all.
std::string decimal_text(std::string_view stored, const ColumnFormat& format) {
  std::string bytes(stored);
  const bool negative = (bytes[0] & 0x80) == 0;
  bytes[0] = static_cast<char>(bytes[0] ^ 0x80);
  if (negative)
    for (char& byte : bytes) byte = static_cast<char>(~byte);

  wire::Reader in(bytes);
  std::string text = "0";
  const auto read_group = [&](std::size_t digits) {
    if (digits > 0) text += fmt::format("{:0{}}", big_endian(in.bytes(decimal_size(digits))), digits);
  };
  const std::size_t whole = format.digits - format.decimals;
  read_group(whole % 9);
  for (std::size_t i = 0; i < whole / 9; ++i) read_group(9);
  text.erase(0, std::min(text.find_first_not_of('0'), text.size() - 1));
  if (format.decimals > 0) text += '.';
  for (std::size_t i = 0; i < format.decimals / 9U; ++i) read_group(9);
  read_group(format.decimals % 9U);
  return negative ? '-' + text : text;
}

/// A time is one big-endian number, whose last bytes each hold two digits' worth of a second.
struct Moment {
  std::uint64_t whole = 0;
  std::string fraction;  ///< With its point.

  Moment(std::uint64_t number, std::size_t decimals) {
    const std::size_t size = (decimals + 1) / 2;
    whole = number >> 8 * size;
    if (decimals > 0) fraction = fmt::format(".{:0{}}", number - (whole << 8 * size), 2 * size);
    fraction.resize(std::min(fraction.size(), decimals + 1));
  }
};

std::uint64_t sign_bit(std::string_view bytes) {
  return std::uint64_t{1} << (8 * bytes.size() - 1);
}

// Offset by its top bit: hours (10), minutes (6), seconds (6).
std::string time_text(std::string_view bytes, std::size_t decimals) {
  const auto stored = big_endian(bytes);
  const auto zero = sign_bit(bytes);
  const Moment time(stored < zero ? zero - stored : stored - zero, decimals);
  return fmt::format("{}{:02}:{:02}:{:02}{}", stored < zero ? "-" : "", time.whole >> 12,
                     time.whole >> 6 & 63, time.whole & 63, time.fraction);
}

// A set bit, year * 13 + month (17), day (5), hours (5), minutes (6), seconds (6).
std::string datetime_text(std::string_view bytes, std::size_t decimals) {
  const Moment time(big_endian(bytes) & ~sign_bit(bytes), decimals);
  const auto months = time.whole >> 22;
  return fmt::format("{:04}-{:02}-{:02} {:02}:{:02}:{:02}{}", months / 13, months % 13, time.whole >> 17 & 31,
                     time.whole >> 12 & 31, time.whole >> 6 & 63, time.whole & 63, time.fraction);
}

std::string timestamp_text(std::string_view bytes, std::size_t decimals) {
  const auto stored = big_endian(bytes);
  const Moment time(stored, decimals);
  if (stored == 0) return "0000-00-00 00:00:00" + time.fraction;
  return fmt::format("{:%Y-%m-%d %H:%M:%S}{}", fmt::gmtime(static_cast<std::time_t>(time.whole)),
                     time.fraction);
}

}  // namespace

Value decode_value(const Cell& cell, const ColumnFormat& format, bool is_unsigned) {
  using Kind = Value::Kind;
  using wire::Type;
  if (cell.state != Cell::State::present)
    return {cell.state == Cell::State::null ? Kind::null : Kind::absent};
  const auto bytes = cell.bytes;
  if (format.prefixed) return {format.opaque ? Kind::opaque : Kind::bytes, 0, 0, std::string(bytes)};
  const auto little_endian = [&] { return wire::Reader(bytes).fixed(bytes.size()); };
  switch (format.type) {
    case Type::year:
      return {Kind::integer, little_endian() == 0 ? 0 : 1900 + little_endian()};
    case Type::enumeration:
    case Type::set:
      return {Kind::integer, little_endian()};
    case Type::bit:
      return {Kind::integer, big_endian(bytes)};
    case Type::single:
      return {Kind::real, 0, std::bit_cast<float>(static_cast<std::uint32_t>(little_endian()))};
    case Type::real:
      return {Kind::real, 0, std::bit_cast<double>(little_endian())};
    case Type::new_decimal:
      return {Kind::decimal, 0, 0, decimal_text(bytes, format)};
    case Type::date: {
      const auto date = little_endian();
      return {Kind::temporal, 0, 0, fmt::format("{:04}-{:02}-{:02}", date >> 9, date >> 5 & 15, date & 31)};
    }
    case Type::time2:
      return {Kind::temporal, 0, 0, time_text(bytes, format.decimals)};
    case Type::datetime2:
      return {Kind::temporal, 0, 0, datetime_text(bytes, format.decimals)};
    case Type::timestamp2:
      return {Kind::temporal, 0, 0, timestamp_text(bytes, format.decimals)};
    default:
      return {Kind::integer, wire::binary_integer(bytes, is_unsigned)};
  }
}

}  // namespace rowstash::changes
