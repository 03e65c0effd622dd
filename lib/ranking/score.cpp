#include "ranking/score.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <chrono>
#include <cmath>

namespace rowstash::ranking {
namespace {

/// Decimals of this many digits never share a double.
constexpr std::size_t safe_digits = std::numeric_limits<double>::digits10;
constexpr std::int64_t safe_integer = std::int64_t{1} << std::numeric_limits<double>::digits;
constexpr std::int64_t per_second = 1'000'000, per_day = per_second * 86'400;
constexpr std::uint16_t zerofill_flag = 0x40;

bool is_digits(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

template <typename Number>
std::optional<Number> whole_text_as(std::string_view text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc{} && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}

/// The parts of "-12.50", less the zeros at either end.
struct Digits {
  std::string_view whole, fraction;
};

std::optional<Digits> digits_of(std::string_view text) {
  if (text.starts_with('-')) text.remove_prefix(1);
  const std::size_t point = text.find('.');
  Digits digits{text.substr(0, point), point == std::string_view::npos ? "0" : text.substr(point + 1)};
  if (!is_digits(digits.whole) || !is_digits(digits.fraction)) return std::nullopt;
  while (digits.whole.starts_with('0')) digits.whole.remove_prefix(1);
  while (digits.fraction.ends_with('0')) digits.fraction.remove_suffix(1);
  return digits;
}

std::optional<double> exact_decimal(std::string_view text) {
  const auto digits = digits_of(text);
  const auto value = digits ? whole_text_as<double>(text) : std::nullopt;
  if (!digits || !value) return std::nullopt;
  const bool fits = digits->fraction.empty() ? std::abs(*value) < static_cast<double>(safe_integer)
                                             : digits->whole.size() + digits->fraction.size() <= safe_digits;
  return fits ? value : std::nullopt;
}

/// The fields of "2024-02-29 13:00:00.12", of a date alone, or of "-838:59:59.5".
struct Moment {
  bool negative = false;
  std::int64_t year = 0, month = 0, day = 0, hour = 0, minute = 0, second = 0, microsecond = 0;

  std::int64_t time() const { return ((hour * 60 + minute) * 60 + second) * per_second + microsecond; }
};

std::optional<Moment> parse_moment(std::string_view text, bool has_date) {
  Moment moment;
  bool ok = true;
  const auto field = [&](std::string_view before, std::size_t size) {
    ok = ok && text.starts_with(before) && size <= text.size() - before.size() &&
         is_digits(text.substr(before.size(), size));
    if (!ok) return std::int64_t{0};
    const auto value = whole_text_as<std::int64_t>(text.substr(before.size(), size));
    text.remove_prefix(before.size() + size);
    return value.value_or(0);
  };
  if (has_date) {
    moment.year = field("", 4);
    moment.month = field("-", 2);
    moment.day = field("-", 2);
    if (ok && text.empty()) return moment;
    moment.hour = field(" ", 2);
  } else {
    moment.negative = text.starts_with('-');
    if (moment.negative) text.remove_prefix(1);
    moment.hour = field("", text.find(':') == 3 ? 3 : 2);
  }
  moment.minute = field(":", 2);
  moment.second = field(":", 2);
  if (text.size() > 1 && text.size() <= 7) {
    std::size_t places = text.size() - 1;
    for (moment.microsecond = field(".", places); places < 6; ++places) moment.microsecond *= 10;
  }
  return ok && text.empty() ? std::optional(moment) : std::nullopt;
}

// A date counts microseconds in years of 13 months of 32 days, which keeps zero and invalid dates in order.
// It counts from this year, so that a double holds every microsecond for 250 years either way.
constexpr std::int64_t middle_year = 2000, months = 13, days = 32;

std::optional<double> exact_moment(const Moment& moment, bool has_date) {
  std::int64_t count = moment.negative ? -moment.time() : moment.time();
  if (has_date)
    count += (((moment.year - middle_year) * months + moment.month) * days + moment.day) * per_day;
  const auto score = static_cast<double>(count);
  return static_cast<std::int64_t>(score) == count ? std::optional(score) : std::nullopt;
}

Moment moment_of(double score) {
  const std::int64_t count = static_cast<std::int64_t>(score) + middle_year * months * days * per_day;
  const std::int64_t day = count / per_day, second = count % per_day / per_second;
  return {false,         day / days / months, day / days % months, day % days,
          second / 3600, second / 60 % 60,    second % 60,         count % per_second};
}

/// The servers round a constant that is finer than its column in some plans and not in others.
std::optional<double> moment_bound(const Constant& constant, ScoreType type) {
  const bool is_date = constant.kind == Constant::Kind::string || constant.kind == Constant::Kind::temporal;
  const auto moment = is_date ? parse_moment(constant.text, true) : std::nullopt;
  if (!moment || moment->microsecond != 0 || (type == ScoreType::date && moment->time() != 0))
    return std::nullopt;
  const auto date = std::chrono::year(static_cast<int>(moment->year)) / static_cast<int>(moment->month) /
                    static_cast<int>(moment->day);
  const bool in_range =
      type == ScoreType::timestamp ? moment->year > 1970 && moment->year < 2038 : moment->year >= 1000;
  if (!date.ok() || !in_range || moment->hour > 23 || moment->minute > 59 || moment->second > 59)
    return std::nullopt;
  return exact_moment(*moment, true);
}

std::string decimal_cell(double score, std::size_t scale) {
  std::array<char, 64> buffer{};
  const auto end = std::to_chars(buffer.begin(), buffer.end(), score, std::chars_format::fixed).ptr;
  std::string text(buffer.begin(), end);
  if (scale == 0) return text;
  if (text.find('.') == std::string::npos) text.push_back('.');
  text.resize(text.find('.') + 1 + scale, '0');
  return text;
}

std::string moment_cell(const Moment& moment, const wire::Column& column, bool binary) {
  if (binary) {
    std::string bytes;
    wire::put_fixed(bytes, static_cast<std::uint64_t>(moment.year), 2);
    for (const std::int64_t part : {moment.month, moment.day, moment.hour, moment.minute, moment.second})
      bytes.push_back(static_cast<char>(part));
    wire::put_fixed(bytes, static_cast<std::uint64_t>(moment.microsecond), 4);
    const bool has_date = moment.year + moment.month + moment.day != 0;
    bytes.resize(moment.microsecond != 0 ? 11 : moment.time() != 0 ? 7 : has_date ? 4 : 0);
    return bytes;
  }
  std::string text = fmt::format("{:04}-{:02}-{:02}", moment.year, moment.month, moment.day);
  if (column.type == wire::Type::date) return text;
  text += fmt::format(" {:02}:{:02}:{:02}", moment.hour, moment.minute, moment.second);
  if (column.decimals != 0) text += fmt::format(".{:06}", moment.microsecond).substr(0, 1U + column.decimals);
  return text;
}

}  // namespace

std::optional<ScoreType> score_type(std::string_view type) {
  using enum ScoreType;
  static constexpr std::array<std::pair<std::string_view, ScoreType>, 12> types = {{{"tinyint", integer},
                                                                                    {"smallint", integer},
                                                                                    {"mediumint", integer},
                                                                                    {"int", integer},
                                                                                    {"bigint", integer},
                                                                                    {"decimal", decimal},
                                                                                    {"float", single},
                                                                                    {"double", real},
                                                                                    {"date", date},
                                                                                    {"datetime", datetime},
                                                                                    {"timestamp", timestamp},
                                                                                    {"time", time}}};
  for (const auto& known : types)
    if (known.first == type) return known.second;
  return std::nullopt;
}

double score_of(const sql::Value& value, ScoreType type) {
  using Kind = sql::Value::Kind;
  switch (value.kind) {
    case Kind::null:
      return null_score;
    case Kind::integer:
      return value.integer > -safe_integer && value.integer < safe_integer
                 ? static_cast<double>(value.integer)
                 : inexact_score;
    case Kind::single:
    case Kind::real:
      return std::isfinite(value.real) ? value.real : inexact_score;
    case Kind::decimal:
      return exact_decimal(value.text).value_or(inexact_score);
    case Kind::date:
    case Kind::datetime:
    case Kind::timestamp:
    case Kind::time: {
      const bool has_date = type != ScoreType::time;
      const auto moment = parse_moment(value.to_text(), has_date);
      return moment ? exact_moment(*moment, has_date).value_or(inexact_score) : inexact_score;
    }
    default:
      return inexact_score;
  }
}

std::optional<wire::Integer> Constant::integer() const {
  std::optional<wire::Integer> value = whole_text_as<std::int64_t>(text);
  if (!value) value = whole_text_as<std::uint64_t>(text);
  // Anything else may be compared as a double.
  const bool is_exact = kind == Kind::number || (value && *value > -safe_integer && *value < safe_integer);
  return is_exact ? value : std::nullopt;
}

std::optional<double> bound_of(const Constant& constant, ScoreType type, bool in_utc) {
  switch (type) {
    case ScoreType::integer:
      // MySQL may round an argument or a string to its column's type.
      if (constant.kind != Constant::Kind::number && !constant.integer()) return std::nullopt;
      return exact_decimal(constant.text);
    case ScoreType::decimal:
      return exact_decimal(constant.text);
    case ScoreType::single: {
      // An index rounds the constant to a float, and a scan does not.
      const auto bound = exact_decimal(constant.text);
      return bound && static_cast<float>(*bound) == *bound ? bound : std::nullopt;
    }
    case ScoreType::real:
      return digits_of(constant.text) && constant.text.size() <= 30 ? whole_text_as<double>(constant.text)
                                                                    : std::nullopt;
    case ScoreType::timestamp:
      return in_utc ? moment_bound(constant, type) : std::nullopt;
    case ScoreType::time:
      return std::nullopt;
    default:
      return moment_bound(constant, type);
  }
}

std::optional<std::string> integer_cell(wire::Integer value, const wire::Column& column, bool binary) {
  if (!wire::is_integer(column.type) || (column.flags & zerofill_flag) != 0) return std::nullopt;
  if (!binary) return fmt::to_string(value);
  std::string bytes;
  wire::put_fixed(bytes, static_cast<std::uint64_t>(value), sizeof(std::uint64_t));
  wire::Reader widest(bytes);
  return std::string(wire::read_binary_value(widest, column.type));
}

std::optional<std::string> score_cell(double score, ScoreType type, const wire::Column& column, bool binary) {
  if (type == ScoreType::integer) return integer_cell(static_cast<std::int64_t>(score), column, binary);
  if (type == ScoreType::decimal && column.type == wire::Type::new_decimal &&
      (column.flags & zerofill_flag) == 0)
    return decimal_cell(score, column.decimals);
  const bool is_date = (type == ScoreType::date && column.type == wire::Type::date) ||
                       (type == ScoreType::datetime && column.type == wire::Type::datetime);
  return is_date ? std::optional(moment_cell(moment_of(score), column, binary)) : std::nullopt;
}

}  // namespace rowstash::ranking
