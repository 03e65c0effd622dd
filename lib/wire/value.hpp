// Column types, and values as the binary protocol carries them.
#pragma once

#include <optional>

#include "wire/bytes.hpp"

namespace rowstash::wire {

// clang-format off
enum class Type : std::uint8_t {
  decimal = 0, tiny = 1, small = 2, integer = 3, single = 4, real = 5, null = 6, timestamp = 7, big = 8,
  medium = 9, date = 10, time = 11, datetime = 12, year = 13, new_date = 14, varchar = 15, bit = 16,
  timestamp2 = 17, datetime2 = 18, time2 = 19, vector = 242, json = 245, new_decimal = 246,
  enumeration = 247, set = 248, tiny_blob = 249, medium_blob = 250, long_blob = 251, blob = 252,
  var_string = 253, string = 254, geometry = 255,
};
// clang-format on

bool is_integer(Type type);
/// Whether a value of this type is a run of characters or bytes.
bool is_string(Type type);

/// Reads one value of the binary protocol, and gives its bytes less any length prefix.
std::string_view read_binary_value(Reader& in, Type type);
void put_binary_value(std::string& out, Type type, std::string_view bytes);

/// Holds every BIGINT, signed or not.
__extension__ using Integer = __int128;

/// The number in the bytes of a binary value of an integer type.
Integer binary_integer(std::string_view bytes, bool is_unsigned);

/// One argument of a prepared statement. It borrows the command's bytes.
struct Parameter {
  Type type = Type::null;
  bool is_unsigned = false;
  bool is_null = true;
  std::string_view bytes;

  std::optional<Integer> integer() const {
    if (is_null || !is_integer(type)) return std::nullopt;
    return binary_integer(bytes, is_unsigned);
  }
};

}  // namespace rowstash::wire
