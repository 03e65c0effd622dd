#include "ranking/score.hpp"

#include <array>
#include <charconv>
#include <cmath>

namespace rowstash::ranking {
namespace {

using TypeKind = sql::ColumnType::Kind;
using ValueKind = sql::Value::Kind;

constexpr wire::Integer safe_integer = wire::Integer{1} << std::numeric_limits<double>::digits;
/// Decimals of 15 digits never share a double.
constexpr unsigned safe_digits = std::numeric_limits<double>::digits10;
constexpr wire::Integer safe_units = 1'000'000'000'000'000;

/// Dates count from this year, so that a double holds every microsecond for 250 years either way.
wire::Integer middle_date() {
  return sql::Value::of_fields(ValueKind::date, {.year = 2000}, 0).integer;
}

std::optional<double> exact_number(const sql::Value& number) {
  for (unsigned places = 0; places <= safe_digits; ++places) {
    const auto units = number.units(places);
    const wire::Integer limit = places == 0 ? safe_integer : safe_units;
    if (units) return *units > -limit && *units < limit ? std::optional(number.to_double()) : std::nullopt;
  }
  return std::nullopt;
}

std::optional<double> exact_time(const sql::Value& value) {
  const wire::Integer count = value.integer - (value.has_date() ? middle_date() : 0);
  const auto score = static_cast<double>(count);
  return static_cast<wire::Integer>(score) == count ? std::optional(score) : std::nullopt;
}

/// A string or a DOUBLE argument as the number that it spells.
sql::Value spelt_number(const sql::Value& constant) {
  const bool is_double = constant.kind == ValueKind::real && constant.origin == sql::Value::Origin::parameter;
  return is_double || constant.kind == ValueKind::text ? sql::Value::parse_number(constant.to_text())
                                                       : constant;
}

/// The servers round a constant that is finer than its column in some plans and not in others.
std::optional<double> date_bound(const sql::Value& constant, TypeKind type) {
  const sql::Value date = constant.kind == ValueKind::text ? sql::Value::parse_date(constant.text) : constant;
  if (!date.has_date()) return std::nullopt;
  const sql::DateTime at = date.fields();
  const bool in_range = type == TypeKind::timestamp ? at.year > 1970 && at.year < 2038 : at.year >= 1000;
  if (!at.epoch() || !in_range || at.microsecond != 0 || (type == TypeKind::date && at.clock() != 0))
    return std::nullopt;
  return exact_time(date);
}

}  // namespace

double score_of(const sql::Value& value) {
  if (value.is_null()) return null_score;
  if (value.is_exact_number()) return exact_number(value).value_or(inexact_score);
  if (value.is_number()) return std::isfinite(value.real) ? value.real : inexact_score;
  if (value.has_date() || value.kind == ValueKind::time) return exact_time(value).value_or(inexact_score);
  return inexact_score;
}

sql::Value value_of(double score, TypeKind type) {
  if (type == TypeKind::date || type == TypeKind::datetime)
    return {.kind = type == TypeKind::date ? ValueKind::date : ValueKind::datetime,
            .integer = static_cast<wire::Integer>(score) + middle_date()};
  if (type != TypeKind::integer && type != TypeKind::decimal) return {};
  std::array<char, 64> digits{};
  const char* const end = std::to_chars(digits.begin(), digits.end(), score, std::chars_format::fixed).ptr;
  return sql::Value::parse_number({digits.data(), end});
}

std::optional<wire::Integer> exact_integer(const sql::Value& constant) {
  if (constant.kind == ValueKind::integer) return constant.integer;
  // Anything else may be compared as a double.
  const sql::Value number = spelt_number(constant);
  return number.scale == 0 && exact_number(number) ? number.units(0) : std::nullopt;
}

std::optional<double> bound_of(const sql::Value& constant, TypeKind type, bool in_utc) {
  const sql::Value number = spelt_number(constant);
  switch (type) {
    case TypeKind::integer: {
      // MySQL may round an argument or a string to its column's type.
      const bool is_literal = constant.is_exact_number() && constant.origin == sql::Value::Origin::literal;
      return is_literal || exact_integer(constant) ? exact_number(number) : std::nullopt;
    }
    case TypeKind::decimal:
      return exact_number(number);
    case TypeKind::single: {
      // An index rounds the constant to a float, and a scan does not.
      const auto bound = exact_number(number);
      return bound && static_cast<float>(*bound) == *bound ? bound : std::nullopt;
    }
    case TypeKind::real:
      return number.is_exact_number() && number.text.size() <= 30 ? std::optional(number.to_double())
                                                                  : std::nullopt;
    case TypeKind::timestamp:
      return in_utc ? date_bound(constant, type) : std::nullopt;
    case TypeKind::time:
      return std::nullopt;
    default:
      return date_bound(constant, type);
  }
}

}  // namespace rowstash::ranking
