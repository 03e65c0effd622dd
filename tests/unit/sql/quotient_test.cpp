#include "sql/quotient.hpp"

#include <boost/test/unit_test.hpp>

namespace rowstash::sql {
namespace {

Value quotient(std::string_view dividend, std::string_view divisor, unsigned more_digits = 4) {
  return divide(Value::parse_number(dividend, Value::Origin::computed), Value::parse_number(divisor),
                more_digits);
}

std::string shown(const Value& value) {
  return value.kind == Value::Kind::unknown ? "unknown" : value.to_text();
}

}  // namespace

BOOST_AUTO_TEST_SUITE(quotients)

BOOST_AUTO_TEST_CASE(one_is_shown_where_the_server_is_sure_to_round_it) {
  BOOST_TEST(shown(quotient("2", "3")) == "0.6667");
  BOOST_TEST(shown(quotient("-2.50", "3")) == "-0.833333");
  BOOST_TEST(shown(quotient("1", "0.25")) == "4.0000");
  BOOST_TEST(shown(quotient("2", "0")) == "unknown");
  BOOST_TEST(shown(quotient("2", "3", 0)) == "unknown");
  BOOST_TEST(shown(quotient("2", "3", 9)) == "unknown");
  BOOST_TEST(shown(quotient("16.0", "5", 0)) == "unknown");
  BOOST_TEST(shown(quotient("15.0", "5", 0)) == "3.0");
  BOOST_TEST(shown(quotient("1.000000", "1024")) == "unknown");
  BOOST_TEST(shown(quotient("2", "0.3")) == "unknown");
  BOOST_TEST(shown(quotient("-1", "300000")) == "unknown");
}

BOOST_AUTO_TEST_CASE(its_hidden_digits_decide_nothing) {
  const Value third = quotient("1", "3");
  BOOST_TEST((compare(third, quotient("2", "6")) == Order::equal));
  BOOST_TEST((compare(third, Value::parse_number("0.3335")) == Order::less));
  BOOST_TEST((compare(third, Value::parse_number("0.3333")) == Order::unknown));
  BOOST_TEST((compare(third, quotient("33334", "100001")) == Order::unknown));
  BOOST_TEST(shown(rounded(third, 2)) == "0.33");
  BOOST_TEST(shown(rounded(third, 5)) == "unknown");
  BOOST_TEST(shown(rounded(quotient("1", "4"), 1)) == "0.3");
  BOOST_TEST(shown(rounded(quotient("24999", "100000"), 1)) == "unknown");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::sql
