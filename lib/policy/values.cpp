#include "policy/values.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <numeric>
#include "sql/text.hpp"

namespace rowstash::policy {

namespace {

struct Unit {
  std::int64_t worth;
  std::string_view names[5];
};

constexpr Unit time_units[] = {
    {86'400'000, {"d", "day", "days"}},
    {3'600'000, {"h", "hr", "hrs", "hour", "hours"}},
    {60'000, {"m", "min", "mins", "minute", "minutes"}},
    {1000, {"s", "sec", "secs", "second", "seconds"}},
    {1, {"ms", "msec", "millis", "millisecond", "milliseconds"}},
};

constexpr Unit size_units[] = {
    {std::int64_t{1} << 40, {"tb", "t", "tib", "ti"}},
    {std::int64_t{1} << 30, {"gb", "g", "gib", "gi"}},
    {std::int64_t{1} << 20, {"mb", "m", "mib", "mi"}},
    {std::int64_t{1} << 10, {"kb", "k", "kib", "ki"}},
    {1, {"b", "byte", "bytes"}},
};

struct Amount {
  double number = 0;
  std::int64_t worth = 0;  ///< Zero if it has no unit.
};

/// Takes a number and its unit, if any, off the front of `text`.
std::optional<Amount> take_amount(std::string_view& text, std::span<const Unit> units) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789."));
  Amount amount;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), amount.number);
  if (error != std::errc() || end != digits.end()) return std::nullopt;
  text = sql::trim(text.substr(digits.size()));
  if (text.empty()) return amount;

  const std::string_view word = text.substr(0, text.find_first_of("0123456789 \t"));
  text = sql::trim(text.substr(word.size()));
  for (const Unit& unit : units)
    for (const std::string_view name : unit.names)
      if (!name.empty() && sql::same_word(name, word)) return Amount{amount.number, unit.worth};
  return std::nullopt;
}

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replaced = diagonal + (sql::lower(letter) == sql::lower(b[j - 1]) ? 0 : 2);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::optional<Duration> parse_duration(std::string_view text) {
  constexpr double year = 366 * 86'400'000.0;
  text = sql::trim(text);
  double total = 0;
  do {
    const std::optional<Amount> amount = take_amount(text, time_units);
    if (!amount || (amount->worth == 0 && amount->number != 0)) return std::nullopt;
    total += amount->number * static_cast<double>(amount->worth);
  } while (!text.empty());
  if (total > year || (total > 0 && total < 1)) return std::nullopt;
  return Duration(std::llround(total));
}

std::string format_duration(Duration duration) {
  for (const Unit& unit : time_units)
    if (duration.count() >= unit.worth && duration.count() % unit.worth == 0)
      return fmt::format("{}{}", duration.count() / unit.worth, unit.names[0]);
  return "0s";
}

std::optional<std::size_t> parse_size(std::string_view text) {
  text = sql::trim(text);
  const std::optional<Amount> amount = take_amount(text, size_units);
  if (!amount || !text.empty()) return std::nullopt;
  // Whoever writes 256 does not mean bytes.
  if (amount->worth == 0 && amount->number != 0 && amount->number < 1024) return std::nullopt;
  const double bytes = amount->number * static_cast<double>(std::max<std::int64_t>(amount->worth, 1));
  if (bytes > 0x1p50) return std::nullopt;
  return static_cast<std::size_t>(bytes);
}

std::string_view nearest(std::string_view given, std::span<const std::string_view> names) {
  // By the share of letters that differ, or short names would be nearest to everything.
  const auto distance = [given](std::string_view name) {
    return static_cast<double>(edit_distance(given, name)) / static_cast<double>(given.size() + name.size());
  };
  return *std::ranges::min_element(names, {}, distance);
}

}  // namespace rowstash::policy
