#include "sql/operations.hpp"

#include <array>
#include <boost/test/unit_test.hpp>

#include "sql/functions.hpp"

namespace rowstash::sql {
namespace {

Value held_text(const char* collation) {
  return Value::of_text("a", Collation::named(collation), Value::Origin::column);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(operation_table)

BOOST_AUTO_TEST_CASE(only_listed_modes_are_evaluated_under) {
  for (const char* mode : {"", "STRICT_TRANS_TABLES,NO_ZERO_DATE"})
    BOOST_TEST(can_evaluate_under(mode), mode);
  for (const char* mode : {"ANSI_QUOTES,ORACLE", "NO_UNSIGNED_SUBTRACTION", "A_MODE_OF_A_LATER_VERSION"})
    BOOST_TEST(!can_evaluate_under(mode), mode);
}

BOOST_AUTO_TEST_CASE(a_function_is_applied_only_to_listed_types) {
  const auto is_known = [](std::string_view name, const Value& value, TimeZone zone = {}) {
    return apply(name, std::span(&value, 1), zone).kind != Value::Kind::unknown;
  };
  BOOST_TEST(is_known("lower", held_text("utf8mb4_general_ci")));
  BOOST_TEST(!is_known("lower", held_text("utf8mb4_turkish_ci")));
  BOOST_TEST(!is_known("lower", held_text("binary")));
  BOOST_TEST(!is_known("md5", held_text("utf8mb4_general_ci")));
  BOOST_TEST(is_known("abs", {Value::Kind::null}));
  BOOST_TEST(!is_known("isnull", {Value::Kind::null}));
  BOOST_TEST(!is_known("abs", {Value::Kind::null, Value::Origin::literal}));
  const Value instant =
      Value::of_fields(Value::Kind::timestamp, {false, 2024, 2, 29}, 0, Value::Origin::column);
  BOOST_TEST(is_known("hour", instant, TimeZone::named("+01:00")));
  BOOST_TEST(!is_known("hour", instant, TimeZone::named("Europe/Oslo")));
}

BOOST_AUTO_TEST_CASE(a_list_has_one_type_and_one_collation) {
  const Value general = held_text("utf8mb4_general_ci"), exact = held_text("utf8mb4_bin");
  const Value word = Value::of_text("1", general.collation), one = Value::of_integer(1);
  const Value small = Value::of_integer(1, Value::Origin::column),
              large = Value::of_integer(wire::Integer{1} << 60, Value::Origin::column);
  const auto settles = [](const Value& subject, const Value& first, const Value& second) {
    return compares_item_by_item(ListKind::in, subject, std::array{first, second});
  };
  BOOST_TEST(settles(exact, word, word));
  BOOST_TEST(settles(word, exact, exact));
  BOOST_TEST(!settles(word, exact, general));
  BOOST_TEST(!settles(word, exact, word));
  BOOST_TEST(!settles(exact, word, one));
  BOOST_TEST(settles(small, word, one));
  BOOST_TEST(!settles(large, word, one));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::sql
