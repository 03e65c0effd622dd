#include "sql/value.hpp"

#include <boost/test/unit_test.hpp>

#include "sql/lexer.hpp"

namespace rowstash::sql {
namespace {

Value written(std::string_view text) {
  Scan scanned;
  scan(text, {}, scanned);
  return Value::of_token(scanned.tokens.at(0), {}, Collation::of_literals("utf8mb4", "utf8mb4_general_ci"));
}

}  // namespace

BOOST_AUTO_TEST_CASE(a_column_compares_with_a_literal_as_the_server_does_or_is_unknown) {
  using enum Order;
  const ColumnType general{"varchar(9)", "utf8mb4_general_ci"}, unicode{"varchar(9)", "utf8mb4_0900_ai_ci"};
  const ColumnType exact{"varchar(9)", "utf8mb4_bin"}, turkish{"varchar(9)", "utf8mb4_turkish_ci"};
  const ColumnType latin{"varchar(9)", "latin1_bin"}, sizes{"enum('small','large')", "utf8mb4_general_ci"};
  const struct {
    ColumnType type;
    const char *held, *literal;
    Order expected;
  } cases[] = {
      {"int", "1", "1", equal},
      {"int", "1", "'1'", equal},
      {"int", "1", "TRUE", equal},
      {"int", "1", "NULL", null},
      {"int", nullptr, "1", null},
      {"int", "1", "2.5", less},
      {"int", "2", "1.5", unknown},
      {"int", "1", "'1x'", unknown},
      {"int", "1", "X'31'", unknown},
      {"bigint unsigned", "18446744073709551615", "18446744073709551614", greater},
      {"bigint", "9007199254740993", "'9007199254740992'", unknown},
      {"bigint", "9007199254740993", "9007199254740992e0", unknown},
      {"decimal(8,2)", "-0.50", "0", less},
      {"decimal(8,2)", "10.00", "9.99", greater},
      {"decimal(8,2)", "1.50", "1.500", equal},
      {"decimal(65,0)", "100000000000000000000000000000000000000001",
       "100000000000000000000000000000000000000000", greater},
      {"float", "0.1", "0.1", unknown},
      {"float", "0.5", "0.5", equal},
      {"double", "0.1", "0.1", equal},
      {"double(8,2)", "0.10", "0.101", unknown},
      {"date", "2024-02-29", "'2024-02-29 00:00:00'", equal},
      {"date", "2024-02-29", "'2024-02-29 10:00:00'", unknown},
      {"date", "2024-02-29", "'2024-02-30'", unknown},
      {"date", "0000-00-00", "'2024-01-01'", less},
      {"datetime", "2024-02-01 00:00:00", "'2024-01-31 23:59:59.9'", unknown},
      {"datetime(6)", "2024-02-01 00:00:00.000000", "'2024-01-31 23:59:59.9'", greater},
      {"datetime", "2024-02-01 00:00:00", "20240201", unknown},
      {"time", "-01:00:00", "'00:30:00'", less},
      {"year", "2024", "24", unknown},
      {"year", "2024", "2024", equal},
      {general, "Ab ", "'aB'", equal},
      {general, "a_", "'ab'", greater},
      {general, "Müller", "'Smith'", less},
      {general, "Müller", "'Muller'", unknown},
      {general, "a\t", "'a'", unknown},
      {general, "abc", "0", unknown},
      {unicode, "a_", "'ab'", less},
      {unicode, "a_", "'a-'", unequal},
      {unicode, "a ", "'a'", unknown},
      {{"char(2)", "utf8mb4_0900_bin"}, "\tA", "' '", unknown},
      {exact, "é", "'e'", greater},
      {latin, "\xE9", "'é'", unknown},
      {turkish, "i", "'I'", unknown},
      {turkish, "i", "'i'", equal},
      {"varbinary(9)", "a ", "'a'", greater},
      {"varbinary(9)", "\x01\xFF", "0x1FF", equal},
      {sizes, "large", "'LARGE'", equal},
      {sizes, "large", "'small'", less},
      {sizes, "large", "2", equal},
      {sizes, "large", "'2'", unknown},
      {"json", "1", "1", unknown},
  };
  for (const auto& one : cases) {
    const auto cell = one.held != nullptr ? std::optional<std::string_view>(one.held) : std::nullopt;
    const Value held = Value::of_cell(cell, one.type, false), literal = written(one.literal);
    const Order mirrored = one.expected == less ? greater : one.expected == greater ? less : one.expected;
    BOOST_TEST((compare(held, literal) == one.expected && compare(literal, held) == mirrored),
               one.type.name << ' ' << cell.value_or("NULL") << " with " << one.literal);
  }
}

BOOST_AUTO_TEST_CASE(a_timestamp_compares_in_the_connections_zone) {
  const Value held = Value::of_image("\x68\x3C\x78\x80", "timestamp");
  BOOST_TEST(held.to_text() == "2025-06-01 15:57:52");
  const Value midnight = written("'2025-06-02'");
  BOOST_CHECK(compare(held, midnight, TimeZone::named("UTC")) == Order::less);
  BOOST_CHECK(compare(held, midnight, TimeZone::named("+09:00")) == Order::greater);
  BOOST_CHECK(compare(held, midnight, TimeZone::named("Asia/Tokyo")) == Order::unknown);
  BOOST_CHECK(compare(held, written("'2025-06-04'"), TimeZone::named("Asia/Tokyo")) == Order::less);
}

BOOST_AUTO_TEST_CASE(text_survives_the_binary_protocol) {
  const std::pair<ColumnType, const char*> cases[] = {{"tinyint", "-128"},
                                                      {"mediumint unsigned", "16777215"},
                                                      {"bigint unsigned", "18446744073709551615"},
                                                      {"float", "0.1"},
                                                      {"double", "1e+300"},
                                                      {"decimal(8,2)", "-0.05"},
                                                      {"date", "0000-00-00"},
                                                      {"datetime", "2024-02-29 00:00:00"},
                                                      {"datetime(3)", "9999-12-31 23:59:59.120"},
                                                      {"time(6)", "-838:59:58.000001"},
                                                      {"time", "00:00:00"}};
  for (const auto& [type, text] : cases) {
    const auto cell = Value::of_cell(text, type, false).to_cell(type, true);
    BOOST_TEST(Value::of_cell(cell, type, true).to_text() == text);
  }
  BOOST_TEST(!Value::of_integer(128).to_cell("tinyint", true));
  BOOST_TEST(!written("1.005").to_cell("decimal(8,2)", false));
}

}  // namespace rowstash::sql
