#include "ranking/score.hpp"

#include <boost/test/unit_test.hpp>

#include "ranking/ranked_table.hpp"

using namespace rowstash;
using namespace rowstash::ranking;

namespace {

double score_of_text(const char* text, const sql::ColumnType& type) {
  return score_of(sql::Value::of_cell(text, type, false));
}

}  // namespace

BOOST_AUTO_TEST_CASE(scores_keep_the_order_of_their_values_and_spell_them_again) {
  struct Case {
    sql::ColumnType type;
    std::vector<const char*> ascending;
  };
  const Case cases[] = {
      {sql::ColumnType("decimal(20,2)"),
       {"-9999999999999.99", "-0.10", "0.00", "0.07", "1.00", "9007199254740991.00"}},
      {sql::ColumnType("date"), {"0000-00-00", "1999-12-31", "2024-00-00", "2024-02-31", "9999-12-31"}},
      {sql::ColumnType("datetime(6)"),
       {"1800-01-01 00:00:00.000001", "2024-02-29 23:59:59.999998", "2024-02-29 23:59:59.999999",
        "9999-12-31 23:59:59.000000"}},
  };
  for (const Case& one : cases) {
    double before = null_score;
    for (const char* text : one.ascending) {
      const double score = score_of_text(text, one.type);
      BOOST_TEST((before < score && score < inexact_score), text);
      BOOST_TEST(value_of(score, one.type.kind).to_cell(one.type, false).value_or("") == text);
      before = score;
    }
  }
  BOOST_TEST(score_of_text("-838:59:59", sql::ColumnType("time")) <
             score_of_text("-00:00:00.5", sql::ColumnType("time")));
}

BOOST_AUTO_TEST_CASE(a_value_that_a_double_cannot_hold_is_marked) {
  const wire::Integer limit = wire::Integer{1} << 53;
  BOOST_TEST(score_of(sql::Value::of_integer(limit - 1)) == 9007199254740991.0);
  BOOST_TEST(score_of(sql::Value::of_integer(limit + 1)) == inexact_score);
  BOOST_TEST(score_of(sql::Value::of_integer(-limit - 1)) == inexact_score);
  BOOST_TEST(score_of({sql::Value::Kind::null}) == null_score);
  BOOST_TEST(score_of_text("0.1000000000000000001", sql::ColumnType("decimal")) == inexact_score);
  BOOST_TEST(score_of_text("9999-12-31 23:59:59.999999", sql::ColumnType("datetime")) == inexact_score);
}

BOOST_AUTO_TEST_CASE(a_constant_is_a_bound_only_where_comparing_is_exact) {
  using enum sql::ColumnType::Kind;
  const auto number = [](const char* text) { return sql::Value::parse_number(text); };
  const auto string = [](const char* text) { return sql::Value::of_text(text, {}); };
  const std::tuple<sql::ColumnType::Kind, sql::Value, bool> cases[] = {
      {integer, number("-5"), true},
      {integer, number("5.5"), true},
      {integer, string("5"), true},
      {integer, string("5.5"), false},
      {integer, string("5x"), false},
      {integer, string(" 5"), false},
      {integer, number("0x10"), false},
      {integer, number("1e3"), false},
      {integer, number("9007199254740993"), false},
      {decimal, number("0.30000000000000001"), false},
      {single, number("0.5"), true},
      {single, number("0.1"), false},
      {real, number("0.1"), true},
      {real, string("inf"), false},
      {date, string("2024-02-29"), true},
      {date, string("2023-02-29"), false},
      {date, string("2024-02-29 12:00:00"), false},
      {date, number("20240229"), false},
      {datetime, string("2024-02-29 12:00:00"), true},
      {datetime, string("2024-02-29 24:00:00"), false},
      {datetime, string("2024-02-29 12:00:00.5"), false},
      {datetime, string("2024-02-29 12:00:00+01:00"), false},
      {timestamp, string("2024-02-29 12:00:00"), false},
      {sql::ColumnType::Kind::time, string("12:00:00"), false},
  };
  for (const auto& [type, constant, expected] : cases)
    BOOST_TEST(bound_of(constant, type, false).has_value() == expected, constant.to_text());
  BOOST_TEST(bound_of(string("2024-02-29 12:00:00"), timestamp, true).has_value());
}

BOOST_AUTO_TEST_CASE(members_sort_as_their_keys_do) {
  const wire::Integer keys[] = {INT64_MIN, -10, -9, -1, 0, 9, 10, INT64_MAX, UINT64_MAX};
  std::string before;
  for (const wire::Integer first : keys) {
    for (const wire::Integer second : keys) {
      std::string member;
      put_key_part(member, first);
      put_key_part(member, second);
      BOOST_TEST(before < member);
      BOOST_TEST((key_part(member, 0) == first && key_part(member, 1) == second), member);
      before = member;
    }
  }
}
