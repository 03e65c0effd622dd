// Writes that look harmless, and that change the result.
#include <boost/test/data/test_case.hpp>
#include <boost/test/unit_test.hpp>

#include "referee.hpp"
#include "support/eventually.hpp"

namespace rowstash::test {
namespace {

struct Corner {
  std::optional<Flavor> only;
  const char *setup, *read, *write;
};

const Corner corners[] = {
    // A hint sets a variable.
    {Flavor::mysql, "CREATE TABLE t (at TIMESTAMP NULL)",
     "SELECT /*+ SET_VAR(time_zone = '+09:00') */ COUNT(*) FROM t WHERE at >= '2025-03-01 00:00:00'",
     "INSERT INTO t VALUES ('2025-02-28 20:00:00')"},
    {Flavor::mysql, "CREATE TABLE t (c CHAR(4))",
     "SELECT /*+ NO_ICP(t) set_var (sql_mode = 'PAD_CHAR_TO_FULL_LENGTH') */ c FROM t WHERE LENGTH(c) = 4",
     "INSERT INTO t VALUES ('a')"},
    // A constant is not compared as the text that shows it.
    {Flavor::mariadb, "CREATE TABLE t (id BINARY(16))",
     "SELECT COUNT(*) FROM t WHERE id = CAST('123e4567-e89b-12d3-a456-426614174000' AS UUID)",
     "INSERT INTO t VALUES (UNHEX('123e4567e89b12d3a456426614174000'))"},
    {Flavor::mariadb, "CREATE TABLE t (ip VARCHAR(40))",
     "SELECT ip FROM t WHERE ip = COALESCE(CAST('::1' AS INET6))", "INSERT INTO t VALUES ('0::1')"},
    {Flavor::mysql, "CREATE TABLE t (s VARCHAR(9))",
     "SELECT s FROM t WHERE s = JSON_EXTRACT('[\"a\"]', '$[0]')", "INSERT INTO t VALUES ('a')"},
    // All the operands have one collation and one type.
    {{},
     "CREATE TABLE t (login VARCHAR(9) COLLATE ascii_bin, mail VARCHAR(9) COLLATE utf8mb4_general_ci)",
     "SELECT login FROM t WHERE 'BOB' IN (login, mail)",
     "INSERT INTO t VALUES ('bob', 'robert')"},
    {{},
     "CREATE TABLE t (low VARCHAR(9) COLLATE ascii_bin, high VARCHAR(9) COLLATE utf8mb4_general_ci)",
     "SELECT low FROM t WHERE 'BOB' BETWEEN low AND high",
     "INSERT INTO t VALUES ('a', 'c')"},
    {{},
     "CREATE TABLE t (s VARCHAR(9) COLLATE utf8mb4_bin)",
     "SELECT s FROM t WHERE 'BOB' NOT IN (s, 'bob')",
     "INSERT INTO t VALUES ('a')"},
    {Flavor::mariadb, "CREATE TABLE t (big BIGINT, n INT)",
     "SELECT n FROM t WHERE (big, n) IN ((9007199254740992, 1), (1e0, 2))",
     "INSERT INTO t VALUES (9007199254740993, 1)"},
    {Flavor::mysql, "CREATE TABLE t (big BIGINT UNSIGNED, n INT)", "SELECT n FROM t WHERE big IN (n, 1)",
     "INSERT INTO t VALUES (18446744073709551615, -1)"},
    // A comparison of NULL with no rows is not NULL.
    {{},
     "CREATE TABLE t (id INT); CREATE TABLE b (id INT, x INT); CREATE TABLE c (x INT)",
     "SELECT t.id FROM t LEFT JOIN b ON b.id = t.id AND t.id = 1 WHERE NOT (b.x = ANY (SELECT x FROM c))",
     "INSERT INTO t VALUES (2)"},
    {{},
     "CREATE TABLE t (id INT); CREATE TABLE b (id INT, x INT); CREATE TABLE c (x INT)",
     "SELECT t.id FROM t LEFT JOIN b ON t.id = 1 WHERE (b.x > ALL (SELECT x FROM c)) = COALESCE(b.id, 1)",
     "INSERT INTO t VALUES (2)"},
    // A position may have signs.
    {Flavor::mariadb, "CREATE TABLE t (id INT PRIMARY KEY, n INT); INSERT INTO t VALUES (1, 1), (2, 2)",
     "SELECT id, n FROM t ORDER BY +2 LIMIT 1", "UPDATE t SET n = 0 WHERE id = 2"},
    {Flavor::mariadb, "CREATE TABLE t (id INT PRIMARY KEY, n INT); INSERT INTO t VALUES (1, 1), (2, 2)",
     "SELECT id, n FROM t ORDER BY -(-2) LIMIT 1", "UPDATE t SET n = 0 WHERE id = 2"},
    // Only a prefix is sorted by.
    {Flavor::mariadb,
     "CREATE TABLE t (id INT PRIMARY KEY, url TINYTEXT COLLATE utf8mb4_general_ci);"
     "INSERT INTO t VALUES (5, CONCAT(REPEAT('u', 70), 'a')), (7, 'z')",
     "SELECT id, url FROM t ORDER BY url, id LIMIT 1",
     "INSERT INTO t VALUES (1, CONCAT(REPEAT('u', 70), 'c'))"},
    // The server warns or fails on a row that it does not return.
    {Flavor::mysql, "CREATE TABLE t (big BIGINT)", "SELECT COUNT(*) FROM t WHERE big DIV 1 = 2",
     "INSERT INTO t VALUES (-9223372036854775808)"},
    {{},
     "CREATE TABLE t (d DECIMAL(30), n INT)",
     "SELECT COUNT(*) FROM t WHERE d & 1 AND n > 1",
     "INSERT INTO t VALUES (99999999999999999999, 0)"},
    {Flavor::mariadb, "CREATE TABLE t (id INT PRIMARY KEY, at TIME); INSERT INTO t VALUES (1, NULL)",
     "SELECT SUM(id) FROM t WHERE NOT (id = 16 AND '900:00:00' <= at)", "INSERT INTO t VALUES (16, NULL)"},
    {Flavor::mysql,
     "CREATE TABLE t (id INT PRIMARY KEY, at DATETIME); INSERT INTO t VALUES (1, '2024-01-01');"
     "CREATE TABLE u (id INT); INSERT INTO u VALUES (1), (2)",
     "SELECT t.at FROM t LEFT JOIN u ON u.id = t.id ORDER BY t.at DESC, u.id LIMIT 1",
     "INSERT IGNORE INTO t VALUES (2, '0000-00-00')"},
    {Flavor::mysql, "CREATE TABLE t (had DECIMAL(4,1) UNSIGNED, sold INT UNSIGNED, n INT)",
     "SELECT COUNT(*) FROM t WHERE had - sold > 0 AND n > 1", "INSERT INTO t VALUES (1, 5, 0)"},
    // MAX is taken from an index by a constant that is cut to the column's range.
    {Flavor::mariadb, "CREATE TABLE t (n TINYINT UNSIGNED PRIMARY KEY); INSERT INTO t VALUES (1), (255)",
     "SELECT MAX(n) FROM t WHERE n = 256", "DELETE FROM t WHERE n = 255"},
    {{},
     "CREATE TABLE t (id INT PRIMARY KEY, b BINARY(3), KEY (b)); INSERT INTO t VALUES (1, 'a')",
     "SELECT MAX(id) FROM t WHERE b = 'd'",
     "INSERT INTO t VALUES (2, 'd')"},
    {{},
     "CREATE TABLE t (e ENUM('z', 'b', 'a'), KEY (e)); INSERT INTO t VALUES ('z'), ('b')",
     "SELECT MIN(e) FROM t WHERE e > 'b'",
     "INSERT INTO t VALUES ('a')"},
    // Beside a decimal, integers are compared with no regard to their signs.
    {Flavor::mysql, "CREATE TABLE t (id INT PRIMARY KEY, n BIGINT UNSIGNED)",
     "SELECT id FROM t WHERE n IN (-1, 2.5)", "INSERT INTO t VALUES (1, 18446744073709551615)"},
    {Flavor::mysql, "CREATE TABLE t (id INT PRIMARY KEY, n BIGINT)",
     "SELECT id FROM t WHERE n IN (18446744073709551615, 2.5)", "INSERT INTO t VALUES (1, -1)"},
    // The rows of one value may come forwards, so the last row shown is not the last by ORDER BY.
    {Flavor::mysql,
     "CREATE TABLE t (id INT PRIMARY KEY, k INT NOT NULL, x INT, KEY (k));"
     "INSERT INTO t (id, k) VALUES (1, 2), (3, 3), (4, 3), (5, 3), (6, 1), (7, 4), (8, 5), (9, 6), (10, 7), "
     "(11, 8); ANALYZE TABLE t",
     "SELECT id, k, x FROM t WHERE k IN (2, 3) ORDER BY k DESC, id DESC LIMIT 2",
     "DELETE FROM t WHERE id IN (3, 4) ORDER BY id LIMIT 1"},
    // A column of this name is no interval, so the new row's text is read as a number, with a warning.
    {{},
     "CREATE TABLE t (s VARCHAR(9), n INT, `interval` INT)",
     "SELECT COUNT(*) FROM t WHERE s = `interval` * 1e0 AND n > 1",
     "INSERT INTO t VALUES ('x', 0, 1)"},
};

/// A fresh schema, and one connection whose reads are compared with the server's own.
struct CornerSite {
  CornerSite(const Database& database, const Proxy& proxy, const std::string& setup)
      : admin(database.fresh_schema("corner")),
        referee(database, proxy, {.schema = "corner"}, "SET time_zone = '+00:00'", log, score) {
    admin.query("CREATE TABLE beats (n INT); INSERT INTO beats VALUES (0);" + setup);
    write("DO 0");
  }

  void write(const std::string& sql) { log.write(referee.proxied(), sql, {&referee.proxied()}); }
  void cache(const SampleRead& read) {
    BOOST_TEST_REQUIRE(eventually([&] { return referee.hits(read); }), read.sql);
  }

  WriteLog log;
  Score score;
  Client admin;
  Referee referee;
};

const ProxyOptions long_lived{.config = "admins = ['app']\n[cache]\nttl = '1h'\nmax_lag = '30s'\n"};

}  // namespace

BOOST_DATA_TEST_CASE(a_write_that_only_looks_harmless_evicts, boost::unit_test::data::make(flavors()),
                     flavor) {
  const Database& database = shared_database(flavor);
  const Proxy proxy(database, long_lived);
  for (const Corner& corner : corners) {
    if (corner.only.value_or(flavor) != flavor) continue;
    CornerSite site(database, proxy, corner.setup);
    const SampleRead read{.sql = corner.read, .is_ordered = true};
    site.cache(read);
    const Result before = site.referee.proxied().query(corner.read);
    site.write(corner.write);
    BOOST_TEST(!site.referee.hits(read), corner.read);
    BOOST_TEST((site.admin.error_of(corner.read) != 0 || site.referee.proxied().query(corner.read) != before),
               corner.read);
    for (const std::string& wrong : site.score.wrong) BOOST_ERROR(wrong);
  }
}

BOOST_DATA_TEST_CASE(no_probe_reads_a_temporary_table, boost::unit_test::data::make(flavors()), flavor) {
  const Database& database = shared_database(flavor);
  const Proxy proxy(database, long_lived);
  CornerSite site(database, proxy,
                  "CREATE TABLE posts (topic INT, user_id INT, KEY (topic)); INSERT INTO posts VALUES (7, 5);"
                  "CREATE TABLE users (id INT PRIMARY KEY, name VARCHAR(9));"
                  "CREATE VIEW v AS SELECT topic, name FROM posts JOIN users ON id = user_id");
  Client other = proxy.connect({.schema = "corner"});
  other.query("SET time_zone = '+00:00'");
  other.query("CREATE TEMPORARY TABLE posts (topic INT, user_id INT)");
  const SampleRead read{"SELECT name FROM v WHERE topic = 7"};
  site.cache(read);
  site.write("INSERT INTO users VALUES (5, 'eve')");
  BOOST_TEST(other.text(read.sql) == "eve");
  BOOST_TEST(site.referee.proxied().text(read.sql) == "eve");
}

}  // namespace rowstash::test
