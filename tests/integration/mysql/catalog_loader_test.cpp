#include "mysql/catalog_loader.hpp"

#include <fmt/format.h>

#include "service.hpp"
#include "sql/analysis.hpp"

using namespace rowstash;

namespace {

sql::CatalogPtr catalog_of(const test::Database& database) {
  mysql::Connection connection(test::url_of(database), {});
  return mysql::load_catalog(connection);
}

const sql::Table& table_in(const sql::Catalog& catalog, std::string_view schema, std::string_view name) {
  const sql::Table* table = catalog.table(schema, name);
  BOOST_TEST_REQUIRE(table, name << " is in the catalog");
  return *table;
}

std::string describe_columns(const sql::Table& table) {
  std::string text;
  for (const sql::Column& column : table.columns)
    text += fmt::format("{} {}{}{}{}{}{}{};", column.name, column.type.name,
                        column.type.is_unsigned ? " unsigned" : "", column.nullable ? "" : " required",
                        column.generated ? " generated" : "", column.auto_increment ? " counted" : "",
                        column.on_update ? " touched" : "", column.indexed ? " indexed" : "");
  return text;
}

sql::Analysis analysis_of(const sql::Catalog& catalog, std::string_view schema, std::string_view text) {
  sql::Scan scan;
  sql::scan(text, sql::Dialect::of(catalog.server(), "", "utf8mb4"), scan);
  return sql::analyze(scan, schema, &catalog);
}

}  // namespace

BOOST_AUTO_TEST_CASE(tables_come_with_their_columns_in_order_and_their_indexes) {
  test::on_each_server([](test::Database& database) {
    database.fresh_schema("shapes").query(
        "CREATE TABLE `Größe` (z INT UNSIGNED AUTO_INCREMENT, a VARCHAR(20) COLLATE utf8mb4_bin NOT NULL,"
        " e ENUM('unsigned'), v BIGINT AS (LENGTH(a)), d INT DEFAULT (1 + 1),"
        " at TIMESTAMP NULL DEFAULT NULL ON UPDATE CURRENT_TIMESTAMP, KEY (z), PRIMARY KEY (a, z), UNIQUE "
        "short (a(5)));"
        "ALTER TABLE `Größe` ADD hidden INT INVISIBLE AFTER z;"
        "CREATE TABLE `größe` (b BLOB) ENGINE = MyISAM");
    const sql::CatalogPtr catalog = catalog_of(database);
    const sql::Table& table = table_in(*catalog, "shapes", "Größe");
    BOOST_TEST(describe_columns(table) ==
               "z int unsigned required counted indexed;hidden int;a varchar required indexed;e enum;"
               "v bigint generated;d int;at timestamp touched;");
    BOOST_TEST(table.engine == "InnoDB");
    BOOST_TEST(table.columns[2].type.collation_name == "utf8mb4_bin");
    const std::vector<sql::Index> indexes = {
        {"PRIMARY", true, {2, 0}}, {"short", true, {2}, true}, {"z", false, {0}}};
    BOOST_CHECK(table.indexes == indexes);
    BOOST_TEST(describe_columns(table_in(*catalog, "shapes", "größe")) == "b blob;");
    BOOST_CHECK(*catalog == *catalog_of(database));
  });
}

BOOST_AUTO_TEST_CASE(columns_come_with_their_types_defaults_and_constraints) {
  test::on_each_server([](test::Database& database) {
    database.fresh_schema("typed").query(
        "CREATE TABLE p (a INT, b INT, PRIMARY KEY (a, b));"
        "CREATE TABLE parts (a INT) PARTITION BY HASH (a) PARTITIONS 2;"
        "CREATE TABLE t (d DECIMAL(8,2) UNSIGNED NOT NULL DEFAULT 1.5, e ENUM('a,b', 'it''s', 'c\\\\') "
        "DEFAULT 'a,b',"
        " at DATETIME(3) DEFAULT CURRENT_TIMESTAMP(3), x INT NOT NULL, y INT INVISIBLE, v INT AS (x) VIRTUAL,"
        " CHECK (d > 1), FOREIGN KEY (y, x) REFERENCES p (a, b))");
    const sql::CatalogPtr catalog = catalog_of(database);
    const sql::Table& table = table_in(*catalog, "typed", "t");
    using Default = sql::Column::Default;
    using Names = std::vector<std::string>;
    const auto& columns = table.columns;
    BOOST_CHECK(columns[0].type == sql::ColumnType("decimal(8,2) unsigned") && columns[0].type.scale == 2);
    BOOST_TEST(columns[0].default_text == "1.50");
    BOOST_TEST(columns[1].type.members == Names({"a,b", "it's", "c\\"}));
    BOOST_TEST(columns[1].default_text == "a,b");
    BOOST_CHECK(columns[2].type.scale == 3 && columns[2].default_kind == Default::expression);
    BOOST_CHECK(columns[3].default_kind == Default::none && columns[4].default_kind == Default::null);
    BOOST_CHECK(columns[4].invisible && !columns[4].is_virtual && columns[5].is_virtual);
    BOOST_TEST_REQUIRE(table.checks.size() == 1U);
    BOOST_TEST(table.checks[0].find("`d` > 1") != std::string::npos);
    BOOST_CHECK(!table.partitioned && table_in(*catalog, "typed", "parts").partitioned);
    const auto& keys = catalog->definitions().foreign_keys;
    const auto key = std::ranges::find(keys, table.name, &sql::ForeignKey::child);
    BOOST_REQUIRE(key != keys.end());
    BOOST_CHECK(key->columns == Names({"y", "x"}) && key->parent_columns == Names({"a", "b"}));
  });
}

BOOST_AUTO_TEST_CASE(each_servers_own_kinds_of_table_are_known) {
  test::on_each_server([](test::Database& database) {
    test::Client admin = database.fresh_schema("kinds");
    if (database.flavor() == test::Flavor::mariadb) {
      admin.query("CREATE SEQUENCE s; CREATE TABLE h (a INT PRIMARY KEY) WITH SYSTEM VERSIONING");
      const sql::CatalogPtr catalog = catalog_of(database);
      BOOST_TEST(table_in(*catalog, "kinds", "s").is_sequence);
      BOOST_TEST(table_in(*catalog, "kinds", "h").system_versioned);
      return;
    }
    admin.query(
        "SET sql_generate_invisible_primary_key = 1; CREATE TABLE g (a INT, UNIQUE f ((a + 1)));"
        "SET GLOBAL show_gipk_in_create_table_and_information_schema = 0");
    const sql::CatalogPtr catalog = catalog_of(database);
    admin.query("SET GLOBAL show_gipk_in_create_table_and_information_schema = 1");
    const sql::Table& table = table_in(*catalog, "kinds", "g");
    BOOST_TEST(describe_columns(table) == "my_row_id bigint unsigned required counted indexed;a int;");
    BOOST_CHECK(table.indexes.at(1) == sql::Index({"f", true, {}, true, true}));
  });
}

BOOST_AUTO_TEST_CASE(every_indirect_way_to_write_is_seen) {
  test::on_each_server([](test::Database& database) {
    database.fresh_schema("near").query("CREATE TABLE parent (id INT PRIMARY KEY)");
    test::Client admin = database.fresh_schema("far");
    admin.query(
        "CREATE TABLE child (id INT, FOREIGN KEY (id) REFERENCES near.parent (id) ON DELETE CASCADE);"
        "CREATE TABLE t (a TEXT); CREATE TABLE audit (a TEXT); CREATE TABLE gone (a INT);"
        "CREATE VIEW v AS SELECT a FROM audit WHERE a <> 'it''s';"
        "CREATE VIEW broken AS SELECT a FROM gone; DROP TABLE gone");
    // If the quotes lost their escapes, the write would seem to be inside a string.
    const std::string body =
        R"(BEGIN SET @a = 'x'' ', @b = "\\"; INSERT INTO audit VALUES (NULL); SET @b = "\\", @a = ' \'y'; )";
    admin.query("CREATE TRIGGER g0 AFTER INSERT ON t FOR EACH ROW SET @a = 1");
    admin.query("CREATE TRIGGER `for each row` AFTER INSERT ON t for each\nrow FOLLOWS g0 " + body + "END");
    admin.query("CREATE PROCEDURE p(a DECIMAL(9, 2) /* ) */\n) COMMENT 'a\nb' SQL SECURITY INVOKER  " + body +
                "END");
    admin.query("CREATE FUNCTION f() RETURNS ENUM('a\n)') DETERMINISTIC " + body + "RETURN 1; END");
    admin.query("SET sql_mode = 'NO_BACKSLASH_ESCAPES'");
    admin.query(R"(CREATE PROCEDURE q() BEGIN SET @a = '\'; DELETE FROM audit; SET @a = '\'; END)");
    admin.query("SET sql_mode = DEFAULT");
    admin.query(R"(CREATE TABLE made (a TEXT, b TEXT AS (CONCAT(a, 'it''s \\', '\n'))))");

    const sql::CatalogPtr catalog = catalog_of(database);
    BOOST_TEST(catalog->routine("far", "p", sql::Routine::Type::procedure)->body == body + "END");
    for (const std::string name : {"v", "made"})
      BOOST_TEST(analysis_of(*catalog, "far", "SELECT * FROM " + name).refusal.reason == "");
    const sql::TableName audit{"far", "audit"}, child{"far", "child"};
    const std::pair<const char*, std::vector<sql::TableName>> cases[] = {
        {"DELETE FROM near.parent", {child, {"near", "parent"}}},
        {"INSERT INTO t VALUES (1)", {audit, {"far", "t"}}},
        {"DELETE FROM v", {audit}},
        {"CALL p(1)", {audit}},
        {"CALL q()", {audit}},
        {"SELECT f()", {audit}},
    };
    for (const auto& [text, tables] : cases) {
      const sql::Writes writes = analysis_of(*catalog, "far", text).writes;
      BOOST_TEST((!writes.everything && writes.tables == tables), text);
    }
    BOOST_TEST(static_cast<bool>(analysis_of(*catalog, "far", "SELECT * FROM broken").refusal));
  });
}

BOOST_AUTO_TEST_CASE(many_tables_take_no_more_queries) {
  const int count = std::stoi(test::environment("ROWSTASH_CATALOG_TABLES", "20"));
  test::on_each_server([count](test::Database& database) {
    test::Client admin = database.fresh_schema("many");
    const auto queries_of_a_load = [&database](std::size_t& tables) {
      mysql::Connection connection(test::url_of(database), {});
      const auto began = std::chrono::steady_clock::now();
      tables = mysql::load_catalog(connection)->tables().size();
      const std::chrono::duration<double> took = std::chrono::steady_clock::now() - began;
      BOOST_TEST_MESSAGE(database.flavor() << ": " << tables << " tables in " << took.count() << " s");
      return connection.query("SHOW SESSION STATUS LIKE 'Questions'").rows.at(0).at(1).value_or("");
    };
    std::size_t before = 0, after = 0;
    const std::string queries = queries_of_a_load(before);
    admin.query("SET GLOBAL innodb_file_per_table = 0");
    for (int i = 0; i < count; ++i)
      admin.query(
          fmt::format("CREATE TABLE t{} (id INT PRIMARY KEY, a INT, b TEXT, c DATE, d INT, KEY (a))", i));
    BOOST_TEST(queries_of_a_load(after) == queries);
    BOOST_TEST(after == before + count);
  });
}
