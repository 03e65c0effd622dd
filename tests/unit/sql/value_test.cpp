#include "sql/value.hpp"

#include <boost/test/unit_test.hpp>

#include "sql/functions.hpp"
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
      {ColumnType("int"), "1", "1", equal},
      {ColumnType("int"), "1", "'1'", equal},
      {ColumnType("int"), "1", "TRUE", equal},
      {ColumnType("int"), "1", "NULL", null},
      {ColumnType("int"), nullptr, "1", null},
      {ColumnType("int"), "1", "2.5", less},
      {ColumnType("int"), "2", "1.5", unknown},
      {ColumnType("int"), "1", "'1x'", unknown},
      {ColumnType("int"), "1", "X'31'", unknown},
      {ColumnType("bigint unsigned"), "18446744073709551615", "18446744073709551614", greater},
      {ColumnType("bigint"), "9007199254740993", "'9007199254740992'", unknown},
      {ColumnType("bigint"), "9007199254740993", "9007199254740992e0", unknown},
      {ColumnType("decimal(8,2)"), "-0.50", "0", less},
      {ColumnType("decimal(8,2)"), "10.00", "9.99", greater},
      {ColumnType("decimal(8,2)"), "1.50", "1.500", equal},
      {ColumnType("decimal(65,0)"), "100000000000000000000000000000000000000001",
       "100000000000000000000000000000000000000000", greater},
      {ColumnType("float"), "0.1", "0.1", unknown},
      {ColumnType("float"), "0.5", "0.5", equal},
      {ColumnType("double"), "0.1", "0.1", equal},
      {ColumnType("double(8,2)"), "0.10", "0.101", unknown},
      {ColumnType("date"), "2024-02-29", "'2024-02-29 00:00:00'", equal},
      {ColumnType("date"), "2024-02-29", "'2024-02-29 10:00:00'", unknown},
      {ColumnType("date"), "2024-02-29", "'2024-02-30'", unknown},
      {ColumnType("date"), "0000-00-00", "'2024-01-01'", less},
      {ColumnType("datetime"), "2024-02-01 00:00:00", "'2024-01-31 23:59:59.9'", unknown},
      {ColumnType("datetime(6)"), "2024-02-01 00:00:00.000000", "'2024-01-31 23:59:59.9'", greater},
      {ColumnType("datetime"), "2024-02-01 00:00:00", "20240201", unknown},
      {ColumnType("time"), "-01:00:00", "'00:30:00'", less},
      {ColumnType("year"), "2024", "24", unknown},
      {ColumnType("year"), "2024", "2024", equal},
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
      {ColumnType("varbinary(9)"), "a ", "'a'", greater},
      {ColumnType("varbinary(9)"), "\x01\xFF", "0x1FF", equal},
      {sizes, "large", "'LARGE'", equal},
      {sizes, "large", "'small'", less},
      {sizes, "large", "2", equal},
      {sizes, "large", "'2'", unknown},
      {ColumnType("json"), "1", "1", unknown},
  };
  for (const auto& one : cases) {
    const auto cell = one.held != nullptr ? std::optional<std::string_view>(one.held) : std::nullopt;
    const Value held = Value::of_cell(cell, one.type, false), literal = written(one.literal);
    const Order mirrored = one.expected == less ? greater : one.expected == greater ? less : one.expected;
    BOOST_TEST((compare(held, literal) == one.expected && compare(literal, held) == mirrored),
               one.type.name << ' ' << cell.value_or("NULL") << " with " << one.literal);
  }
}

BOOST_AUTO_TEST_CASE(a_constant_is_storable_unless_its_column_would_round_or_cut_it) {
  const struct {
    const char *type, *kept, *changed;
  } cases[] = {{"tinyint unsigned", "255", "256"},
               {"bigint unsigned", "'0'", "'-1'"},
               {"int", "2.0", "1.5"},
               {"decimal(6,2)", "1.010", "1.005"},
               {"decimal(6,2)", "9999.99", "10000"},
               {"decimal(6,2) unsigned", "0", "'-0.5'"},
               {"year(4)", "2024", "24"},
               {"date", "'2024-01-01 00:00:00'", "'2024-01-01 10:00:00'"},
               {"datetime(1)", "'2024-01-01 00:00:01.2'", "'2024-01-01 00:00:01.25'"},
               {"time", "'10:00:01'", "'10:00:01.5'"},
               {"binary(3)", "'abc'", "'d'"},
               {"varbinary(3)", "'d '", "1"},
               {"char(3)", "'d'", "'d '"},
               {"varchar(3)", "'1'", "1"},
               {"varchar(3)", "'abc'", "'abcd'"},
               {"enum('a','b')", "'b'", "'2'"},
               {"enum('a','b')", "'A'", "'a '"}};
  for (const auto& [declared, kept, changed] : cases) {
    const bool is_collated =
        std::string_view(declared).find("char") != std::string_view::npos || declared[0] == 'e';
    const ColumnType type(declared, is_collated ? "utf8mb4_general_ci" : "");
    BOOST_TEST(is_storable(written(kept), type), declared << ' ' << kept);
    BOOST_TEST(!is_storable(written(changed), type), declared << ' ' << changed);
  }
}

BOOST_AUTO_TEST_CASE(a_timestamp_compares_in_the_connections_zone) {
  const Value held = Value::of_image("\x68\x3C\x78\x80", ColumnType("timestamp"));
  BOOST_TEST(held.to_text() == "2025-06-01 15:57:52");
  const Value midnight = written("'2025-06-02'");
  BOOST_CHECK(compare(held, midnight, TimeZone::named("UTC")) == Order::less);
  BOOST_CHECK(compare(held, midnight, TimeZone::named("+09:00")) == Order::greater);
  BOOST_CHECK(compare(held, midnight, TimeZone::named("Asia/Tokyo")) == Order::unknown);
  BOOST_CHECK(compare(held, written("'2025-06-04'"), TimeZone::named("Asia/Tokyo")) == Order::less);
}

BOOST_AUTO_TEST_CASE(text_survives_the_binary_protocol) {
  const std::pair<ColumnType, const char*> cases[] = {{ColumnType("tinyint"), "-128"},
                                                      {ColumnType("mediumint unsigned"), "16777215"},
                                                      {ColumnType("bigint unsigned"), "18446744073709551615"},
                                                      {ColumnType("float"), "0.1"},
                                                      {ColumnType("double"), "1e+300"},
                                                      {ColumnType("decimal(8,2)"), "-0.05"},
                                                      {ColumnType("date"), "0000-00-00"},
                                                      {ColumnType("datetime"), "2024-02-29 00:00:00"},
                                                      {ColumnType("datetime(3)"), "9999-12-31 23:59:59.120"},
                                                      {ColumnType("time(6)"), "-838:59:58.000001"},
                                                      {ColumnType("time"), "00:00:00"}};
  for (const auto& [type, text] : cases) {
    const auto cell = Value::of_cell(text, type, false).to_cell(type, true);
    BOOST_TEST(Value::of_cell(cell, type, true).to_text() == text);
  }
  BOOST_TEST(!Value::of_integer(128).to_cell(ColumnType("tinyint"), true));
  BOOST_TEST(!written("1.005").to_cell(ColumnType("decimal(8,2)"), false));
}

}  // namespace rowstash::sql
