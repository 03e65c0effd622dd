// Checks what the analysis says that statements leave on a session against the servers themselves.
#include <fmt/format.h>

#include <boost/test/unit_test.hpp>

#include "mysql/catalog_loader.hpp"
#include "policy/values.hpp"
#include "sql/analysis.hpp"
#include "support/database.hpp"

namespace rowstash::sql {
namespace {

using Statements = std::initializer_list<const char*>;

/// A server that lists its metadata locks.
struct Witness {
  explicit Witness(test::Flavor flavor)
      : database({.flavor = flavor,
                  .flags = {"--performance-schema=ON",
                            "--performance-schema-instrument=wait/lock/metadata/sql/mdl=ON"}}),
        admin(database.fresh_schema("d")) {
    admin.query(
        "CREATE TABLE t (id INT PRIMARY KEY); CREATE TABLE m (id INT) ENGINE = MEMORY;"
        "CREATE PROCEDURE gives(OUT n INT) SET n = 1; CREATE PROCEDURE inner_set() SET @`v` = 1;"
        "INSERT INTO mysql.time_zone VALUES (1, 'N'); INSERT INTO mysql.time_zone_name VALUES ('A/a', 1), "
        "('B/b', 1);"
        "INSERT INTO mysql.time_zone_transition_type VALUES (1, 0, 3600, 0, 'X')");
    if (is_mariadb())
      admin.query(
          "CREATE SEQUENCE s; CREATE TABLE numbered (id INT, n INT DEFAULT NEXTVAL(s));"
          "INSERT INTO numbered VALUES (1, 1);"
          "CREATE VIEW next_view AS SELECT NEXT VALUE FOR s");
    mysql::Connection connection(policy::parse_mysql_url(database.url()), {});
    catalog = mysql::load_catalog(connection);
  }

  bool is_mariadb() const { return database.flavor() == test::Flavor::mariadb; }

  Analysis analyzed(std::string_view text) const {
    Scan tokens;
    scan(text, {.server = catalog->server()}, tokens);
    return analyze(tokens, "d", catalog.get());
  }

  test::Client without_autocommit() const {
    test::Client client = database.admin("d");
    client.query("SET autocommit = 0, completion_type = 'CHAIN'");
    return client;
  }

  /// The server refuses SET TRANSACTION inside one. Its reply also shows that the last statement has let go.
  bool holds_anything(test::Client& client) {
    return client.error_of("SET TRANSACTION READ WRITE") != 0 ||
           admin.value(fmt::format(
               "SELECT COUNT(*) FROM performance_schema.metadata_locks JOIN "
               "performance_schema.threads ON thread_id = owner_thread_id WHERE processlist_id = {}",
               client.id())) != "0" ||
           client.error_of("ROLLBACK TO early") == 0;
  }

  test::Database database;
  test::Client admin;
  CatalogPtr catalog;
};

void check_what_opens_nothing(Witness& server) {
  for (const char* text :
       {"SELECT (SELECT 1) FROM (SELECT NOW()) x", "WITH c AS (SELECT 1) SELECT * FROM c",
        "SELECT 1 FOR UPDATE", "SELECT * FROM JSON_TABLE('[1]', '$[*]' COLUMNS (a INT PATH '$')) j",
        "DO CONVERT_TZ(NOW(), 'A/a', 'No/such')", "SET time_zone = 'B/b'",
        "SET NAMES latin1; SET @a = (SELECT 1); SET CHARACTER SET utf8mb4",
        "SET SESSION TRANSACTION READ WRITE", "SELECT CURRENT_USER(), CURRENT_ROLE(), UUID(), @@sql_mode",
        "USE d", "SHOW WARNINGS", "SHOW COUNT(*) ERRORS", "SHOW ENGINES", "SHOW GRANTS", "SHOW PROCESSLIST",
        "GET DIAGNOSTICS @n = NUMBER"}) {
    test::Client client = server.without_autocommit();
    client.query_all(text);
    BOOST_TEST((server.analyzed(text).opens_nothing && !server.holds_anything(client)), text);
  }
  test::Client killer = server.without_autocommit(), victim = server.without_autocommit();
  killer.query(fmt::format("KILL {}", victim.id()));
  BOOST_TEST(!server.holds_anything(killer));
  for (const char* text : {"SAVEPOINT early", "SET @a = (SELECT 1 FROM t)"}) {
    test::Client client = server.without_autocommit();
    client.query(text);
    BOOST_TEST((!server.analyzed(text).opens_nothing && server.holds_anything(client)), text);
  }
  // Only the list of locks shows this one.
  test::Client reader = server.without_autocommit();
  reader.query("SELECT * FROM m");
  BOOST_TEST((server.is_mariadb() || server.holds_anything(reader)));
}

void check_what_commits(Witness& server) {
  const auto check = [&](Statements texts, bool commits) {
    for (const char* text : texts) {
      test::Client client = server.without_autocommit();
      client.query_all(
          "CREATE TEMPORARY TABLE own (a INT); REPLACE INTO t VALUES (1); SELECT * FROM m; SAVEPOINT early");
      client.query(text);
      BOOST_TEST((server.analyzed(text).commits == commits && server.holds_anything(client) != commits),
                 text);
    }
  };
  check({"CREATE TABLE x SELECT * FROM t",
         "CREATE TABLE IF NOT EXISTS x (a INT)",
         "ALTER TABLE x ADD b INT",
         "CREATE INDEX i ON x (b)",
         "DROP INDEX i ON x",
         "TRUNCATE x",
         "RENAME TABLE x TO y",
         "DROP TABLES y",
         "DROP TABLE IF EXISTS y",
         "DROP TABLE own",
         "ALTER TABLE own ADD b INT",
         "TRUNCATE own",
         "CREATE INDEX i ON own (a)",
         "CREATE VIEW w AS SELECT * FROM t",
         "ALTER VIEW w AS SELECT 1",
         "DROP VIEW w",
         "CREATE TRIGGER g BEFORE INSERT ON m FOR EACH ROW SET @a = 1",
         "DROP TRIGGER g",
         "DROP TRIGGER IF EXISTS g",
         "CREATE PROCEDURE p() DO 1",
         "ALTER PROCEDURE p COMMENT ''",
         "DROP PROCEDURE p",
         "DROP FUNCTION IF EXISTS p",
         "CREATE EVENT e ON SCHEDULE EVERY 1 DAY DO DO 1",
         "DROP EVENT e",
         "CREATE DATABASE e",
         "ALTER SCHEMA e COLLATE utf8mb4_bin",
         "DROP DATABASE e",
         "CREATE USER u",
         "ALTER USER u ACCOUNT LOCK",
         "GRANT SELECT ON t TO u",
         "REVOKE SELECT ON t FROM u",
         "RENAME USER u TO v",
         "DROP USER v",
         "CREATE ROLE r",
         "DROP ROLE r"},
        true);
  check({"CREATE TEMPORARY TABLE x (a INT)", "DROP TEMPORARY TABLE own"}, false);
  if (server.is_mariadb())
    check({"CREATE SEQUENCE q", "ALTER SEQUENCE q RESTART 5", "DROP SEQUENCE q"}, true);
  if (server.catalog->server().flavor == Flavor::mysql && server.catalog->server().number >= 80021)
    check({"CREATE TABLE late (a INT) START TRANSACTION"}, false);
}

void check_variables_and_sequences(Witness& server) {
  const auto check = [&](Statements texts) {
    for (const char* text : texts) {
      test::Client client = server.database.admin("d");
      client.query_all(text);
      const Analysis analysis = server.analyzed(text);
      BOOST_TEST(analysis.uses(sets_variables) == (client.value("SELECT @v") != "NULL"), text);
      const bool advanced = server.is_mariadb() && client.value("SELECT LASTVAL(s)") != "NULL";
      BOOST_TEST((analysis.advanced_sequences.size() == (advanced ? 1 : 0) && !analysis.uses(leaves_unknown)),
                 text);
    }
  };
  check({"SET @'v' = 1", "DO @\"v\" := 1", "SELECT 1, 2 INTO @a, @`v`", "GET DIAGNOSTICS @v = NUMBER",
         "CALL gives(@v)", "CALL inner_set()", "SELECT @v = 1", "UPDATE t SET id = 2 WHERE @v = 1",
         "INSERT INTO m VALUES (1), (@v)"});
  if (server.is_mariadb())
    check({"DO NEXTVAL(s)", "SELECT * FROM next_view", "INSERT INTO numbered (id) VALUES (1)",
           "UPDATE numbered SET n = DEFAULT", "SELECT DEFAULT(n) FROM numbered", "UPDATE numbered SET n = 1",
           "DO SETVAL(s, 900)"});
}

}  // namespace

BOOST_AUTO_TEST_CASE(statements_leave_on_a_session_what_their_analysis_says) {
  for (const test::Flavor flavor : test::flavors()) {
    BOOST_TEST_CONTEXT(flavor) {
      Witness server(flavor);
      check_what_opens_nothing(server);
      check_variables_and_sequences(server);
      check_what_commits(server);
    }
  }
}

}  // namespace rowstash::sql
