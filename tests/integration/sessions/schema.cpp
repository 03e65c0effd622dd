#include "schema.hpp"

#include <boost/algorithm/string/replace.hpp>

namespace rowstash::test {
namespace {

/// In `sql`, $s stands for the schema and $v for a number that tells the schemas apart.
std::string in_both_schemas(const std::string& sql) {
  const auto in = [&](const char* schema, const char* number) {
    return boost::replace_all_copy(boost::replace_all_copy(sql, "$s", schema), "$v", number);
  };
  return in("one", "100") + in("two", "200");
}

}  // namespace

std::string creation_sql(Flavor flavor) {
  std::string sql = in_both_schemas(R"(
    CREATE DATABASE $s COLLATE utf8mb4_general_ci;
    USE $s;
    CREATE TABLE t (id INT PRIMARY KEY, v INT);
    INSERT INTO t VALUES (10, 0), (19, 0), (20, 0), (29, 0), (30, 0), (39, 0), (40, 0), (49, 0);
    INSERT INTO t SELECT id + 1, 0 FROM t WHERE id % 10 = 0 UNION SELECT id + 2, 0 FROM t WHERE id % 10 = 0;
    CREATE TABLE k (id INT PRIMARY KEY, v INT, word VARCHAR(9), at TIMESTAMP NULL);
    INSERT INTO k VALUES (1, $v, 'café', '2024-01-01 12:00:00'), (2, 6, 'CAFE', NULL), (3, 7, '3x', NULL);
    CREATE TABLE log (id INT PRIMARY KEY AUTO_INCREMENT, v TINYINT, note VARCHAR(200));
    CREATE TABLE mem (id INT PRIMARY KEY, v INT) ENGINE = MEMORY;
    CREATE TABLE isam (id INT PRIMARY KEY, v INT) ENGINE = MyISAM;
    INSERT INTO mem VALUES (1, 0);
    INSERT INTO isam VALUES (1, 0);
    CREATE TABLE noted (v INT);
    CREATE TRIGGER note AFTER INSERT ON noted FOR EACH ROW SET @seen = NEW.v;
    CREATE VIEW w AS SELECT id, v FROM t;
    CREATE FUNCTION looked_up(n INT) RETURNS INT RETURN (SELECT v FROM k WHERE id = n);
    CREATE FUNCTION doubled(n INT) RETURNS INT RETURN n * 2;
    CREATE FUNCTION remembered(n INT) RETURNS INT BEGIN SET @a = n; RETURN n; END;
    CREATE FUNCTION bumped(n INT) RETURNS INT BEGIN UPDATE t SET v = v + 1 WHERE id = n; RETURN n; END;
    CREATE PROCEDURE bump(n INT) UPDATE t SET v = v + 1 WHERE id = n;
    CREATE PROCEDURE two_results() BEGIN SELECT v FROM k WHERE id = 1; SELECT 1 + 'x'; END;
    CREATE PROCEDURE remember(n INT) SET @a = n;
    CREATE PROCEDURE set_precision(n INT) SET div_precision_increment = n;
    CREATE PROCEDURE make_temporary() CREATE TEMPORARY TABLE IF NOT EXISTS one.scratch (v INT);
    CREATE PROCEDURE open_transaction() START TRANSACTION;)");
  sql += "USE one;";
  for (const char* table : {"own1", "own2", "own3", "own4", "unsure", "duel", "ballast"})
    sql += std::string("CREATE TABLE ") + table + " (id INT PRIMARY KEY, v INT);";
  for (const char* table : {"own1", "own2", "own3", "own4"})
    sql += std::string("INSERT INTO ") + table + " VALUES (1, 0);";
  sql += R"(
    INSERT INTO unsure VALUES (1, 0), (2, 0), (3, 0), (4, 0);
    INSERT INTO duel SELECT id, 0 FROM unsure UNION SELECT -id, 0 FROM unsure;
    INSERT INTO ballast SELECT a.id * 100 + b.id, 0 FROM t a, t b;
    CREATE TABLE texts (id INT PRIMARY KEY, body TEXT, FULLTEXT (body));
    INSERT INTO texts VALUES (1, 'wool socks'), (2, 'steel lamp');
    ANALYZE TABLE texts;
    CREATE PROCEDURE run(body TEXT) BEGIN SET @body = body; PREPARE s FROM @body; EXECUTE s; DEALLOCATE PREPARE s; END;
    CREATE ROLE part;
    GRANT part TO app;)";
  if (flavor == Flavor::mariadb) return sql + "CREATE SEQUENCE one.s; CREATE SEQUENCE two.s START WITH 500";
  return sql +
         "CREATE RESOURCE GROUP batch TYPE = USER; ALTER USER app IDENTIFIED WITH mysql_native_password BY "
         "'secret'";
}

std::string rows_sql() {
  return "BEGIN;" + in_both_schemas(R"(
    DELETE FROM $s.t WHERE id % 10 = 3; UPDATE $s.t SET v = id + $v; DELETE FROM $s.log; DELETE FROM $s.noted;)") +
         "DELETE FROM one.d; UPDATE one.duel SET v = 0; UPDATE one.own1, one.own2, one.own3, one.own4 "
         "SET own1.v = 0, own2.v = 0, own3.v = 0, own4.v = 0; COMMIT;" +
         in_both_schemas("UPDATE $s.mem SET v = $v; UPDATE $s.isam SET v = $v;");
}

std::string definitions_sql() {
  return "DROP TABLE IF EXISTS one.d; CREATE TABLE one.d (v INT); ALTER DATABASE two COLLATE "
         "utf8mb4_general_ci;"
         "CREATE OR REPLACE VIEW one.shifting AS SELECT v FROM one.k WHERE id = 1";
}

std::string globals_sql(bool autocommit) {
  return std::string("SET GLOBAL autocommit = ") + (autocommit ? "1" : "0") +
         ", GLOBAL time_zone = '+00:00', GLOBAL div_precision_increment = 4, GLOBAL sql_mode = DEFAULT, "
         "GLOBAL group_concat_max_len = 1024; SET GLOBAL TRANSACTION ISOLATION LEVEL REPEATABLE READ";
}

std::string counters_sql(Flavor flavor) {
  return in_both_schemas(flavor == Flavor::mariadb ? "TRUNCATE $s.log; ALTER SEQUENCE $s.s RESTART;"
                                                   : "TRUNCATE $s.log;");
}

std::string contents_sql() {
  return in_both_schemas(R"(
    SELECT id `$s.t`, v FROM $s.t ORDER BY id; SELECT id `$s.log`, v, note FROM $s.log ORDER BY id;
    SELECT v `$s.noted` FROM $s.noted ORDER BY v; SELECT mem.v `$s.mem and isam`, isam.v FROM $s.mem, $s.isam;)") +
         "SELECT v `one.d` FROM one.d ORDER BY v; SELECT v `one.duel` FROM one.duel ORDER BY id;"
         "SELECT own1.v `one.own`, own2.v, own3.v, own4.v FROM one.own1, one.own2, one.own3, one.own4";
}

}  // namespace rowstash::test
