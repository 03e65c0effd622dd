// Checks what the analysis assumes against the servers themselves.
#include <fmt/format.h>

#include <algorithm>
#include <boost/test/unit_test.hpp>
#include <cstdlib>
#include <random>
#include <set>

#include "cache/bound_read.hpp"
#include "cache/tags.hpp"
#include "mysql/catalog_loader.hpp"
#include "policy/values.hpp"
#include "sql/analysis.hpp"
#include "support/database.hpp"

namespace rowstash::sql {
namespace {

CatalogPtr catalog_of(const test::Database& database) {
  mysql::Connection connection(policy::parse_mysql_url(database.url()), {});
  return mysql::load_catalog(connection);
}

Scan scan_for(const Catalog& catalog, std::string_view text) {
  Scan out;
  scan(text, {.server = catalog.server()}, out);
  return out;
}

/// Random reads of the tables t0 to t2, each with the columns id, k, v and name.
class Reads {
 public:
  explicit Reads(unsigned seed) : random_(seed) {}

  std::size_t below(std::size_t bound) { return random_() % bound; }
  std::string any(std::initializer_list<const char*> choices) {
    return choices.begin()[below(choices.size())];
  }
  std::string number() { return std::to_string(below(3)); }
  std::string text() { return any({"'a'", "'A '", "'á'", "'b'", "'1'", "'1x'"}); }

  std::string next() {
    aliases_ = 0;
    const std::string from = tables(1 + below(3));
    return fmt::format("SELECT * FROM {} WHERE {}", from, condition(0, aliases_));
  }

 private:
  std::string tables(std::size_t count) {
    const std::size_t first = aliases_;
    if (count == 1) return fmt::format("t{} x{}", below(3), aliases_++);
    const std::size_t on_left = 1 + below(count - 1);
    const std::string left = tables(on_left), right = tables(count - on_left);
    const std::string join = any({"JOIN", "LEFT JOIN", "RIGHT JOIN"});
    if (count == 2 && below(5) == 0) return fmt::format("{} {} {} USING (k)", left, join, right);
    return fmt::format("{} {} ({}) ON {}", left, join, right, condition(first, aliases_));
  }

  std::string condition(std::size_t first, std::size_t end) {
    std::string all = term(first, end);
    for (std::size_t more = below(3); more > 0; --more) {
      all += below(8) == 0 ? " OR " : " AND ";
      all += term(first, end);
    }
    return all;
  }

  std::string term(std::size_t first, std::size_t end) {
    const auto column = [&] {
      const std::string name = any({"id", "k", "k", "v", "name"});
      return fmt::format("x{}.{}", first + below(end - first), name);
    };
    const std::string left = column();
    const std::string value = left.ends_with("name") == (below(6) != 0) ? text() : number();
    switch (below(10)) {
      case 0:
        return fmt::format("{} IN ({}, {})", left, value, number());
      case 1:
        return left + " IS NULL";
      case 2:
        return fmt::format("NOT EXISTS (SELECT 1 FROM t0 s WHERE s.k = {} AND {} = {})", column(), left,
                           value);
      case 3:
      case 4:
      case 5:
        return left + " = " + column();
      default:
        return left + " = " + value;
    }
  }

  std::mt19937 random_;
  std::size_t aliases_ = 0;
};

/// What the binary log's follower touches for one row.
void touch(const Table& table, const test::Row& row, std::set<cache::Tag>& tags) {
  test::Row bytes(row.size());
  std::vector<cache::ImageCell> image;
  for (std::size_t i = 0; i < row.size(); ++i) {
    if (table.columns[i].type.kind == ColumnType::Kind::integer)
      wire::put_fixed(bytes[i], std::stoi(row[i]), 4);
    else
      bytes[i] = row[i];
    image.push_back({cache::ImageCell::State::present, bytes[i]});
  }
  std::vector<cache::Tag> touched;
  cache::add_row_tags(table, {}, image, touched);
  tags.insert(touched.begin(), touched.end());
}

test::Rows sorted_rows(test::Client& client, const std::string& read) {
  test::Rows rows = client.query(read).rows;
  std::sort(rows.begin(), rows.end());
  return rows;
}

/// Replaces, adds or deletes one row, and gives the tags that it touched.
std::set<cache::Tag> change_a_row(test::Client& client, const Catalog& catalog, Reads& random) {
  const Table& table = *catalog.table("pins", "t" + random.number());
  const std::size_t id = random.below(5);
  const std::string one_row = fmt::format("FROM {} WHERE id = {}", table.name.name, id);
  const std::string k = random.number(), v = random.number();
  const std::string values = fmt::format("{}, {}, {}", k, v, random.text());
  const std::string change = random.below(4) == 0
                                 ? "DELETE " + one_row
                                 : fmt::format("REPLACE {} VALUES ({}, {})", table.name.name, id, values);
  std::set<cache::Tag> tags{cache::table_tag(table.name)};
  for (const test::Result& result :
       client.query_all(fmt::format("SELECT * {0}; {1}; SELECT * {0}", one_row, change)))
    for (const test::Row& row : result.rows) touch(table, row, tags);
  return tags;
}

}  // namespace

BOOST_AUTO_TEST_CASE(a_write_that_touches_none_of_a_reads_tags_leaves_its_rows) {
  const char* const size = std::getenv("ROWSTASH_PIN_READS");
  for (const test::Flavor flavor : test::flavors()) {
    test::Database& database = test::shared_database(flavor);
    test::Client client = database.fresh_schema("pins");
    for (int i = 0; i < 3; ++i)
      client.query(fmt::format(
          "CREATE TABLE t{} (id INT PRIMARY KEY, k INT, v INT, name VARCHAR(9), KEY (k), KEY (name))", i));
    const CatalogPtr catalog = catalog_of(database);
    Reads reads(1);
    std::size_t spared = 0;
    for (int count = size != nullptr ? std::stoi(size) : 300; count > 0; --count) {
      const std::string read = reads.next();
      const Scan scan = scan_for(*catalog, read);
      const Analysis analysis = analyze(scan, "pins", catalog.get());
      BOOST_REQUIRE_MESSAGE(!analysis.refusal, read << ": " << analysis.refusal.reason);
      const std::vector<cache::Tag> tags =
          cache::read_tags({*analysis.footprint,
                            scan,
                            {},
                            cache::Conventions::of("", "utf8mb4", "utf8mb4_general_ci", "UTC", 1024)});
      if (tags.size() <= analysis.tables.size()) continue;
      test::Rows before = sorted_rows(client, read);
      for (int write = 0; write < 8; ++write) {
        const std::set<cache::Tag> touched = change_a_row(client, *catalog, reads);
        const test::Rows after = sorted_rows(client, read);
        if (std::none_of(tags.begin(), tags.end(), [&](cache::Tag tag) { return touched.contains(tag); })) {
          BOOST_REQUIRE_MESSAGE(after == before, flavor << ": " << read);
          ++spared;
        }
        before = after;
      }
    }
    BOOST_TEST(spared > 300U);
  }
}

// Two characters show contractions, and characters that a collation ignores.
BOOST_AUTO_TEST_CASE(collations_that_pin_equate_only_what_folds_alike) {
  for (const test::Flavor flavor : test::flavors()) {
    test::Client client = test::shared_database(flavor).fresh_schema("folding");
    client.query(
        "CREATE TABLE one (c VARCHAR(1) CHARACTER SET ascii) WITH RECURSIVE n (i) AS (SELECT 32 UNION ALL "
        "SELECT i + 1 FROM n WHERE i < 126) SELECT CHAR(i) c FROM n");
    client.query("CREATE TABLE two SELECT CONCAT(a.c, b.c) s FROM one a, one b UNION ALL SELECT c FROM one");
    const char* const listing = flavor == test::Flavor::mysql
                                    ? "COLLATION_NAME, CHARACTER_SET_NAME FROM information_schema.COLLATIONS"
                                    : "FULL_COLLATION_NAME, CHARACTER_SET_NAME FROM "
                                      "information_schema.COLLATION_CHARACTER_SET_APPLICABILITY";
    std::size_t checked = 0;
    for (const test::Row& row : client.query(std::string("SELECT ") + listing).rows) {
      if (Collation::named(row[0]).rule == Collation::Rule::unknown || row[0] == "binary") continue;
      const std::string clashes = fmt::format(
          "SELECT MIN(s) FROM two GROUP BY CONVERT(s USING {}) COLLATE {} HAVING MIN(HEX(LOWER(RTRIM(s)))) "
          "<> MAX(HEX(LOWER(RTRIM(s))))",
          row[1], row[0]);
      BOOST_TEST(client.text(clashes) == "", row[0]);
      ++checked;
    }
    BOOST_TEST(checked > 15U);
  }
}

BOOST_AUTO_TEST_CASE(a_time_is_known_by_its_type_and_not_by_its_name) {
  for (const test::Flavor flavor : test::flavors()) {
    test::Database& database = test::shared_database(flavor);
    database.fresh_schema("times").query(
        "CREATE TABLE whole (t TIME); CREATE TABLE fine (t TIME(3)); CREATE TABLE named (time BIGINT)");
    const CatalogPtr catalog = catalog_of(database);
    const auto handles_time = [&](std::string_view text) {
      return analyze(scan_for(*catalog, text), "times", catalog.get()).handles_time;
    };
    BOOST_TEST(handles_time("SELECT DATE(t) FROM whole"));
    BOOST_TEST(handles_time("SELECT DATE(t) FROM fine"));
    BOOST_TEST(handles_time("SELECT DATE(CONVERT(time, TIME)) FROM named"));
    BOOST_TEST(!handles_time("SELECT time FROM named WHERE time > 1"));
  }
}

BOOST_AUTO_TEST_CASE(stored_code_is_read_as_the_server_keeps_it) {
  for (const test::Flavor flavor : test::flavors()) {
    test::Database& database = test::shared_database(flavor);
    test::Client client = database.fresh_schema("code");
    for (const char* name : {"a", "b", "c", "e"})
      client.query(fmt::format("CREATE TABLE {} (v VARCHAR(9))", name));
    client.query(
        R"(CREATE TRIGGER g AFTER INSERT ON a FOR EACH ROW BEGIN SET @x = 'it''s'; DELETE FROM b; SET @x = 'it''s'; END)");
    client.query(R"(CREATE PROCEDURE p() BEGIN SET @x = 'a\\'; DELETE FROM c; SET @x = 'a\\'; END)");
    client.query(
        R"(CREATE FUNCTION f() RETURNS INT BEGIN SET @x = ''''; DELETE FROM e; RETURN LENGTH(''''); END)");
    client.query(
        R"(CREATE VIEW w AS SELECT CONCAT('it''s', a.v, '\\') `x``y`, CAST(b.v AS CHAR(3)) n, COUNT(*) OVER () total
                    FROM a LEFT JOIN b ON a.v REGEXP b.v WHERE TRIM(a.v) IN (SELECT v FROM c))");
    const CatalogPtr catalog = catalog_of(database);
    const auto summary = [&](std::string_view text) {
      const Analysis analysis = analyze(scan_for(*catalog, text), "code", catalog.get());
      std::string names = analysis.writes.everything ? "everything" : "";
      for (const TableName& table : analysis.refusal ? analysis.writes.tables : analysis.tables)
        names += table.name;
      return names;
    };
    BOOST_TEST(summary("INSERT INTO a VALUES (1)") == "ab");
    BOOST_TEST(summary("CALL p()") == "c");
    BOOST_TEST(summary("DO f()") == "e");
    BOOST_TEST(summary("SELECT * FROM w") == "abc");
  }
}

}  // namespace rowstash::sql
