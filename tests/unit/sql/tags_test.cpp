#include "cache/tags.hpp"

#include <array>
#include <bit>
#include <boost/algorithm/string/erase.hpp>
#include <boost/algorithm/string/join.hpp>
#include <boost/test/unit_test.hpp>
#include <set>

#include "cache/bound_read.hpp"
#include "sample.hpp"

namespace rowstash::sql {
namespace {

const cache::Conventions usual_conventions =
    cache::Conventions::of("", "utf8mb4", "utf8mb4_general_ci", "UTC", 1024);

std::set<cache::Tag> tags_of(std::string_view text) {
  const std::vector<cache::Tag> tags =
      cache::read_tags({*analyzed(text).footprint, scanned(text), {}, usual_conventions});
  return {tags.begin(), tags.end()};
}

std::string depends_on(std::string_view text, std::span<const wire::Parameter> parameters = {}) {
  return boost::erase_all_copy(boost::join(cache::describe_tags({*analyzed(text).footprint, scanned(text),
                                                                 parameters, usual_conventions}),
                                           ", "),
                               "d.");
}

void check_pins(std::string_view start, std::span<const Example> cases) {
  for (const Example& c : cases) {
    const std::string text = std::string(start).append(c.sql);
    BOOST_TEST(depends_on(text) == c.expected, text << " gave " << depends_on(text));
  }
}

wire::Parameter text_parameter(std::string_view bytes) {
  return {.type = wire::Type::var_string, .is_null = false, .bytes = bytes};
}

}  // namespace

BOOST_AUTO_TEST_SUITE(tags)

BOOST_AUTO_TEST_CASE(pins_one_table) {
  const Example cases[] = {
      {"id = 5", "t.id = 5"},
      {"-005 = t.ID", "t.id = -5"},
      {"`id` IN (1, '2', -3) ORDER BY v LIMIT 1", "t.id = -3, t.id = 1, t.id = 2"},
      {"1=1 AND (v > 0 && (k = 2 AND (v = 1 OR v = 2)))", "t.k = 2"},
      {"name = 'x' AND k = 2 AND id = 3", "t.id = 3"},
      {"id = 1.5 AND k = 2", "t.k = 2"},
      {"v BETWEEN 1 AND 2 AND id = 1", "t.id = 1"},
      {"v > v - INTERVAL 1 DAY AND id = 1", "t.id = 1"},
      {"id = 18446744073709551615", "t.id = 18446744073709551615"},
      {"name = 'It''s  '", "t.name = 'it's'"},
      {"id = 4 + 1", "t.id = 5"},
      {"id = 5e0", "t.id = 5"},
      // The server may warn of other rows, unless it looks at only one.
      {"id = 5 AND name = 0", "t.id = 5"},
      {"id IN (5, 6) AND name = 0", "t"},
      {"k = 5 AND name = 0", "t"},
      // None of these confines the rows to a value's tag.
      {"v = 5", "t"},
      {"id = 1 AND v > 0 OR v = 99", "t"},
      {"id = 1 AND v XOR k", "t"},
      {"id = 1 AND v || k", "t"},
      {"id = 1 AND offset = 2 OR v", "t"},
      {"NOT id = 1", "t"},
      {"NOT (id = 1 AND v)", "t"},
      {"(id = 1) IS FALSE", "t"},
      {"id = 1 = 0", "t"},
      {"id NOT IN (1)", "t"},
      {"id IN (1) IS FALSE", "t"},
      {"id IN (1, v)", "t"},
      {"id <=> 1", "t"},
      {"v BETWEEN 1 AND id = 1", "t"},
      {"CASE WHEN v AND id = 1 AND v THEN 0 ELSE 1 END", "t"},
      {"v + INTERVAL 1 AND id = 1 AND 1 DAY", "t"},
      {"(SELECT v AND id = 1 AND v)", "t"},
      {"(id = 1 AND v, 1) = (0, 1)", "t"},
      {"v HAVING id = 1", "t"},
      {"id = '5x'", "t"},
      {"id = 0x35", "t"},
      {"id = '9007199254740993'", "t"},
      {"id IN (9007199254740993, '1')", "t"},
      {"name = 0", "t"},
      {"name IN ('a', 0)", "t"},
      {"name = -'a'", "t"},
      {"name = 'a' 'b'", "t"},
      {"name = 'a' COLLATE utf8mb4_turkish_ci", "t"},
      {"name = 'Café'", "t"},
      {"name = 'a\\0'", "t"},
      {"turkish = 'i'", "t"},
  };
  check_pins("SELECT * FROM t WHERE ", cases);
}

BOOST_AUTO_TEST_CASE(carries_pins_across_joins) {
  const Example cases[] = {
      {"t, u WHERE t.id = 1 AND u.k = t.id", "t.id = 1, u.k = 1"},
      {"t JOIN u USING (id) JOIN audit a ON a.k = u.id WHERE t.id = 1", "audit.k = 1, t.id = 1, u.id = 1"},
      {"t JOIN u ON u.id = t.v WHERE t.v = 1", "t, u.id = 1"},
      {"t JOIN u ON u.id = t.k WHERE t.id = 1", "t.id = 1, u"},
      {"t LEFT JOIN u ON u.k = t.id WHERE t.id = 1", "t.id = 1, u.k = 1"},
      {"t LEFT JOIN u ON u.k = t.id AND u.k = 1", "t, u.k = 1"},
      {"t LEFT JOIN u ON t.id = 1", "t, u"},
      {"t RIGHT JOIN u ON t.id = u.id AND u.id = 1", "t, u"},
      {"t RIGHT JOIN u ON t.id = 1", "t.id = 1, u"},
      {"t LEFT JOIN (u JOIN audit a ON a.id = u.id) ON u.id = 1", "audit.id = 1, t, u.id = 1"},
      {"t LEFT JOIN u JOIN audit a ON a.id = 1 ON t.id = 1", "audit, t, u"},
      {"t x JOIN t y ON y.k = x.v WHERE x.id = 1", "t, t.id = 1"},
      {"t u JOIN u t WHERE t.id = 1", "t, u.id = 1"},
      {"t JOIN u ON u.name = t.name WHERE t.name = 'a'", "t.name = 'a', u.name = 'a'"},
      {"t JOIN u ON u.name = t.id WHERE t.id = 1", "t.id = 1, u"},
      {"t JOIN binary_names b ON b.name = t.name WHERE t.name = 'a'", "binary_names, t.name = 'a'"},
      {"(SELECT 1 id) x LEFT JOIN t USING (id) WHERE id = 1", "t"},
      {"t, (SELECT 1 id) x JOIN (SELECT 1) y ON id = 1", "t"},
      {"t WHERE id = 1 AND v IN (SELECT v FROM t)", "t, t.id = 1"},
      {"t WHERE EXISTS (SELECT 1 FROM u WHERE t.id = 1 AND k = 2)", "t, u.k = 2"},
      {"t T WHERE EXISTS (SELECT 1 FROM u t WHERE T.id = 1)", "t, u"},
      {"t WHERE id = 1 UNION SELECT * FROM u WHERE id = 2", "t.id = 1, u.id = 2"},
      {"(SELECT * FROM t LIMIT 1) t WHERE id = 1", "t"},
      {"inner_view WHERE id = 2", "t.id = 1"},
      {"(WITH t AS (SELECT k id FROM u) SELECT * FROM t WHERE id = 1) x", "t, u"},
  };
  check_pins("SELECT * FROM ", cases);
}

BOOST_AUTO_TEST_CASE(pins_by_parameters) {
  const auto pinned = [](std::string_view column, wire::Parameter value) {
    const std::array parameters{text_parameter("other"), value};
    return depends_on("SELECT ?, 7 FROM t WHERE " + std::string(column) + " = ?", parameters);
  };
  const auto real = [&](double number) {
    const auto bytes = std::bit_cast<std::array<char, 8>>(number);
    return pinned("id", {.type = wire::Type::real, .is_null = false, .bytes = {bytes.data(), bytes.size()}});
  };
  const wire::Parameter minus_one{.type = wire::Type::tiny, .is_null = false, .bytes = "\xFF"};
  BOOST_TEST(pinned("id", minus_one) == "t.id = -1");
  BOOST_TEST(pinned("id", text_parameter("12")) == "t.id = 12");
  BOOST_TEST(pinned("name", text_parameter("A ")) == "t.name = 'a'");
  BOOST_TEST(pinned("name", minus_one) == "t");
  BOOST_TEST(pinned("id", {}) == "t");
  BOOST_TEST(real(3) == "t.id = 3");
  for (const double inexact : {3.5, 1e16, std::numeric_limits<double>::quiet_NaN()})
    BOOST_TEST(real(inexact) == "t");
  BOOST_TEST(depends_on("SELECT * FROM t WHERE id = ?") == "t");
}

BOOST_AUTO_TEST_CASE(a_read_has_the_tags_that_writes_touch) {
  const Table& table = *sample_catalog().table("d", "t");
  const Column &id = table.columns[0], &name = table.columns[2];
  const auto tag_of = [&](const Column& column, const char* text) {
    return cache::value_tag(table, column, Value::of_cell(text, column.type, false)).value_or(0);
  };
  const cache::Tag bulk = cache::bulk_tag(table.name), whole = cache::table_tag(table.name),
                   rows = cache::rows_tag(table.name);
  BOOST_TEST(tags_of("SELECT * FROM t") == std::set{whole});
  const std::vector<cache::ImageCell> before(table.columns.size(), {cache::ImageCell::State::null});
  std::vector<cache::ImageCell> after = before;
  after[4].state = cache::ImageCell::State::too_long;
  std::vector<cache::Tag> of_update;
  cache::add_row_tags(table, before, after, of_update);
  BOOST_TEST_REQUIRE(of_update.size() == 1U);
  BOOST_TEST((tags_of("SELECT SUM(v) FROM t") == std::set{bulk, rows, of_update[0]}));
  BOOST_TEST((tags_of("SELECT * FROM t WHERE id = '5'") ==
              std::set{bulk, cache::untagged_value_tag(table, id), tag_of(id, "5")}));
  BOOST_TEST((tags_of("SELECT * FROM t WHERE name = 'ab'") ==
              std::set{bulk, cache::untagged_value_tag(table, name), tag_of(name, "AB ")}));
  BOOST_TEST(tag_of(name, "é") == 0U);
  const std::set distinct{whole,
                          bulk,
                          rows,
                          cache::table_tag({"e", "t"}),
                          cache::untagged_value_tag(table, id),
                          tag_of(id, "5"),
                          tag_of(id, "-5"),
                          tag_of(table.columns[1], "5")};
  BOOST_TEST(distinct.size() == 8U);
}

BOOST_AUTO_TEST_CASE(pins_by_keys_of_several_columns_and_by_other_types) {
  Table table{.name = {"d", "p"}, .engine = "InnoDB"};
  table.columns = {{"space", ColumnType("int")},
                   {"title", ColumnType("varbinary(9)")},
                   {"day", ColumnType("date")},
                   {"state", {"enum('new','old')", "utf8mb4_general_ci"}}};
  table.indexes = {{"named", true, {0, 1}}, {"day", false, {2}}, {"state", false, {3}}};
  const Catalog catalog({.tables = {table}});
  const Example cases[] = {{"* FROM p WHERE title = 'A' AND space IN (0, 1)",
                            "d.p.space = 0 and title = 'A', d.p.space = 1 and title = 'A'"},
                           {"* FROM p WHERE title = UNHEX('00FF')", "d.p.title = 0x00FF"},
                           {"* FROM p WHERE day = '2024-02-29 00:00:00'", "d.p.day = '2024-02-29'"},
                           {"* FROM p WHERE day = '2024-02-29 10:00:00'", "d.p"},
                           {"* FROM p WHERE state = 'OLD'", "d.p.state = 'old'"},
                           {"* FROM p WHERE state = '2'", "d.p"},
                           {"COUNT(*) FROM p WHERE state = 'old'", "d.p"}};
  for (const Example& c : cases) {
    const std::string text = std::string("SELECT ").append(c.sql);
    const Scan scan = scanned(text);
    BOOST_TEST(boost::join(cache::describe_tags(
                               {*analyze(scan, "d", &catalog).footprint, scan, {}, usual_conventions}),
                           ", ") == c.expected);
  }
}

BOOST_AUTO_TEST_CASE(a_long_list_depends_on_the_table) {
  std::string list = "0";
  for (std::size_t count = 2; count < 2 * cache::max_tags; ++count) {
    list += ',' + std::to_string(count);
    const std::string text = "SELECT * FROM t JOIN u USING (id) WHERE t.id IN (" + list + ')';
    const std::size_t tags = tags_of(text).size();
    BOOST_REQUIRE(tags <= cache::max_tags);
    if (count == 100) BOOST_TEST(tags == 204U);
    if (count > cache::max_tags) BOOST_REQUIRE(tags == 2U);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::sql
