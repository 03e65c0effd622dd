#include "sql/quotient.hpp"

#include <cmath>

namespace rowstash::sql {
namespace {

constexpr unsigned longest_fraction = 30;
/// The server computes with this many digits at a time.
constexpr unsigned digits_in_a_word = 9;

wire::Integer power_of_ten(unsigned exponent) {
  wire::Integer power = 1;
  for (unsigned i = 0; i < exponent; ++i) power *= 10;
  return power;
}

wire::Integer size_of(wire::Integer number) {
  return number < 0 ? -number : number;
}

/// The servers differ on whether a zero keeps its sign.
Value with_sign(bool is_negative, wire::Integer size, unsigned scale) {
  if (is_negative && size == 0) return {};
  return Value::of_units(is_negative ? -size : size, scale, Value::Origin::computed);
}

}  // namespace

Value divide(const Value& dividend, const Value& divisor, unsigned more_digits) {
  const unsigned scale = dividend.scale + more_digits;
  const std::optional<wire::Integer> above = dividend.units(scale + divisor.scale),
                                     below = divisor.units(divisor.scale);
  if (!above || !below || *below == 0 || size_of(*below) > INT64_MAX || scale > longest_fraction) return {};
  const wire::Integer step = size_of(*below), rest = size_of(*above) % step;
  Value result = with_sign(*above != 0 && (*above < 0) != (*below < 0),
                           size_of(*above) / step + (2 * rest >= step ? 1 : 0), scale);
  result.is_unsigned = dividend.is_unsigned && divisor.is_unsigned;
  // A dividend that was computed may have lost its zeros, and the server then stops sooner.
  const unsigned least_kept = (more_digits + digits_in_a_word - 1) / digits_in_a_word * digits_in_a_word;
  if (dividend.origin != Value::Origin::column && scale > least_kept &&
      size_of(*above) / step % power_of_ten(scale - least_kept) != 0)
    return {};
  if (rest == 0 || result.kind == Value::Kind::unknown) return result;

  // The server goes by the digits that each operand happens to have. It must be sure to get past those that
  // are shown, and to stop at the same one in every row.
  const bool is_sure = dividend.origin == Value::Origin::column
                           ? scale % digits_in_a_word != 0
                           : dividend.scale < more_digits && scale < digits_in_a_word;
  if (!is_sure || divisor.scale != 0) return {};
  result.kind = Value::Kind::quotient;
  result.integer = rest * power_of_ten(2 * digits_in_a_word) / step;
  result.real = dividend.to_double() / divisor.to_double();
  return result;
}

Order compare_quotients(const Value& a, const Value& b) {
  const auto is_quotient = [](const Value& value) { return value.kind == Value::Kind::quotient; };
  if (!(is_quotient(a) || a.is_exact_number()) || !(is_quotient(b) || b.is_exact_number()))
    return Order::unknown;
  if (a.kind == b.kind && a.text == b.text && a.integer == b.integer) return Order::equal;
  const double x = a.to_double(), y = b.to_double();
  const int coarsest = std::min<int>(is_quotient(a) ? a.scale : b.scale, is_quotient(b) ? b.scale : a.scale);
  const double doubt = 1.01 * std::pow(10.0, -coarsest) + std::abs(x) * 0x1p-48;
  return std::abs(x - y) > doubt ? order_between(x, y) : Order::unknown;
}

Value rounded(const Value& number, unsigned places) {
  const bool is_quotient = number.kind == Value::Kind::quotient;
  if (places >= number.scale) return is_quotient || places > longest_fraction ? Value{} : number;
  const auto units = (is_quotient ? Value::parse_number(number.text) : number).units(number.scale);
  if (!units || number.scale > longest_fraction) return {};
  const wire::Integer step = power_of_ten(number.scale - places), rest = size_of(*units) % step;
  // It may have been rounded up to this half.
  if (is_quotient && 2 * rest == step) return {};
  Value result = with_sign(*units < 0, size_of(*units) / step + (2 * rest >= step ? 1 : 0), places);
  result.is_unsigned = number.is_unsigned;
  return result;
}

}  // namespace rowstash::sql
