#include "ranking/score.hpp"

#include <boost/test/unit_test.hpp>

#include "ranking/definition.hpp"

using namespace rowstash;
using namespace rowstash::ranking;
using ValueKind = sql::Value::Kind;

namespace {

double score_of_text(const char* text, ScoreType type) {
  const char* const declared = type == ScoreType::decimal ? "decimal"
                               : type == ScoreType::time  ? "time"
                                                          : "datetime";
  return score_of(sql::Value::of_cell(text, declared, false), type);
}

}  // namespace

BOOST_AUTO_TEST_CASE(scores_keep_the_order_of_their_values_and_spell_them_again) {
  struct Case {
    ScoreType type;
    wire::Column column;
    std::vector<const char*> ascending;
  };
  const Case cases[] = {
      {ScoreType::decimal,
       {.type = wire::Type::new_decimal, .decimals = 2},
       {"-9999999999999.99", "-0.10", "0.00", "0.07", "1.00", "9007199254740991.00"}},
      {ScoreType::date,
       {.type = wire::Type::date},
       {"0000-00-00", "1999-12-31", "2024-00-00", "2024-02-31", "9999-12-31"}},
      {ScoreType::datetime,
       {.type = wire::Type::datetime, .decimals = 6},
       {"1800-01-01 00:00:00.000001", "2024-02-29 23:59:59.999998", "2024-02-29 23:59:59.999999",
        "9999-12-31 23:59:59.000000"}},
  };
  for (const Case& one : cases) {
    double before = null_score;
    for (const char* text : one.ascending) {
      const double score = score_of_text(text, one.type);
      BOOST_TEST((before < score && score < inexact_score), text);
      BOOST_TEST(score_cell(score, one.type, one.column, false).value_or("") == text);
      before = score;
    }
  }
  BOOST_TEST(score_of_text("-838:59:59", ScoreType::time) < score_of_text("-00:00:00.5", ScoreType::time));
}

BOOST_AUTO_TEST_CASE(a_value_that_a_double_cannot_hold_is_marked) {
  const wire::Integer limit = wire::Integer{1} << 53;
  BOOST_TEST(score_of(sql::Value::of_integer(limit - 1), ScoreType::integer) == 9007199254740991.0);
  BOOST_TEST(score_of(sql::Value::of_integer(limit + 1), ScoreType::integer) == inexact_score);
  BOOST_TEST(score_of(sql::Value::of_integer(-limit - 1), ScoreType::integer) == inexact_score);
  BOOST_TEST(score_of({ValueKind::null}, ScoreType::integer) == null_score);
  BOOST_TEST(score_of_text("0.1000000000000000001", ScoreType::decimal) == inexact_score);
  BOOST_TEST(score_of_text("9999-12-31 23:59:59.999999", ScoreType::datetime) == inexact_score);
}

BOOST_AUTO_TEST_CASE(a_constant_is_a_bound_only_where_comparing_is_exact) {
  using enum ScoreType;
  const auto number = Constant::Kind::number, string = Constant::Kind::string;
  const std::tuple<ScoreType, Constant, bool> cases[] = {
      {integer, {number, "-5"}, true},
      {integer, {number, "5.5"}, true},
      {integer, {string, "5"}, true},
      {integer, {string, "5.5"}, false},
      {integer, {string, "5x"}, false},
      {integer, {string, " 5"}, false},
      {integer, {number, "0x10"}, false},
      {integer, {number, "1e3"}, false},
      {integer, {number, "9007199254740993"}, false},
      {decimal, {number, "0.30000000000000001"}, false},
      {single, {number, "0.5"}, true},
      {single, {number, "0.1"}, false},
      {real, {number, "0.1"}, true},
      {real, {string, "inf"}, false},
      {date, {string, "2024-02-29"}, true},
      {date, {string, "2023-02-29"}, false},
      {date, {string, "2024-02-29 12:00:00"}, false},
      {date, {number, "20240229"}, false},
      {datetime, {string, "2024-02-29 12:00:00"}, true},
      {datetime, {string, "2024-02-29 24:00:00"}, false},
      {datetime, {string, "2024-02-29 12:00:00.5"}, false},
      {datetime, {string, "2024-02-29 12:00:00+01:00"}, false},
      {timestamp, {string, "2024-02-29 12:00:00"}, false},
      {ScoreType::time, {string, "12:00:00"}, false},
  };
  for (const auto& [type, constant, expected] : cases)
    BOOST_TEST(bound_of(constant, type, false).has_value() == expected, constant.text);
  BOOST_TEST(bound_of({string, "2024-02-29 12:00:00"}, timestamp, true).has_value());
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
