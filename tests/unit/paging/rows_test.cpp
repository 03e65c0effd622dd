#include "paging/rows.hpp"

#include <algorithm>
#include <boost/test/unit_test.hpp>
#include <random>

#include "wire/reply_codec.hpp"

using namespace rowstash;
using wire::Type;

namespace {

using Texts = std::vector<std::string>;

/// One column named "a". The text "NULL" is NULL.
wire::ResultSet list_of(Type type, const Texts& values) {
  const std::string_view names[] = {"a"};
  wire::ResultSet list = wire::text_result(names, {}, 0);
  constexpr std::size_t type_from_end = 6;
  list.head[list.head.size() - type_from_end] = static_cast<char>(type);
  for (const std::string& value : values) {
    const wire::Cell cells[] = {value == "NULL" ? std::nullopt : wire::Cell(value)};
    list.add_row(wire::encode_row(cells, {}, false));
  }
  return list;
}

std::optional<wire::ResultSet> by_a(const wire::ResultSet& list, bool descending,
                                    paging::UnsureTypes unsure = {}) {
  const paging::OrderItem order[] = {{.name = "A", .descending = descending}};
  return paging::sorted(list, order, unsure);
}

}  // namespace

BOOST_AUTO_TEST_CASE(each_type_sorts_by_value_with_nulls_first) {
  const std::pair<Type, Texts> ascending[] = {
      {Type::big, {"NULL", "-9223372036854775808", "-10", "-9", "0", "0009", "10", "18446744073709551615"}},
      {Type::new_decimal,
       {"NULL", "-10.00", "-1.51", "-1.50", "-1.00", "-0.01", "0.00", "0.01", "0.10", "1.00", "1.05",
        "99999999999999999999999999999999999999999998.00",
        "99999999999999999999999999999999999999999999.00"}},
      {Type::date, {"NULL", "0000-00-00", "0999-12-31", "2024-00-00", "2024-02-29"}},
      {Type::datetime, {"0000-00-00 00:00:00.00", "2024-02-29 09:00:00.09", "2024-02-29 09:00:00.10"}},
      {Type::time, {"-838:59:59.0", "-09:00:00.0", "-00:00:00.1", "00:00:00.0", "99:00:00.0", "100:00:00.0"}},
  };
  std::mt19937 random(1);
  for (const auto& [type, values] : ascending) {
    Texts mixed = values;
    std::shuffle(mixed.begin(), mixed.end(), random);
    BOOST_TEST((by_a(list_of(type, mixed), false) == list_of(type, values)), values[1]);
    BOOST_TEST((by_a(list_of(type, mixed), true) == list_of(type, {values.rbegin(), values.rend()})),
               values[1]);
  }
}

BOOST_AUTO_TEST_CASE(what_is_in_doubt_is_not_sorted) {
  for (const Type type : {Type::var_string, Type::string, Type::blob, Type::real, Type::single, Type::bit})
    BOOST_TEST(!by_a(list_of(type, {"2", "1"}), false));
  BOOST_TEST(!by_a(list_of(Type::timestamp, {}), false, {.timestamps = true}));
  BOOST_TEST(!by_a(list_of(Type::new_decimal, {}), false, {.decimals = true}));
  BOOST_TEST(!by_a(list_of(Type::big, {std::string("\0001", 2)}), false));
  for (const paging::OrderItem& item : {paging::OrderItem{.number = 2}, paging::OrderItem{.name = "b"},
                                        paging::OrderItem{.table = "t", .name = "a"}})
    BOOST_TEST(!paging::sorted(list_of(Type::big, {}), {&item, 1}, {}));
}

BOOST_AUTO_TEST_CASE(a_page_is_a_whole_reply_of_its_rows) {
  Texts values;
  for (int i = 0; i < 600; ++i) values.push_back(std::to_string(i));
  const wire::ResultSet list = list_of(Type::big, values);
  const auto is = [&](shortcut::RowRange range, int first, int end) {
    return paging::cut(list, range) == list_of(Type::big, {values.begin() + first, values.begin() + end});
  };
  BOOST_TEST(is({0, 1}, 0, 1));
  BOOST_TEST(is({250, 300}, 250, 550));
  BOOST_TEST(is({599, UINT64_MAX}, 599, 600));
  BOOST_TEST(is({600, 1}, 0, 0));
  BOOST_TEST(is({UINT64_MAX, UINT64_MAX}, 0, 0));
}
