#include "store/cell_text.hpp"

#include <fmt/core.h>

#include <bit>
#include <charconv>

namespace rowstash::store {
namespace {

using wire::Type;

/// Zero for a type that is not an integer.
std::size_t integer_size(Type type) {
  if (type == Type::tiny) return 1;
  if (type == Type::small || type == Type::year) return 2;
  if (type == Type::integer || type == Type::medium) return 4;
  return type == Type::big ? 8 : 0;
}

bool is_date(Type type) {
  return type == Type::date || type == Type::datetime || type == Type::timestamp;
}

/// Takes a number, and the one character after it, from the front of `text`.
template <typename Number = std::uint64_t>
Number take_number(std::string_view& text) {
  Number number = 0;
  const char* const end = std::from_chars(text.data(), text.data() + text.size(), number).ptr;
  text.remove_prefix(std::min(text.size(), static_cast<std::size_t>(end - text.data()) + 1));
  return number;
}

// hour (1), minute (1), second (1), and perhaps microseconds (4)
std::string clock_to_text(wire::Reader& in, std::uint64_t more_hours) {
  const std::uint64_t hours = more_hours + in.u8();
  const unsigned minutes = in.u8(), seconds = in.u8();
  std::string text = fmt::format("{:02}:{:02}:{:02}", hours, minutes, seconds);
  if (!in.empty()) text += fmt::format(".{:06}", in.u32());
  return text;
}

void put_clock(std::string& out, std::uint64_t hour, std::string_view rest) {
  wire::put_fixed(out, hour, 1);
  for (int part = 0; part < 2; ++part) wire::put_fixed(out, take_number(rest), 1);
  if (!rest.empty()) wire::put_fixed(out, take_number(rest), 4);
}

constexpr std::string_view zero_date = "0000-00-00", zero_time = "00:00:00";

// nothing, or year (2), month (1), day (1), and perhaps the clock
std::string date_to_text(wire::Reader in) {
  const unsigned year = in.u16(), month = in.u8(), day = in.u8();
  const std::string date = fmt::format("{:04}-{:02}-{:02}", year, month, day);
  return in.empty() ? date : date + ' ' + clock_to_text(in, 0);
}

std::string date_from_text(std::string_view text) {
  std::string out;
  if (text == zero_date) return out;
  for (const std::size_t size : {2U, 1U, 1U}) wire::put_fixed(out, take_number(text), size);
  if (text.empty()) return out;
  const std::uint64_t hour = take_number(text);
  put_clock(out, hour, text);
  return out;
}

// nothing, or whether it is negative (1), days (4) and the clock
std::string time_to_text(wire::Reader in) {
  const char* const sign = in.u8() != 0 ? "-" : "";
  const std::uint64_t days = in.u32();
  return sign + clock_to_text(in, days * 24);
}

std::string time_from_text(std::string_view text) {
  std::string out;
  if (text == zero_time) return out;
  const bool negative = text.starts_with('-');
  text.remove_prefix(negative ? 1 : 0);
  const std::uint64_t hours = take_number(text);
  wire::put_fixed(out, negative ? 1 : 0, 1);
  wire::put_fixed(out, hours / 24, 4);
  put_clock(out, hours % 24, text);
  return out;
}

}  // namespace

std::string cell_to_text(std::string_view cell, const wire::Column& column) {
  wire::Reader in(cell);
  if (integer_size(column.type) != 0)
    return fmt::format("{}", wire::binary_integer(cell, column.is_unsigned()));
  if (column.type == Type::single) return fmt::format("{}", std::bit_cast<float>(in.u32()));
  if (column.type == Type::real) return fmt::format("{}", std::bit_cast<double>(in.u64()));
  if (column.type == Type::time) return time_to_text(in);
  return is_date(column.type) ? date_to_text(in) : std::string(cell);
}

std::string cell_from_text(std::string_view text, const wire::Column& column) {
  std::string out;
  if (const std::size_t size = integer_size(column.type)) {
    const bool negative = text.starts_with('-');
    wire::put_fixed(
        out, negative ? static_cast<std::uint64_t>(take_number<std::int64_t>(text)) : take_number(text),
        size);
  } else if (column.type == Type::single) {
    wire::put_fixed(out, std::bit_cast<std::uint32_t>(take_number<float>(text)), 4);
  } else if (column.type == Type::real) {
    wire::put_fixed(out, std::bit_cast<std::uint64_t>(take_number<double>(text)), 8);
  } else if (column.type == Type::time) {
    out = time_from_text(text);
  } else {
    out = is_date(column.type) ? date_from_text(text) : std::string(text);
  }
  return out;
}

}  // namespace rowstash::store
