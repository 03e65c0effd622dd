#include "write_behind/field.hpp"

#include <boost/test/unit_test.hpp>

using namespace rowstash;
using namespace rowstash::write_behind;
using namespace std::string_literals;

BOOST_AUTO_TEST_CASE(a_value_fits_only_if_the_server_would_store_it_unchanged) {
  const Field cash({.type = sql::ColumnType("decimal(3,2)")}), seen({.type = sql::ColumnType("datetime(2)")});
  const Field name({.type = {"char(3)", "utf8mb3_bin"}, .nullable = false}),
      note({.type = {"tinytext", "utf8mb4_bin"}});
  const Field state({.type = {"enum('on','off')", "ascii_bin"}});
  struct Case {
    const Field& field;
    std::string text;
    std::string shown;  ///< "-" if it does not fit.
  };
  const std::vector<Case> cases = {{cash, "-.5", "-0.50"},
                                   {cash, "-0", "0.00"},
                                   {cash, "+9.99", "9.99"},
                                   {cash, "10", "-"},
                                   {cash, "1.000", "-"},
                                   {cash, "1e0", "-"},
                                   {cash, " 1", "-"},
                                   {cash, ".", "-"},
                                   {cash, "", "-"},
                                   {cash, std::string(60, '9'), "-"},
                                   {name, "", ""},
                                   {name, "ééé", "ééé"},
                                   {name, "abcd", "-"},
                                   {note, std::string(254, 'a') + "é", "-"},
                                   {name, "😀", "-"},
                                   {name, "a ", "-"},
                                   {name, "a\0"s, "-"},
                                   {name, "\xC0\x80", "-"},
                                   {name, "\xED\xA0\x80", "-"},
                                   {name, "\xC3", "-"},
                                   {state, "off", "off"},
                                   {state, "of", "-"},
                                   {state, "on','off", "-"},
                                   {state, "", "-"},
                                   {seen, "2024-02-29", "2024-02-29 00:00:00.00"},
                                   {seen, "2024-12-31 23:59:59.5", "2024-12-31 23:59:59.50"},
                                   {seen, "2023-02-29", "-"},
                                   {seen, "0000-00-00", "-"},
                                   {seen, "2024-01-01 24:00:00", "-"},
                                   {seen, "2024-01-01 00:00:00.001", "-"}};
  for (const Case& one : cases) {
    const auto stored = one.field.fit(sql::Value::of_text(one.text, {}), Repertoire::unicode);
    BOOST_TEST_INFO(one.text);
    BOOST_TEST((stored ? one.field.show(*stored) : "-") == one.shown);
  }
  BOOST_TEST(!name.fit(sql::Value::of_text("é", {}), repertoire_of("latin1")));
  BOOST_TEST(!name.fit(sql::Value::of_text("a", {}), repertoire_of("swe7")));
  BOOST_TEST(!name.fit({sql::Value::Kind::null}, Repertoire::unicode));
}

BOOST_AUTO_TEST_CASE(an_operand_is_exact_in_a_double) {
  const Field big({.type = sql::ColumnType("bigint")});
  BOOST_TEST(big.operand(sql::Value::parse_number("-3999999999999999")).has_value());
  BOOST_TEST(!big.operand(sql::Value::parse_number("4000000000000000")));
  BOOST_TEST(2 * static_cast<double>(script_limit) < 0x1p53);
}

BOOST_AUTO_TEST_CASE(an_argument_fits_only_if_it_is_exact) {
  const auto text_of = [](wire::Type type, const std::string& bytes, bool is_unsigned = false) {
    const sql::Value value = sql::Value::of_parameter({type, is_unsigned, false, bytes}, {});
    return Field({.type = sql::ColumnType(value.is_number() ? "decimal(30,0)" : "datetime(6)")})
        .fit(value, Repertoire::ascii)
        .value_or("-");
  };
  BOOST_TEST(text_of(wire::Type::tiny, "\xFF") == "-1");
  BOOST_TEST(text_of(wire::Type::big, std::string(8, '\xFF'), true) == "18446744073709551615");
  BOOST_TEST(text_of(wire::Type::real, "\0\0\0\0\0\0\x08\x40"s) == "3");
  BOOST_TEST(text_of(wire::Type::real, "\0\0\0\0\0\0\xF8\x3F"s) == "-");
  BOOST_TEST(text_of(wire::Type::real, "\0\0\0\0\0\0\xF8\x7F"s) == "-");
  BOOST_TEST(text_of(wire::Type::datetime, "\xE8\x07\x02\x1D") == "2024-02-29 00:00:00.000000");
  BOOST_TEST(text_of(wire::Type::datetime, "\xE8\x07\x02\x1D\x01\x02\x03\x04\0\0\0"s) ==
             "2024-02-29 01:02:03.000004");
  BOOST_TEST(text_of(wire::Type::time, "") == "-");
}
