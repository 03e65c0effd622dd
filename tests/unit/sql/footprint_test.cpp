#include <array>
#include <boost/algorithm/string/erase.hpp>
#include <boost/algorithm/string/join.hpp>
#include <boost/test/unit_test.hpp>

#include "sample.hpp"
#include "sql/footprint_text.hpp"
#include "sql/list_order.hpp"

namespace rowstash::sql {
namespace {

/// Tables a, b and c, each with a primary key `id` and no other index but on c's (x, y).
const Catalog& three_tables() {
  static const Catalog catalog = [] {
    Definitions all{.server = mariadb_10_11};
    for (const char* name : {"a", "b", "c"})
      all.tables.push_back({.name = {"d", name},
                            .engine = "InnoDB",
                            .columns = {{.name = "id", .type = ColumnType("int"), .nullable = false},
                                        {.name = "x", .type = ColumnType("int")},
                                        {.name = "y", .type = ColumnType("int")},
                                        {.name = "s", .type = {"varchar(9)", "utf8mb4_general_ci"}},
                                        {.name = "at", .type = ColumnType("datetime")}},
                            .indexes = {{"PRIMARY", true, {0}}}});
    all.tables[1].columns.push_back(
        {.name = "twice", .type = ColumnType("int"), .generated = true, .expression = "`y` * 2"});
    all.tables[2].indexes.push_back({"xy", false, {1, 2}});
    all.views = {
        {{"d", "live"}, "select `d`.`a`.`id` AS `k`,`d`.`a`.`s` AS `s`,`at` from `d`.`a` where `d`.`a`.`x`"},
        {{"d", "accented"}, "select `id` from `d`.`a` where `s` = 'caf?'"}};
    all.routines = {{{"d", "top"}, Routine::Type::function, "RETURN (SELECT MAX(y) FROM a)"}};
    return Catalog(std::move(all));
  }();
  return catalog;
}

struct Footprinted {
  explicit Footprinted(std::string_view text, std::span<const wire::Parameter> parameters = {})
      : scan(scanned(text)),
        analysis(analyze(scan, "d", &three_tables())),
        words(footprint(), scan, parameters) {}

  const Footprint& footprint() const {
    BOOST_REQUIRE_MESSAGE(analysis.footprint != nullptr, scan.text << ": " << analysis.refusal.reason);
    return *analysis.footprint;
  }

  Scan scan;
  Analysis analysis;
  FootprintText words;
};

/// The part of each use's description that starts with `lead`, after its table's name. They are sorted.
void check_parts(std::string_view lead, std::span<const Example> cases) {
  for (const Example& c : cases) {
    std::vector<std::string> parts;
    for (const std::string& line : Footprinted(c.sql).words.describe())
      if (const std::size_t at = line.find(lead); at != std::string::npos)
        parts.push_back(line.substr(2, 3) +
                        line.substr(at + lead.size(), line.find(';', at) - at - lead.size()));
    std::ranges::sort(parts);
    BOOST_TEST(boost::join(parts, " | ") == c.expected, c.sql << " gave " << boost::join(parts, " | "));
  }
}

}  // namespace

BOOST_AUTO_TEST_SUITE(footprints)

BOOST_AUTO_TEST_CASE(columns) {
  const Example cases[] = {
      {"SELECT COUNT(*) FROM c", "c: no column"},
      {"SELECT s FROM a WHERE x > 1 ORDER BY y, id", "a: id, x, y, s"},
      {"SELECT * FROM a", "a: every column"},
      {"SELECT twice FROM b WHERE id = 1", "b: id, y, twice"},
      {"SELECT COUNT(*) FROM a JOIN c USING (y)", "a: y | c: y"},
      {"SELECT COUNT(*) FROM a NATURAL JOIN c", "a: every column | c: every column"},
      {"SELECT COUNT(s) FROM live", "a: x, s"},
      {"SELECT COUNT(y) FROM (SELECT * FROM a) t", "a: y"},
      {"SELECT COUNT(*) FROM (SELECT DISTINCT x, y FROM a) t", "a: x, y"},
      {"SELECT COUNT(*) FROM (SELECT x FROM a UNION SELECT y FROM b) t", "a: x | b: y"},
      {"SELECT COUNT(*) FROM (SELECT x, y FROM a GROUP BY 2) t", "a: x, y"},
      {"SELECT COUNT(*) FROM (SELECT x + 1 AS n FROM a HAVING n) t", "a: x"},
      {"SELECT EXISTS (SELECT * FROM a WHERE y)", "a: y"},
      {"SELECT SUM(x IN (SELECT y FROM b WHERE s = a.s)) FROM a", "a: x, s | b: y, s"},
      {"SELECT MAX(TRIM(BOTH s FROM EXTRACT(DAY FROM at))) FROM a", "a: s, at"},
      {"WITH RECURSIVE r AS (SELECT x FROM a UNION SELECT y FROM b, r) SELECT COUNT(*) FROM r",
       "a: x | b: y"},
      {"SELECT top() FROM a WHERE id = 1", "a: every column | a: id"},
      // An index that is searched, or that covers the read, decides the order that ORDER BY leaves open.
      {"SELECT s FROM c WHERE x = 1", "c: id, x, y, s"},
      {"SELECT id FROM c", "c: id, x, y"},
      {"SELECT s FROM c WHERE x = 1 ORDER BY id", "c: id, x, s"},
      {"SELECT GROUP_CONCAT(s) FROM c WHERE x = 1", "c: id, x, y, s"},
      {"SELECT s, 'x', (SELECT COUNT(DISTINCT a.x) FROM a) FROM c WHERE x = 1", "a: id, x | c: id, x, y, s"},
  };
  check_parts("reads ", cases);
}

BOOST_AUTO_TEST_CASE(conditions) {
  const Example cases[] = {
      {"SELECT 1 FROM a WHERE (x = 1 OR y < -2) AND at IS NULL AND s NOT LIKE 'a%'",
       "a: ((x = 1) OR (y < -2)) AND at IS NULL AND NOT (s LIKE 'a%')"},
      {"SELECT 1 FROM a WHERE s = UNHEX(MD5(7)) AND x & 4 = 0", "a: s = UNHEX(MD5(7)) AND (x & 4) = 0"},
      {"SELECT 1 FROM a WHERE (x, y) IN ((1, 2), (3, 4))", "a: (x, y) IN ((1, 2), (3, 4))"},
      {"SELECT 1 FROM a WHERE (x, y) = (1, 2)", "a: (x = 1) AND (y = 2)"},
      {"SELECT /*+ SET_VAR(sql_mode = '') */ 1 FROM a WHERE x = 1", ""},
      {"SELECT /*+ NO_ICP(a) NEW_HINT (a) */ 1 FROM a WHERE x = 1", ""},
      {"SELECT /*+ NO_ICP(a) MAX_EXECUTION_TIME (9) */ 1 FROM a WHERE x = 1", "a: x = 1"},
      {"SELECT 1 FROM a LEFT JOIN b ON a.x = 1 WHERE NOT (b.x = SOME (SELECT x FROM c))", ""},
      {"SELECT 1 FROM a, b WHERE a.x = 1 AND b.x = 2 OR a.x = 3", "a: ((x = 1) AND (... = 2)) OR (x = 3)"},
      {"SELECT 1 FROM a WHERE s = 'a' COLLATE utf8mb4_bin AND x NOT IN (SELECT 1)", ""},
      {"SELECT 1 FROM b WHERE twice = 2", ""},
      {"SELECT 1 FROM accented", ""},
      {"SELECT 1 FROM b WHERE x = top() + 1", "b: x = (... + 1)"},
      // Outer joins.
      {"SELECT 1 FROM a LEFT JOIN b ON a.x = 1 AND b.x IS NULL", "b: x IS NULL"},
      {"SELECT 1 FROM a LEFT JOIN b ON a.s < b.s WHERE a.x IS NULL AND b.x IS NULL AND b.y > 1",
       "a: x IS NULL | b: x IS NULL AND y > 1"},
      {"SELECT 1 FROM a RIGHT JOIN b ON a.s < b.s WHERE COALESCE(a.x, 1) = 1 AND (a.y = 1 OR a.y <=> NULL)",
       ""},
      {"SELECT 1 FROM a LEFT JOIN b ON a.s < b.s JOIN c ON b.x IS NOT TRUE AND b.y IS NOT NULL",
       "b: NOT (y IS NULL)"},
      {"SELECT 1 FROM (SELECT b.x FROM a LEFT JOIN b ON a.s < b.s) t WHERE x IS NULL", ""},
      {"SELECT 1 FROM a LEFT JOIN b ON a.s < b.s WHERE 1 = 0", "a: 1 = 0 | b: 1 = 0"},
      {"SELECT 1 FROM a LEFT JOIN b ON 0", "b: 0"},
      {"SELECT 1 FROM a WHERE CAST(x AS SIGNED INTEGER) > 1 AND CAST(y AS DECIMAL(5, 1)) < 2 AND CAST(s AS "
       "CHAR) = 'a'",
       "a: cast(x AS signed) > 1 AND cast(y AS decimal(5, 1)) < 2"},
      {"SELECT 1 FROM a LEFT JOIN b ON a.x = 1 WHERE b.y", "a: x = 1 | b: y"},
      // From outside a view, a derived table or a common table.
      {"SELECT s FROM live WHERE k = 1", "a: x AND id = 1"},
      {"WITH t AS (SELECT x FROM a) SELECT 1 FROM t, t u WHERE t.x = 1 AND u.x = 2", "a: x = 1 | a: x = 2"},
      {"SELECT 1 FROM (SELECT x FROM a UNION SELECT y FROM b) t WHERE x > 1", "a: x > 1 | b: y > 1"},
      {"SELECT 1 FROM (SELECT x FROM a UNION SELECT s FROM b) t WHERE x > '1'", ""},
      {"SELECT 1 FROM (SELECT DISTINCT s, x FROM a) t WHERE s LIKE 'a' AND x = 1", "a: x = 1"},
      {"SELECT 1 FROM (SELECT x, y, COUNT(*) FROM a GROUP BY x) t WHERE x = 1 AND y = 2", "a: x = 1"},
      {"SELECT 1 FROM (SELECT x FROM a GROUP BY x WITH ROLLUP) t WHERE x IS NULL", ""},
      {"SELECT 1 FROM (SELECT x FROM a LIMIT 5) t WHERE x = 1", ""},
      {"SELECT 1 FROM (SELECT x FROM a UNION ALL SELECT x FROM b LIMIT 5) t WHERE x = 1", ""},
      {"SELECT 1 FROM (SELECT x, RANK() OVER () r FROM a) t WHERE x = 1", ""},
      {"SELECT 1 FROM (SELECT x, COUNT(*) FROM a) t WHERE x = 1", ""},
      {"WITH RECURSIVE r AS (SELECT x FROM a UNION SELECT b.x FROM b, r) SELECT 1 FROM r WHERE x = 1", ""},
      // Across equalities.
      {"SELECT 1 FROM a JOIN b ON b.x = a.y WHERE a.y BETWEEN 1 AND 2",
       "a: y BETWEEN 1 AND 2 | b: x BETWEEN 1 AND 2"},
      {"SELECT 1 FROM a JOIN b USING (s) WHERE a.s LIKE 'a' AND a.s = BINARY 'a'",
       "a: s LIKE 'a' AND s = (BINARY 'a')"},
      {"SELECT (SELECT 1 FROM b WHERE x = a.id) FROM a WHERE id = 1", "a: id = 1 | b: x = 1"},
      {"SELECT 1 FROM a WHERE x IN (SELECT y FROM b WHERE y = 1)", "a: x = 1 | b: y = 1"},
      {"SELECT 1 FROM a WHERE x = 1 AND x IN (SELECT y FROM b)", "a: x = 1 | b: y = 1"},
      {"SELECT 1 FROM a WHERE x = 1 AND x NOT IN (SELECT y FROM b)", "a: x = 1"},
      {"SELECT x IN (SELECT y FROM b) FROM a WHERE x = 1", "a: x = 1"},
      {"SELECT 1 FROM a WHERE NOT EXISTS (SELECT 1 FROM b WHERE y = a.x AND y = 1)", "b: y = 1"},
  };
  check_parts("of rows where ", cases);
}

BOOST_AUTO_TEST_CASE(limit) {
  const Example cases[] = {
      {"SELECT id, x AS n FROM a ORDER BY n DESC, a.id LIMIT 5, 5", "a: x DESC, id"},
      {"SELECT * FROM live ORDER BY at, 1 LIMIT ?", "a: at, 1"},
      {"SELECT a.x, a.y, b.x FROM a JOIN b ORDER BY a.x, b.x, a.y LIMIT 5", "a: x"},
      {"SELECT id, x FROM a ORDER BY x, y, id LIMIT 5", "a: x"},
      {"SELECT id FROM a ORDER BY id", ""},
      {"SELECT x + 0 AS x FROM a ORDER BY x LIMIT 5", ""},
      {"SELECT b.x FROM a LEFT JOIN b ON 1 ORDER BY b.x LIMIT 5", ""},
      {"SELECT DISTINCT x FROM a ORDER BY x LIMIT 5", "a: x"},
      {"SELECT a.x, COUNT(*) FROM a JOIN b GROUP BY a.id ORDER BY a.x LIMIT 5", "a: x"},
      {"SELECT b.x, COUNT(*) FROM a JOIN b GROUP BY a.id ORDER BY b.x LIMIT 5", ""},
      {"SELECT x FROM a GROUP BY x ORDER BY x LIMIT 5", ""},
      {"SELECT x, COUNT(*) OVER () FROM a ORDER BY x LIMIT 5", ""},
      {"SELECT SQL_CALC_FOUND_ROWS x FROM a ORDER BY x LIMIT 5", ""},
      {"SELECT x FROM (SELECT x FROM a ORDER BY y LIMIT 9) t ORDER BY x LIMIT 5", ""},
      {"SELECT * FROM a JOIN c USING (y) ORDER BY a.id LIMIT 5", ""},
  };
  check_parts("last row by ", cases);
}

BOOST_AUTO_TEST_CASE(shown_only) {
  const Example cases[] = {
      {"SELECT id, x, UPPER(s), y FROM a WHERE x > 1 ORDER BY y", "a: s"},
      {"SELECT k, s FROM live", "a: s"},
      {"SELECT a.x, b.s FROM a LEFT JOIN b ON b.id = a.x", "b: s"},
      {"SELECT id, y, twice FROM b WHERE twice > 1", ""},
      {"SELECT a.id, a.s, b.id, MAX(b.s) FROM a JOIN b GROUP BY a.id", "a: s"},
      {"SELECT DISTINCT a.id, a.s, a.x > b.x FROM a JOIN b", "a: s"},
      {"SELECT s FROM a", ""},
      {"SELECT id, s FROM a ORDER BY 2", ""},
      {"SELECT id, s FROM a ORDER BY +2", ""},
      {"SELECT id, s FROM a ORDER BY -(-2)", ""},
      {"SELECT id, s AS n FROM a ORDER BY n", ""},
      {"SELECT id, MAX(s) FROM a", ""},
      {"SELECT id, LAG(s) OVER () FROM a", ""},
      {"SELECT a.id, (SELECT s FROM b WHERE b.id = a.id) FROM a", ""},
  };
  check_parts("only shows ", cases);
}

BOOST_AUTO_TEST_CASE(far_side) {
  const Example cases[] = {
      {"SELECT 1 FROM b JOIN a ON b.id = a.x WHERE a.y = 7", "b: id to a.x"},
      {"SELECT 1 FROM a JOIN b ON b.id = a.x JOIN c ON c.y = b.y WHERE c.id = 1",
       "a: x to b.id | b: y to c.y"},
      {"SELECT 1 FROM b JOIN a ON b.x = a.id WHERE a.at > ?", "b: x to a.id"},
      {"SELECT 1 FROM b JOIN a ON b.x = a.id WHERE a.y", "a: id to b.x"},
      {"SELECT 1 FROM a LEFT JOIN b ON b.x = a.id", "b: x to a.id"},
      {"SELECT 1 FROM a JOIN b ON b.id = a.x WHERE a.x = 1", ""},
      {"SELECT 1 FROM a JOIN b ON b.s = a.x", ""},
  };
  check_parts("joined by ", cases);
}

BOOST_AUTO_TEST_CASE(further_partners) {
  const auto has_rule = [](const char* text) {
    const Footprinted read(text);
    return std::ranges::any_of(read.footprint().uses,
                               [](const TableUse& use) { return use.partnered.has_value(); });
  };
  for (const char* text : {"SELECT id FROM a WHERE id IN (SELECT x FROM b WHERE y = 1)",
                           "SELECT x FROM a WHERE y AND EXISTS (SELECT 1 FROM b JOIN c USING (id) WHERE b.y "
                           "= a.x) ORDER BY id LIMIT 5"})
    BOOST_TEST(has_rule(text), text);
  for (const char* text :
       {"SELECT s FROM a WHERE id IN (SELECT x FROM b)", "SELECT id FROM a WHERE id NOT IN (SELECT x FROM b)",
        "SELECT id FROM a WHERE id IN (SELECT x FROM b) OR y",
        "SELECT id FROM a WHERE id IN (SELECT x FROM b) LIMIT 1",
        "SELECT x FROM a WHERE x IN (SELECT x FROM b WHERE b.y = a.y)",
        "SELECT x FROM a WHERE EXISTS (SELECT 1 FROM b WHERE b.x = a.x AND b.y > a.y)",
        "SELECT id FROM a WHERE id IN (SELECT x FROM b GROUP BY x HAVING COUNT(*) = 1)",
        "SELECT id FROM a WHERE id IN (SELECT b.x FROM c LEFT JOIN b ON b.id = c.id)"})
    BOOST_TEST(!has_rule(text), text);
}

BOOST_AUTO_TEST_CASE(lists_are_sorted_only_where_no_reply_shows_their_order) {
  const auto sorted = [](std::string text, std::size_t most = 999) {
    const std::string sent = text;
    const Footprinted read(sent);
    const bool has_moved = sort_lists(read.footprint().free_lists, read.scan, most, text, {});
    BOOST_TEST(has_moved == (text != sent));
    return text;
  };
  BOOST_TEST(sorted("SELECT 1 FROM a WHERE x IN (10, 9,/**/1) OR s NOT IN ('b', 'aa')") ==
             "SELECT 1 FROM a WHERE x IN (1, 9,/**/10) OR s NOT IN ('aa', 'b')");
  BOOST_TEST(sorted("SELECT 1 FROM a WHERE x IN (2, 1)", 1) == "SELECT 1 FROM a WHERE x IN (2, 1)");
  for (const char* text : {"SELECT x IN (2, 1) FROM a", "SELECT (SELECT 1 FROM b WHERE x IN (2, 1)) FROM a",
                           "SELECT 1 FROM a WHERE x IN ('b', 'a')", "SELECT 1 FROM a WHERE s IN (2, 1)",
                           "SELECT 1 FROM a WHERE x IN (2, '1')", "SELECT 1 FROM a WHERE x IN (2.5, 1.5)",
                           "SELECT 1 FROM a WHERE at IN ('2', '1')", "SELECT 1 FROM a WHERE x IN (y, 2, 1)",
                           "SELECT 1 FROM a ORDER BY FIELD(x, 2, 1)"})
    BOOST_TEST(sorted(text) == text);
}

BOOST_AUTO_TEST_CASE(moving_bounds) {
  BOOST_TEST(Footprinted("SELECT * FROM a WHERE x > 1 AND y > 2").footprint().moving_bound.value().position ==
             2U);
  const Footprinted session("SELECT s, at FROM a WHERE '2026-01-01' <= at AND s = 'k' LIMIT 21");
  const MovingBound bound = session.footprint().moving_bound.value_or(MovingBound{});
  BOOST_TEST(session.scan.tokens[bound.token].text == "'2026-01-01'");
  BOOST_TEST((bound.position == 1 && bound.inclusive));
  for (const char* text :
       {"SELECT s FROM a WHERE at > ?", "SELECT at FROM a WHERE at < ?", "SELECT s FROM a WHERE s > ?",
        "SELECT at FROM a WHERE at > ? OR x", "SELECT at FROM a WHERE at > ? LIMIT 1, 1",
        "SELECT at, COUNT(*) FROM a WHERE at > ?", "SELECT SQL_CALC_FOUND_ROWS at FROM a WHERE at > ?"})
    BOOST_TEST(!Footprinted(text).footprint().moving_bound, text);
}

BOOST_AUTO_TEST_CASE(probes) {
  const auto near = [](std::string_view text, std::string_view argument) {
    const std::array parameters{
        wire::Parameter{.type = wire::Type::var_string, .is_null = false, .bytes = argument}};
    const Footprinted read(text, parameters);
    return boost::erase_all_copy(read.words.near_probe(read.footprint().uses.back(), 9).value_or(""), "`");
  };
  const std::string start = "SELECT /* rowstash probe */ DISTINCT CAST(x AS BINARY) FROM d.";
  const char* const chain =
      "SELECT 1 FROM c JOIN a ON a.id = c.y JOIN b ON b.id = a.x WHERE c.x = 1 AND NOT (a.s = ? AND a.y)";
  BOOST_TEST(near(chain, "k") ==
             start + "a WHERE (NOT ((s = 'k') AND y)) AND id IN (SELECT y FROM d.c WHERE (x = 1)) LIMIT 9");
  // What cannot be spelt is left out, in such a way that no row is.
  BOOST_TEST(near(chain, "it's") == start + "a WHERE id IN (SELECT y FROM d.c WHERE (x = 1)) LIMIT 9");

  const auto constant = [](std::string_view text) {
    const Footprinted read(text);
    return read.words.constant_probe(*read.footprint().uses.at(0).pins.at(0).values.at(0)).value_or("");
  };
  BOOST_TEST(constant("SELECT 1 FROM a WHERE x = (1 + 2) /* c */ * 3") ==
             "SELECT /* rowstash probe */ (1 + 2) * 3, COERCIBILITY((1 + 2) * 3) LIMIT 1");
  BOOST_TEST(!constant("SELECT 1 FROM a WHERE at = CAST('2024-2-1' AS DATE) + INTERVAL 1 DAY").empty());
  for (const std::string unlisted : {"1 / 3", "CAST('::1' AS INET6)", "CONCAT(CAST(1 AS JSON))",
                                     "IF(1, 2, 3)", "CAST(1 AS DATETIME(3))", "BINARY 'a'"})
    BOOST_TEST(constant("SELECT 1 FROM a WHERE x = " + unlisted).empty(), unlisted);
  BOOST_TEST(constant("SELECT 1 FROM a WHERE x = ? + 1").empty());
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::sql
