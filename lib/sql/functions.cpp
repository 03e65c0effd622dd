#include "sql/functions.hpp"

#include <fmt/format.h>
#include <openssl/evp.h>

#include <array>
#include <boost/algorithm/hex.hpp>
#include <cmath>
#include <utility>

#include "sql/operations.hpp"
#include "sql/quotient.hpp"
#include "sql/text.hpp"

namespace rowstash::sql {
namespace {

/// The server fails where the result leaves the range of its type.
Value checked_integer(wire::Integer number, bool is_unsigned) {
  const bool fits =
      is_unsigned ? number >= 0 && number <= UINT64_MAX : number >= INT64_MIN && number <= INT64_MAX;
  return fits ? Value{.kind = Value::Kind::integer, .is_unsigned = is_unsigned, .integer = number} : Value{};
}

Value integer_arithmetic(std::string_view sign, const Value& a, const Value& b) {
  const wire::Integer x = a.integer, y = b.integer;
  const bool is_unsigned = a.is_unsigned || b.is_unsigned;
  wire::Integer product = 0;
  if (sign == "+" || sign == "-") return checked_integer(sign == "+" ? x + y : x - y, is_unsigned);
  if (sign == "*" && !__builtin_mul_overflow(x, y, &product)) return checked_integer(product, is_unsigned);
  // MySQL fails to divide the least BIGINT, even by 1.
  if (sign == "div" && y != 0 && x != INT64_MIN) return checked_integer(x / y, is_unsigned);
  if (among(sign, "% mod") && y != 0) return checked_integer(x % y, a.is_unsigned);
  if (x < 0 || y < 0 || !among(sign, "& | ^")) return {};
  return checked_integer(sign == "&" ? x & y : sign == "|" ? x | y : x ^ y, true);
}

Value arithmetic(std::string_view sign, const Value& a, const Value& b) {
  using Kind = Value::Kind;
  // MySQL may give a parameter the type of the other side, and so round it.
  for (const Value* side : {&a, &b})
    if (side->origin == Value::Origin::parameter && side->kind != Kind::integer) return {};
  if (a.kind == Kind::integer && b.kind == Kind::integer) return integer_arithmetic(sign, a, b);
  if (!a.is_exact_number() || !b.is_exact_number() || !among(sign, "+ - *")) return {};
  const unsigned scale = sign == "*" ? a.scale + b.scale : std::max(a.scale, b.scale);
  const auto x = a.units(sign == "*" ? a.scale : scale), y = b.units(sign == "*" ? b.scale : scale);
  wire::Integer product = 0;
  if (!x || !y || scale > 30 || __builtin_mul_overflow(*x, sign == "*" ? *y : 1, &product)) return {};
  const wire::Integer units = sign == "*" ? product : sign == "+" ? *x + *y : *x - *y;
  Value result = Value::of_units(units, scale);
  // MySQL fails on a negative decimal only if both sides are unsigned.
  result.is_unsigned = a.is_unsigned && b.is_unsigned;
  return result.is_unsigned && units < 0 ? Value{} : result;
}

Value negated(Value value) {
  if (value.kind == Value::Kind::integer && !value.is_constant())
    return checked_integer(-value.integer, false);
  if (value.kind == Value::Kind::real) {
    value.real = -value.real;
    return value;
  }
  if (!value.is_exact_number()) return {};
  const std::string text = value.to_text();
  return Value::parse_number(text.starts_with('-') ? text.substr(1) : '-' + text);
}

Value of_date(std::string_view name, const Value& date, TimeZone zone) {
  auto instant = date.fields().epoch();
  const bool in_utc = date.kind == Value::Kind::timestamp;
  if (!instant || (in_utc && !zone.offset)) return {};
  const DateTime at = DateTime::since_epoch(*instant + (in_utc ? *zone.offset * DateTime::per_second : 0));
  if (name == "date") return Value::of_fields(Value::Kind::date, {false, at.year, at.month, at.day}, 0);
  // MySQL gives YEAR() the type of that name, with its rules for constants.
  if (name == "year") return {.kind = Value::Kind::year, .scale = 4, .integer = at.year};
  if (name == "month") return Value::of_integer(at.month);
  if (name == "hour") return Value::of_integer(at.hour);
  return among(name, "day dayofmonth") ? Value::of_integer(at.day) : Value{};
}

Value of_string(std::string_view name, Value value) {
  const bool is_binary = value.collation.charset == Collation::Charset::binary;
  if (value.collation.charset == Collation::Charset::unknown || !(is_binary || is_ascii(value.text)))
    return {};
  std::string& text = value.text;
  if (among(name, "length octet_length char_length character_length")) return Value::of_integer(text.size());
  if (name == "unhex") {
    if (text.size() % 2 != 0 || text.find_first_not_of("0123456789abcdefABCDEF") != std::string::npos)
      return {};
    return Value::of_text(boost::algorithm::unhex(text), Collation::named("binary"));
  }
  if (name == "md5") {
    std::array<unsigned char, 16> sum{};
    if (EVP_Digest(text.data(), text.size(), sum.data(), nullptr, EVP_md5(), nullptr) != 1) return {};
    return Value::of_text(fmt::format("{:02x}", fmt::join(sum, "")), Collation::named("ascii"));
  }
  if (!among(name, "lower lcase upper ucase")) return {};
  for (char& c : text)
    c = name[0] == 'l' ? lower(c) : c >= 'a' && c <= 'z' ? static_cast<char>(c - ('a' - 'A')) : c;
  return value;
}

/// Only where neither server warns. `digits` are those of a DECIMAL.
Value cast_number(std::string_view name, const Value& number, std::span<const Value> digits) {
  if (number.is_constant() || !number.is_exact_number()) return {};
  if (name == "as_double")
    return {.kind = Value::Kind::real, .scale = ColumnType::floating, .real = number.to_double()};
  if (name == "as_decimal") {
    const wire::Integer precision = digits[0].integer, scale = digits[1].integer;
    if (precision < 1 || precision > 65 || scale < 0 || scale > std::min<wire::Integer>(precision, 30))
      return {};
    const auto units = number.units(static_cast<unsigned>(scale));
    const bool fits = units && std::cmp_less_equal(fmt::to_string(*units < 0 ? -*units : *units).size(),
                                                   static_cast<int>(precision));
    return fits ? Value::of_units(*units, static_cast<unsigned>(scale)) : Value{};
  }
  const auto units = number.units(number.scale), one = Value::of_integer(1).units(number.scale);
  const bool is_unsigned = name == "as_unsigned";
  if (!units || !one || (is_unsigned && *units < 0)) return {};
  return checked_integer((*units + (*units < 0 ? -*one : *one) / 2) / *one, is_unsigned);
}

/// The digits must be written in the statement, as the type of the result depends on them.
Value round_number(const Value& number, std::span<const Value> digits) {
  const Value places = digits.empty() ? Value::of_integer(0) : digits.front();
  const bool is_plain =
      places.origin == Value::Origin::literal && places.integer >= 0 && places.integer <= UINT8_MAX;
  return is_plain && !number.is_constant() ? rounded(number, static_cast<unsigned>(places.integer)) : Value{};
}

/// One of the two is a constant, and the other's collation counts. Spaces are not padded here.
Value position_in_list(const Value& wanted, const Value& list) {
  const auto is_plain = [](const Value& value) {
    return value.is_readable_text() && std::ranges::all_of(value.text, is_printable);
  };
  if (wanted.is_constant() == list.is_constant() || !is_plain(wanted) || !is_plain(list) ||
      wanted.text.empty() || wanted.text.ends_with(' ') || wanted.text.find(',') != std::string::npos)
    return {};
  const Collation& collation = (wanted.is_constant() ? list : wanted).collation;
  if (collation.rule == Collation::Rule::unknown) return {};
  std::string_view rest = list.text;
  for (int position = 1; !rest.empty(); ++position) {
    const std::string_view item = rest.substr(0, rest.find(','));
    const Order order =
        item.ends_with(' ') ? Order::unknown : compare_text(wanted.text, item, collation, false);
    if (order == Order::unknown) return {};
    if (order == Order::equal) return Value::of_integer(position);
    rest.remove_prefix(std::min(item.size() + 1, rest.size()));
  }
  return Value::of_integer(0);
}

Value of_one(std::string_view name, const Value& value, TimeZone zone) {
  if (value.has_date()) return of_date(name, value, zone);
  if (value.kind == Value::Kind::text) return of_string(name, value);
  if (name == "md5" && value.kind == Value::Kind::integer && value.origin == Value::Origin::literal)
    return of_string(name, Value::of_text(value.to_text(), Collation::named("ascii")));
  if (name == "abs" && value.is_exact_number())
    return value.to_text().starts_with('-') ? negated(value) : value;
  return name == "-" ? negated(value) : Value{};
}

/// A character of a LIKE: a byte of ASCII or of a binary string, or one of these.
constexpr int any_run = -1, any_one = -2, doubtful = -3;

/// Nothing if it cannot be told where each character ends.
std::optional<std::vector<int>> like_characters(const Value& value, const Collation& rules,
                                                std::optional<char> escape) {
  using Charset = Collation::Charset;
  const Charset own = value.collation.charset;
  const bool by_bytes = rules.charset == Charset::binary;
  const bool reads_high =
      own == Charset::utf8 || own == Charset::latin1 || (by_bytes && own == Charset::binary);
  if (own == Charset::unknown || !(reads_high || is_ascii(value.text))) return std::nullopt;
  std::vector<int> characters;
  for (std::size_t i = 0; i < value.text.size(); ++i) {
    const bool escaped = escape == value.text[i];
    if (escaped && ++i == value.text.size()) return std::nullopt;
    const char c = value.text[i];
    if (escape && !escaped && (c == '%' || c == '_'))
      characters.push_back(c == '%' ? any_run : any_one);
    else if (by_bytes || is_printable(c))
      characters.push_back(static_cast<std::uint8_t>(rules.ignores_case() ? lower(c) : c));
    else if (own != Charset::utf8 || (c & 0xC0) != 0x80)
      characters.push_back(doubtful);
  }
  return characters;
}

/// `hopefully` takes each doubtful character to match.
bool like_match(std::span<const int> text, std::span<const int> pattern, bool hopefully) {
  std::size_t at = 0, next = 0, run_at = 0;
  std::optional<std::size_t> after_run;
  while (at < text.size()) {
    const bool more = next < pattern.size();
    if (more && pattern[next] == any_run) {
      after_run = ++next;
      run_at = at;
    } else if (more && (pattern[next] == any_one ||
                        (pattern[next] == doubtful || text[at] == doubtful ? hopefully
                                                                           : pattern[next] == text[at]))) {
      ++at;
      ++next;
    } else if (after_run) {
      next = *after_run;
      at = ++run_at;
    } else {
      return false;
    }
  }
  return std::ranges::all_of(pattern.subspan(next), [](int c) { return c == any_run; });
}

}  // namespace

Value apply(std::string_view name, std::span<const Value> operands, TimeZone zone) {
  Value result;
  if (can_apply(name, operands, zone))
    result = std::ranges::any_of(operands, &Value::is_null) ? Value{Value::Kind::null}
             : name.starts_with("as_") ? cast_number(name, operands[0], operands.subspan(1))
             : name == "round"         ? round_number(operands[0], operands.subspan(1))
             : operands.size() == 1    ? of_one(name, operands[0], zone)
             : name == "find_in_set"   ? position_in_list(operands[0], operands[1])
                                       : arithmetic(name, operands[0], operands[1]);
  const auto is_parameter = [](const Value& value) { return value.origin == Value::Origin::parameter; };
  result.origin = !std::ranges::all_of(operands, &Value::is_constant) ? Value::Origin::computed
                  : std::ranges::any_of(operands, is_parameter)       ? Value::Origin::parameter
                                                                      : Value::Origin::literal;
  return result;
}

Value add_interval(const Value& start, const Value& count, std::string_view unit) {
  constexpr std::int64_t second = DateTime::per_second, day = DateTime::per_day, most_units = 100'000;
  constexpr std::pair<std::string_view, std::int64_t> lengths[] = {
      {"second", second}, {"minute", 60 * second}, {"hour", 3600 * second}, {"day", day}, {"week", 7 * day}};
  const auto* const length =
      std::ranges::find_if(lengths, [&](const auto& each) { return same_word(unit, each.first); });
  const Value date = start.is_readable_text() ? Value::parse_date(start.text) : start;
  const auto instant = date.has_date() ? date.fields().epoch() : std::nullopt;
  if (length == std::end(lengths) || !instant || !start.is_constant() || count.kind != Value::Kind::integer ||
      count.integer < -most_units || count.integer > most_units)
    return {};
  const DateTime sum =
      DateTime::since_epoch(*instant + static_cast<std::int64_t>(count.integer) * length->second);
  if (!sum.epoch()) return {};
  return Value::of_fields(length->second < day ? Value::Kind::datetime : date.kind, sum, date.scale,
                          start.origin);
}

std::optional<bool> matches_like(const Value& subject, const Value& pattern, char escape) {
  if (subject.is_constant() || !pattern.is_constant() ||
      !can_evaluate(Operation::Form::like, type_of(subject), type_of(pattern)))
    return std::nullopt;
  const auto text = like_characters(subject, subject.collation, std::nullopt);
  const auto wanted = like_characters(pattern, subject.collation, escape);
  if (!text || !wanted) return std::nullopt;
  if (!like_match(*text, *wanted, true)) return false;
  // An index may miss a match whose other characters sort in an odd way.
  const bool is_plain = std::ranges::count(*text, doubtful) == 0 && like_match(*text, *wanted, false);
  return is_plain ? std::optional(true) : std::nullopt;
}

bool has_equality_keys(const ColumnType& type) {
  using Kind = ColumnType::Kind;
  if (type.kind == Kind::text) return type.collation.rule != Collation::Rule::unknown && !type.compressed;
  return type.kind == Kind::integer || type.kind == Kind::date || type.kind == Kind::datetime ||
         type.kind == Kind::choice;
}

bool is_storable(const Value& constant, const ColumnType& type) {
  using Kind = ColumnType::Kind;
  const bool is_text = constant.kind == Value::Kind::text;
  const Value number = is_text ? Value::parse_number(constant.text) : constant;
  const std::optional<wire::Integer> units = number.units(type.kind == Kind::decimal ? type.scale : 0);
  const auto has_no_finer_part = [&](const Value& time) {
    return time.integer %
               (type.kind == Kind::date ? DateTime::per_day : std::llround(std::pow(10, 6 - type.scale))) ==
           0;
  };
  switch (type.kind) {
    case Kind::integer:
      return units && *units >= type.min() && *units <= type.max();
    case Kind::decimal:
      return units && (*units >= 0 || !type.is_unsigned) &&
             std::abs(number.to_double()) < std::pow(10, type.precision - type.scale);
    case Kind::real:
      return number.is_number() && type.scale == ColumnType::floating && !type.is_unsigned;
    case Kind::year:
      return units && *units > 1900 && *units <= 2155;
    case Kind::date:
    case Kind::datetime:
    case Kind::timestamp: {
      const Value date = is_text ? Value::parse_date(constant.text) : constant;
      return date.has_date() && has_no_finer_part(date);
    }
    case Kind::time: {
      const Value time = is_text ? Value::parse_time(constant.text) : constant;
      return time.kind == Value::Kind::time && has_no_finer_part(time);
    }
    case Kind::text:
      if (!is_text || constant.text.size() > type.length) return false;
      if (type.is_binary_string()) return !type.fixed_length || constant.text.size() == type.length;
      return !constant.text.ends_with(' ');
    case Kind::choice:
      return is_text && !constant.text.ends_with(' ') && as_held(constant, type);
    default:
      return false;
  }
}

std::optional<Value> as_held(const Value& constant, const ColumnType& type) {
  using Kind = ColumnType::Kind;
  const bool is_text = constant.kind == Value::Kind::text;
  Value held;
  if (type.kind == Kind::integer) {
    const Value number = is_text ? Value::parse_number(constant.text) : constant;
    const bool is_small = number.kind == Value::Kind::real && std::abs(number.real) < 0x1p53;
    const auto whole = is_small ? static_cast<wire::Integer>(number.real) : number.units(0);
    // Past this, a comparison as doubles finds its neighbours too.
    if (!whole || (constant.kind != Value::Kind::integer && std::abs(number.to_double()) >= 0x1p53))
      return std::nullopt;
    held = Value::of_integer(*whole);
  } else if (type.kind == Kind::date || type.kind == Kind::datetime) {
    held = is_text ? Value::parse_date(constant.text) : constant;
    if (!held.has_date()) return std::nullopt;
    held.kind = type.kind == Kind::date ? Value::Kind::date : Value::Kind::datetime;
    held.scale = type.scale;
  } else if (type.kind == Kind::text && is_text) {
    held = Value::of_text(constant.text, type.collation);
  } else if (type.kind == Kind::choice) {
    for (std::size_t number = 1; number <= type.members.size(); ++number) {
      std::string image;
      wire::put_fixed(image, number, 2);
      Value member = Value::of_image(image, type);
      const Order order = compare(member, constant);
      if (order == Order::unknown || (order == Order::equal && held.kind != Value::Kind::unknown))
        return std::nullopt;
      if (order == Order::equal) held = std::move(member);
    }
  }
  held.origin = Value::Origin::column;
  return compare(held, constant) == Order::equal ? std::optional(held) : std::nullopt;
}

std::optional<std::string> equality_key(const Value& held, const ColumnType& type) {
  if (!has_equality_keys(type) || held.kind <= Value::Kind::opaque) return std::nullopt;
  const std::string_view text = held.text;
  if (type.is_binary_string()) return std::string(text.substr(0, text.find_last_not_of('\0') + 1));
  if (type.kind == ColumnType::Kind::text) {
    // Control characters are left out because Unicode collations ignore them.
    if (!std::ranges::all_of(text, is_printable)) return std::nullopt;
    return lower(text.substr(0, text.find_last_not_of(' ') + 1));
  }
  // The low 64 bits tell apart all the values of any one column.
  std::string bytes;
  wire::put_fixed(bytes, static_cast<std::uint64_t>(held.integer), 8);
  return bytes;
}

}  // namespace rowstash::sql
