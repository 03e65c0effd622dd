#include "wire/value.hpp"

namespace rowstash::wire {
namespace {

/// The size of a binary value, or nothing where a length precedes it.
std::optional<std::size_t> fixed_size(Type type) {
  switch (type) {
    case Type::null:
      return 0;
    case Type::tiny:
      return 1;
    case Type::small:
    case Type::year:
      return 2;
    case Type::integer:
    case Type::medium:
    case Type::single:
      return 4;
    case Type::big:
    case Type::real:
      return 8;
    default:
      return std::nullopt;
  }
}

}  // namespace

bool is_integer(Type type) {
  return type == Type::tiny || type == Type::small || type == Type::medium || type == Type::integer ||
         type == Type::big;
}

bool is_string(Type type) {
  return type == Type::varchar || (type >= Type::tiny_blob && type <= Type::string);
}

std::string_view read_binary_value(Reader& in, Type type) {
  const auto size = fixed_size(type);
  return size ? in.bytes(*size) : in.lenenc_string();
}

void put_binary_value(std::string& out, Type type, std::string_view bytes) {
  if (!fixed_size(type)) put_lenenc(out, bytes.size());
  out.append(bytes);
}

Integer binary_integer(std::string_view bytes, bool is_unsigned) {
  const Integer value = Reader(bytes).fixed(bytes.size());
  const bool negative = !is_unsigned && !bytes.empty() && (bytes.back() & 0x80) != 0;
  return negative ? value - (Integer{1} << (8 * bytes.size())) : value;
}

}  // namespace rowstash::wire
