// One SQL value, wherever it came from, and how the server compares two of them.
#pragma once

#include <optional>

#include "sql/column_type.hpp"

namespace rowstash::sql {

struct Dialect;
struct Token;

/// The fields of a date, a time or both. The hour of a TIME goes up to 838.
struct DateTime {
  bool negative = false;
  std::uint32_t year = 0, month = 0, day = 0, hour = 0, minute = 0, second = 0, microsecond = 0;

  static constexpr std::int64_t per_second = 1'000'000, per_day = per_second * 86'400;

  /// From microseconds since 1970.
  static DateTime since_epoch(std::int64_t microseconds);
  /// The inverse. Nothing unless it is a day of the calendar and a time of that day.
  std::optional<std::int64_t> epoch() const;
  /// Microseconds since midnight.
  std::int64_t clock() const {
    return ((hour * std::int64_t{60} + minute) * 60 + second) * per_second + microsecond;
  }
};

/// A connection's time zone.
struct TimeZone {
  std::optional<std::int32_t> offset;  ///< Seconds ahead of UTC, if that never changes.

  /// From @@time_zone, with the system's name for it in place of SYSTEM.
  static TimeZone named(std::string_view name);
};

struct Value {
  enum class Kind : std::uint8_t {
    unknown,  ///< It could be anything, NULL too.
    null,
    opaque,   ///< Not NULL, but of no type that is understood. `text` may hold its bytes.
    integer,  ///< `integer`
    decimal,  ///< `text`, such as "-12.50", with `scale` digits after the point.
    single,   ///< `real`: a FLOAT, widened.
    real,     ///< `real`
    bits,     ///< `integer`
    year,     ///< `integer`, and in `scale` how many digits are shown.
    // In these three, `integer` counts microseconds from the year 0 in years of 13 months of 32 days, which
    // keeps zero and invalid dates in order.
    date,
    datetime,
    timestamp,  ///< From a row image, and so in UTC. A result shows a TIMESTAMP as a `datetime`.
    time,       ///< `integer`, in microseconds.
    text,       ///< `text`, in its collation's character set. CHAR lacks its padding, and BINARY has it.
    choice,     ///< An ENUM: `integer` counts from 1, and `text` is the member.
    set,        ///< `integer` has a bit for each member.
    /// A decimal that has more digits than `text` shows. `integer` has the next 18, and `real` is near it.
    quotient,
  };
  /// The server bends a constant to the column that it is compared with.
  enum class Origin : std::uint8_t {
    column,
    computed,  ///< From a column, whose collation it keeps.
    literal,
    hexadecimal,  ///< A literal that is a string or a number, as its place demands. Bit literals too.
    parameter,
  };

  Kind kind = Kind::unknown;
  Origin origin = Origin::column;
  bool is_unsigned = false;  ///< The server may fail where arithmetic with it goes below zero.
  std::uint8_t scale = 0;    ///< As in ColumnType.
  Collation collation;
  wire::Integer integer = 0;
  double real = 0;
  std::string text;

  // What cannot be read gives a value of kind `unknown`.

  /// A number, a string, NULL, TRUE or FALSE. `strings` is Collation::of_literals().
  static Value of_token(const Token& token, const Dialect& dialect, const Collation& strings);
  static Value of_parameter(const wire::Parameter& parameter, const Collation& strings);
  /// A result's cell, or a value as the server prints it. The text protocol rounds a FLOAT to six digits.
  static Value of_cell(std::optional<std::string_view> cell, const ColumnType& type, bool binary);
  /// A value that is not NULL as a row event has it, less any length prefix.
  static Value of_image(std::string_view bytes, const ColumnType& type);

  static Value of_integer(wire::Integer number, Origin origin = Origin::literal);
  /// `units` times ten to the power of minus `scale`.
  static Value of_units(wire::Integer units, unsigned scale, Origin origin = Origin::literal);
  static Value of_text(std::string text, const Collation& collation, Origin origin = Origin::literal);
  /// `kind` is one of the four from `date` to `time`.
  static Value of_fields(Kind kind, const DateTime& fields, unsigned scale, Origin origin = Origin::literal);
  /// An integer, a decimal or with an exponent a real, from text that is nothing but that number.
  static Value parse_number(std::string_view text, Origin origin = Origin::literal);
  /// A date or a datetime from "2024-02-29" or "2024-02-29 13:00:00.12", whether or not there is such a day.
  static Value parse_date(std::string_view text, Origin origin = Origin::literal);
  /// From "-838:59:59.5".
  static Value parse_time(std::string_view text, Origin origin = Origin::literal);

  bool is_null() const { return kind == Kind::null; }
  bool is_exact_number() const { return kind == Kind::integer || kind == Kind::decimal; }
  bool is_number() const { return is_exact_number() || kind == Kind::single || kind == Kind::real; }
  bool has_date() const { return kind == Kind::date || kind == Kind::datetime || kind == Kind::timestamp; }
  bool is_constant() const { return origin >= Origin::literal; }
  bool is_readable_text() const {
    return kind == Kind::text && origin != Origin::hexadecimal &&
           collation.charset != Collation::Charset::unknown;
  }

  /// An exact number in units of ten to the power of minus `places`. Nothing if digits would be lost, or be
  /// more than 36.
  std::optional<wire::Integer> units(unsigned places) const;
  /// The nearest double to a number.
  double to_double() const;
  /// Of a date or a time.
  DateTime fields() const;
  /// As the server prints it, but that a FLOAT or DOUBLE has the shortest form that reads back.
  std::string to_text() const;
  /// The cell that the server would send for it in a column of this type. Nothing for NULL, a value that the
  /// type does not hold as it is, and one that only the server can spell, as text with ZEROFILL.
  std::optional<std::string> to_cell(const ColumnType& type, bool binary) const;

  bool operator==(const Value&) const = default;
};

/// As the operators =, < and > compare on both servers, whichever plan they choose, and without a warning.
Order compare(const Value& a, const Value& b, TimeZone zone = {});

/// As ORDER BY sorts two values of one column: NULL comes first, and an ENUM goes by its number. Never
/// Order::null. The server may sort by only the first max_sort_length bytes of a string.
Order sort_order(const Value& a, const Value& b, TimeZone zone = {});

/// The same, whichever prefix of a string it goes by, as long as max_sort_length has not been lowered.
Order order_of_keys(const Value& a, const Value& b, const ColumnType& type, TimeZone zone);

}  // namespace rowstash::sql
