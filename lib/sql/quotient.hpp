// Division, averages and rounding of exact numbers.
//
// The server divides to a multiple of nine digits, and shows fewer. Whether the next operation gets all of
// them depends on its plan, so a Value::Kind::quotient gives a result only where that makes no difference.
#pragma once

#include "sql/value.hpp"

namespace rowstash::sql {

/// A decimal if the digits that are shown are all there are, and else a quotient. `more_digits` is
/// div_precision_increment. A dividend whose origin is a column is sure to have the scale of its type.
Value divide(const Value& dividend, const Value& divisor, unsigned more_digits);

/// Of two exact numbers or quotients.
Order compare_quotients(const Value& a, const Value& b);

/// ROUND() of an exact number or a quotient, to so many digits after the point.
Value rounded(const Value& number, unsigned places);

}  // namespace rowstash::sql
