// How the server compares two values. Where it depends on the server, its version or its plan, the answer is
// Order::unknown.
#include <cmath>
#include <tuple>

#include "sql/quotient.hpp"
#include "sql/text.hpp"
#include "sql/value.hpp"

namespace rowstash::sql {
namespace {

Order reversed(Order order) {
  return order == Order::less ? Order::greater : order == Order::greater ? Order::less : order;
}

/// The parts of "-12.50", less the zeros at either end.
struct DecimalDigits {
  bool negative;
  std::string_view whole, fraction;

  explicit DecimalDigits(std::string_view text) : negative(text.starts_with('-')) {
    text.remove_prefix(negative ? 1 : 0);
    whole = text.substr(0, text.find('.'));
    fraction = text.substr(std::min(whole.size() + 1, text.size()));
    while (whole.starts_with('0')) whole.remove_prefix(1);
    while (fraction.ends_with('0')) fraction.remove_suffix(1);
    negative = negative && !(whole.empty() && fraction.empty());
  }
};

Order compare_exact(const Value& a, const Value& b) {
  if (a.kind == Value::Kind::integer && b.kind == Value::Kind::integer)
    return order_between(a.integer, b.integer);
  const std::string a_text = a.to_text(), b_text = b.to_text();
  const DecimalDigits x(a_text), y(b_text);
  if (x.negative != y.negative) return x.negative ? Order::less : Order::greater;
  const Order order = order_between(std::tuple(x.whole.size(), x.whole, x.fraction),
                                    std::tuple(y.whole.size(), y.whole, y.fraction));
  return x.negative ? reversed(order) : order;
}

/// Whether the server may round the constant to the column's type, and so come to another answer.
bool rounding_may_matter(const Value& column, const Value& constant) {
  if (column.origin != Value::Origin::column || !constant.is_constant()) return false;
  const double held = column.to_double(), given = constant.to_double();
  // An index clips the constant to the range of a float, and MariaDB does not check the row again.
  if (!column.is_exact_number() && (column.scale < ColumnType::floating || (column.is_unsigned && given < 0)))
    return true;
  if (column.kind == Value::Kind::single)
    return held != given && std::abs(held - given) <= std::abs(held) * 0x1p-22;
  if (!column.is_exact_number() || constant.kind == Value::Kind::integer) return false;
  const bool is_finer = constant.kind == Value::Kind::decimal
                            ? DecimalDigits(constant.text).fraction.size() > column.scale
                            : std::trunc(given) != given;
  return is_finer && std::abs(held - given) <= std::pow(10.0, -column.scale) + std::abs(held) * 0x1p-50;
}

/// `loosely` says that an exact number was given as a string, which MySQL compares as a double and MariaDB
/// as a decimal.
Order compare_numbers(const Value& a, const Value& b, bool loosely) {
  const bool exact = a.is_exact_number() && b.is_exact_number();
  if (rounding_may_matter(a, b) || rounding_may_matter(b, a)) return Order::unknown;
  if (exact && !loosely) return compare_exact(a, b);

  const double x = a.to_double(), y = b.to_double();
  if (!std::isfinite(x) || !std::isfinite(y)) return Order::unknown;
  // Floats with a fixed scale are equal when they are close, and so is what is computed from them.
  for (const Value* side : {&a, &b})
    if (!side->is_exact_number() && side->scale < ColumnType::floating &&
        std::abs(x - y) <= std::pow(10.0, -side->scale))
      return Order::unknown;
  if (x != y) return order_between(x, y);
  if (exact) return compare_exact(a, b) == Order::equal ? Order::equal : Order::unknown;
  // An exact column may be compared exactly with a double that the server has turned into its type.
  const Value& side = a.is_exact_number() ? a : b;
  const bool is_sure =
      !side.is_exact_number() || side.is_constant() || (std::abs(x) < 0x1p53 && side.units(0));
  return is_sure ? Order::equal : Order::unknown;
}

Order compare_number_with_text(const Value& number, const Value& text) {
  // MySQL may give a parameter the type of the other side.
  if (!text.is_readable_text() || (number.origin == Value::Origin::parameter && !text.is_constant()))
    return Order::unknown;
  const Value read =
      Value::parse_number(text.text, text.is_constant() ? text.origin : Value::Origin::computed);
  // In BETWEEN, MySQL may take such a string for a negative number.
  if (!read.is_number() || (read.kind == Value::Kind::integer && read.integer > INT64_MAX))
    return Order::unknown;
  const Order order = compare_numbers(number, read, true);
  // MariaDB reads text with an exponent as a decimal too, which may differ where the doubles are equal.
  return order == Order::equal && number.is_exact_number() && !read.is_exact_number() ? Order::unknown
                                                                                      : order;
}

Order compare_strings(const Value& a, const Value& b) {
  using Charset = Collation::Charset;
  if (a.collation.charset == Charset::unknown || b.collation.charset == Charset::unknown)
    return Order::unknown;
  if (a.is_constant() == b.is_constant() && a.collation != b.collation) return Order::unknown;
  const Collation& chosen = a.is_constant() ? b.collation : a.collation;
  const Collation& other = a.is_constant() ? a.collation : b.collation;
  // A constant that was converted on its way to a binary column no longer has the bytes that were sent.
  const bool same_charset = (chosen.charset == other.charset || chosen.charset == Charset::binary) &&
                            other.charset != Charset::ascii;
  return compare_text(a.text, b.text, chosen, same_charset);
}

/// The unit of the last digit that a column of dates or times holds, in microseconds.
std::int64_t resolution_of(const Value& value) {
  if (value.kind == Value::Kind::date) return DateTime::per_day;
  std::int64_t unit = DateTime::per_second;
  for (int i = 0; i < value.scale && unit > 1; ++i) unit /= 10;
  return unit;
}

Order compare_times(const Value& a, const Value& b) {
  const std::int64_t unit = resolution_of(a);
  const bool may_round = b.is_constant() && b.integer % unit != 0;
  return may_round && a.integer - b.integer < unit && b.integer - a.integer < unit
             ? Order::unknown
             : order_between(a.integer, b.integer);
}

/// `b` is the constant, if one of them is.
Order compare_dates(const Value& a, const Value& b, TimeZone zone) {
  constexpr std::int64_t hour = 3600 * DateTime::per_second;
  const auto x = a.fields().epoch(), y = b.fields().epoch();
  // Whether a constant that is no day of the calendar is an error, NULL or a value depends on sql_mode.
  if ((a.is_constant() && !x) || (b.is_constant() && !y)) return Order::unknown;
  const bool a_utc = a.kind == Value::Kind::timestamp, b_utc = b.kind == Value::Kind::timestamp;
  // A constant outside the range of TIMESTAMP is clipped in some plans.
  if (a_utc && b.is_constant() && (b.fields().year <= 1970 || b.fields().year >= 2038)) return Order::unknown;
  if (!x || !y) {
    const bool is_sure = a_utc == b_utc || a.integer == 0 || b.integer == 0;
    const bool may_round = b.is_constant() && b.integer % resolution_of(a) != 0 && a.integer != 0;
    return is_sure && !may_round ? order_between(a.integer, b.integer) : Order::unknown;
  }

  std::int64_t gap = *x - *y, doubt = 0;
  if (a_utc != b_utc && zone.offset)
    gap += (a_utc ? 1 : -1) * DateTime::per_second * *zone.offset;
  else if (!zone.offset && (a_utc != b_utc || (a_utc && gap != 0)))
    doubt = 25 * hour;
  if (b.is_constant() && b.integer % resolution_of(a) != 0) doubt += resolution_of(a);
  return std::abs(gap) < doubt ? Order::unknown : order_between<std::int64_t>(gap, 0);
}

/// For YEAR, BIT, ENUM and SET with an integer that is written in the statement.
Order compare_with_ordinal(const Value& a, const Value& b) {
  if (a.kind == Value::Kind::year) {
    // A constant of one or two digits stands for a year from 1970 to 2069, as does a YEAR(2).
    const Value number = b.is_readable_text() ? Value::parse_number(b.text) : b;
    const bool is_year =
        number.kind == Value::Kind::integer && number.integer > 1900 && number.integer <= 2155;
    return is_year && a.scale == 4 ? order_between(a.integer, number.integer) : Order::unknown;
  }
  const bool is_plain = b.kind == Value::Kind::integer && b.origin == Value::Origin::literal &&
                        b.integer >= 0 && b.integer <= INT64_MAX && a.integer <= INT64_MAX;
  return is_plain ? order_between(a.integer, b.integer) : Order::unknown;
}

/// How many of a string's first bytes the server is sure to sort by. Its sort key has max_sort_length bytes
/// at most, and on MariaDB only as many characters as the type holds of its widest, which is 63 for TINYTEXT.
std::size_t sorted_length(const Value& value, const ColumnType& type) {
  if (value.text.size() <= 10) return std::string::npos;
  const bool is_roomy =
      among(type.name, "char varchar binary varbinary text blob mediumtext mediumblob longtext longblob");
  // A Unicode collation gives one character of three bytes up to 18 weights.
  const bool expands = type.collation.rule == Collation::Rule::unicode_ci ||
                       type.collation.rule == Collation::Rule::unicode_cs;
  std::size_t weights = 0;
  for (std::size_t i = 0; i < value.text.size(); ++i) {
    weights += expands && is_high(value.text[i]) ? 6 : 1;
    if (weights > (is_roomy ? 100U : 60U)) return i;
  }
  return std::string::npos;
}

}  // namespace

Order compare(const Value& a, const Value& b, TimeZone zone) {
  using Kind = Value::Kind;
  if (a.is_null() || b.is_null()) return Order::null;
  if (a.kind == Kind::quotient || b.kind == Kind::quotient) return compare_quotients(a, b);
  if (a.is_constant() && !b.is_constant()) return reversed(compare(b, a, zone));
  if (a.is_number() && b.is_number()) return compare_numbers(a, b, false);
  if (a.is_number() && b.kind == Kind::text) return compare_number_with_text(a, b);
  if (a.kind == Kind::text && b.is_number()) return reversed(compare_number_with_text(b, a));
  if (a.kind == Kind::text && b.kind == Kind::text) return compare_strings(a, b);
  if (a.has_date() && b.has_date()) return compare_dates(a, b, zone);
  if (a.kind == Kind::time && b.kind == Kind::time) return compare_times(a, b);
  if (!b.is_constant()) return Order::unknown;

  if (a.has_date() || a.kind == Kind::time) {
    // In IN and BETWEEN, MySQL does not read a parameter as a time.
    if (!b.is_readable_text() || (!a.has_date() && b.origin == Value::Origin::parameter))
      return Order::unknown;
    const Value read =
        a.has_date() ? Value::parse_date(b.text, b.origin) : Value::parse_time(b.text, b.origin);
    return read.kind == Kind::unknown ? Order::unknown : compare(a, read, zone);
  }
  // An index takes a string that is no member but a number for the member of that number, and any other for
  // the empty value.
  if (a.kind == Kind::choice && b.kind == Kind::text)
    return a.integer != 0 && b.text.find_first_not_of("0123456789+- ") != std::string::npos
               ? compare_strings(a, b)
               : Order::unknown;
  const bool is_ordinal =
      a.kind == Kind::year || a.kind == Kind::bits || a.kind == Kind::choice || a.kind == Kind::set;
  return is_ordinal ? compare_with_ordinal(a, b) : Order::unknown;
}

Order sort_order(const Value& a, const Value& b, TimeZone zone) {
  using Kind = Value::Kind;
  if (a.kind == Kind::unknown || b.kind == Kind::unknown) return Order::unknown;
  if (a.is_null() || b.is_null()) return order_between(!a.is_null(), !b.is_null());
  if (a.kind == b.kind && (a.kind == Kind::single || a.kind == Kind::real))
    return order_between(a.real, b.real);
  const bool by_integer = a.has_date() || a.kind == Kind::bits || a.kind == Kind::choice ||
                          a.kind == Kind::set || (a.kind == Kind::year && a.scale == 4);
  return a.kind == b.kind && by_integer ? order_between(a.integer, b.integer) : compare(a, b, zone);
}

Order order_of_keys(const Value& a, const Value& b, const ColumnType& type, TimeZone zone) {
  const bool are_text = a.kind == Value::Kind::text && b.kind == Value::Kind::text;
  const std::size_t length =
      are_text ? std::min(sorted_length(a, type), sorted_length(b, type)) : std::string::npos;
  if (length == std::string::npos) return sort_order(a, b, zone);
  const auto cut = [length](const Value& value) {
    return Value::of_text(value.text.substr(0, length), value.collation, value.origin);
  };
  const Order order = sort_order(cut(a), cut(b), zone);
  return order == Order::equal ? Order::unknown : order;
}

}  // namespace rowstash::sql
