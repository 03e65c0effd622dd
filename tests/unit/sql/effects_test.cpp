#include <boost/algorithm/string/join.hpp>
#include <boost/test/unit_test.hpp>

#include "sample.hpp"

namespace rowstash::sql {

BOOST_AUTO_TEST_SUITE(effects)

BOOST_AUTO_TEST_CASE(finds_what_is_written) {
  const Example cases[] = {
      {"INSERT LOW_PRIORITY IGNORE t (id, v) VALUE (1, 2)", "t"},
      {"INSERT INTO e.t PARTITION (p) (id) SELECT id FROM u ON DUPLICATE KEY UPDATE v = VALUES(v)", "e.t"},
      {"INSERT INTO t VALUES (1) AS new (a) ON DUPLICATE KEY UPDATE v = a", "t"},
      {"/*!40000 UPDATE t SET v = 2 */", "t"},
      {"UPDATE t, u SET v = 1", "t,u"},
      {"UPDATE t x JOIN u ON x.id = u.id SET x.v = 1, d.x.k = 2 WHERE u.v IN (1, 2)", "t"},
      {"UPDATE t JOIN (SELECT 1 FROM u) s SET v = 1", "t"},
      {"WITH c AS (SELECT 1 FROM u) UPDATE t, c SET v = 1", "t"},
      {"DELETE QUICK FROM t WHERE id IN (SELECT id FROM u) RETURNING id", "t"},
      {"DELETE x.*, u FROM t x JOIN u USING (id) JOIN audit", "t,u"},
      {"DELETE FROM x USING t AS x, u", "t"},
      {"DELETE HISTORY FROM t", "t"},
      {"LOAD DATA LOCAL INFILE 'f' INTO TABLE u CHARACTER SET utf8 (id, @a) SET v = bump()", "t,u"},
      {"TRUNCATE TABLE logged", "logged immediate"},
      {"UPDATE plain SET v = 1", "plain immediate"},
      {"UPDATE merged SET v = 1", "merged everything"},
      {"UPDATE gone SET v = 1", "?gone"},
      {"UPDATE mysql.proc SET body = ''", "everything definitions privileges"},
      {"UPDATE { OJ t LEFT JOIN u ON 1 } SET v = 1", "everything"},
      {"UPDATE u, .t SET v = 1", "everything"},
      {"UPDATE outer_view SET v = 1", "t,u,e.t"},
      {"UPDATE withheld_view SET v = 1", "everything"},
      {"INSERT INTO parent VALUES (1)", "parent"},
      {"DELETE FROM parent", "child,grandchild,nulled,parent"},
      {"REPLACE parent VALUES (1)", "child,grandchild,nulled,parent"},
      {"UPDATE parent SET id = 2", "nulled,parent"},
      {"INSERT INTO logged_view VALUES (1)", "audit,logged"},
      {"LOAD DATA INFILE 'f' REPLACE INTO TABLE logged", "audit,logged,u"},
      {"INSERT logged SET v = 1 ON DUPLICATE KEY UPDATE v = 2",
       "audit,child,grandchild,logged,nulled,parent"},
      {"DELETE FROM logged FOR PORTION OF p FROM 1 TO 2", "audit,logged,u"},
      {"INSERT INTO sealed VALUES (1)", "sealed everything"},
      {"SELECT twice(1), NOW(), udf(1)", ""},
      {"SELECT * FROM calling_view", "t"},
      {"SELECT mystery()", "everything"},
      {"SET @a = d.BUMP()", "t"},
      {"SHOW TABLES WHERE bump()", "t"},
      {"CALL again", "t"},
      {"CALL winding(nvl(1))", "audit,child,grandchild,t,u,e.t"},
      {"CALL gone()", "everything"},
      {"ANALYZE FORMAT=JSON DELETE FROM t", "t"},
      {"SET STATEMENT max_statement_time = 1 FOR DELETE FROM t", "t"},
      {"BEGIN NOT ATOMIC IF 1 THEN DELETE FROM t; END IF; END", "t"},
      {"FOR i IN 1..3 DO DELETE FROM t; END FOR", "t"},
      {"DELETE FROM u; USE e; DELETE FROM t", "u,e.t"},
      {"CREATE TEMPORARY TABLE x (v VARCHAR(9), KEY i (v)) SELECT bump()", "t"},
      {"DROP /*!40005 TEMPORARY */ TABLE IF EXISTS t", ""},
      {"ALTER TABLE t ADD w INT", "=t"},
      {"CREATE OR REPLACE ROLE r", "@r"},
      {"SET DEFAULT ROLE r", "everything privileges"},
      {"REVOKE SELECT ON t FROM other", "@other"},
      {"FLUSH LOGS, PRIVILEGES", "everything privileges unlogged"},
      {"FLUSH LOGS", ""},
      {"XA COMMIT 'x'", "everything"},
      {"XA COMMIT 'x' ONE PHASE", ""},
      {"SET GLOBAL ft_boolean_syntax = ''", "everything unlogged"},
  };
  for (const Example& c : cases)
    BOOST_TEST(writes_of(analyzed(c.sql)) == c.expected, c.sql << " gave " << writes_of(analyzed(c.sql)));
}

BOOST_AUTO_TEST_CASE(finds_what_happens_to_the_connection) {
  const Example cases[] = {
      {"", ""},
      {"SET NAMES utf8mb4 COLLATE utf8mb4_bin", "settings"},
      {"SET @a = @@sql_log_bin, @`autocommit` := 1", ""},
      {"SET @a = 1, @@SESSION.`autocommit` = 0", "ends settings"},
      {"SET sql_mode = CONCAT(@@sql_mode, ',ANSI'), LOCAL sql_log_bin = 0", "settings log_bin"},
      {"SET GLOBAL autocommit = 0, sql_mode = ''", ""},
      {"SET GLOBAL autocommit = 0, @@sql_mode = ''", "settings"},
      {"SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED, READ ONLY", "settings isolation"},
      {"SET TRANSACTION READ ONLY", "next"},
      {"SET tx_isolation = 'SERIALIZABLE'", "settings isolation"},
      {"SET @@transaction_isolation = 'SERIALIZABLE'", "settings next"},
      {"SET STATEMENT sql_log_bin = 0 FOR DELETE FROM t", "locks_rows log_bin"},
      {"SET ROLE r", "settings"},
      {"USE e", "settings"},
      {"SHOW FULL COLUMNS FROM t", ""},
      {"DESCRIBE t", ""},
      {"SHOW COUNT(*) WARNINGS", "diagnostics"},
      {"SELECT @@session.warning_count", "diagnostics"},
      {"SELECT ROW_COUNT(), FOUND_ROWS()", "found_rows diagnostics"},
      {"GET DIAGNOSTICS @n = NUMBER", "diagnostics"},
      {"SAVEPOINT s", ""},
      {"ROLLBACK WORK TO s", ""},
      {"DEALLOCATE PREPARE s", ""},
      {"TRUNCATE t", "ends"},
      {"LOCK TABLES t READ", "ends locks_tables"},
      {"FLUSH TABLES WITH READ LOCK", "ends locks_tables"},
      {"UNLOCK TABLES", "ends unlocks"},
      {"SELECT 1; UNLOCK TABLES", "ends"},
      {"SELECT GET_LOCK(name, 0) FROM t", "named_lock"},
      {"CREATE TEMPORARY TABLE x (v INT)", ""},
      {"CREATE TEMPORARY TABLE x (v INT) ENGINE=MERGE UNION=(plain)", "hides"},
      {"CREATE TEMPORARY TABLE x LIKE merged", "hides"},
      {"CREATE TEMPORARY TABLE x LIKE t", ""},
      {"UPDATE logged SET v = 1", "locks_rows"},
      {"CALL sets()", "settings log_bin"},
      {"CALL commits()", "ends locks_rows"},
      {"CALL scratch()", "hides"},
      {"CREATE FUNCTION f() RETURNS INT BEGIN DECLARE n INT; RETURN n; END", "ends"},
      {"CALL dynamic()", "opaque"},
      {"CALL withheld()", "opaque"},
      {"EXECUTE IMMEDIATE 'DO 1'", "opaque"},
      {"EXECUTE s USING GET_LOCK('k', 0)", "opaque"},
      {"EXECUTE s USING twice(1)", "opaque"},
      {"DO 1; PREPARE s FROM 'DO 1'", "opaque"},
      {"FROBNICATE t", "opaque"},
      {"SELECT (1", "opaque"},
  };
  for (const Example& c : cases)
    BOOST_TEST(effects_of(analyzed(c.sql)) == c.expected, c.sql << " gave " << effects_of(analyzed(c.sql)));
}

BOOST_AUTO_TEST_CASE(without_a_catalog_any_write_is_to_everything) {
  for (const char* text : {"DELETE FROM t", "CALL p()", "SELECT f()"}) {
    const Analysis analysis = analyzed(text, nullptr);
    BOOST_TEST((writes_of(analysis) == "everything" && analysis.writes.immediate), text);
    BOOST_TEST((analysis.has(changes_settings) && analysis.has(hides_tables) && !analysis.has(opaque)), text);
  }
  BOOST_TEST(writes_of(analyzed("SELECT NOW() FROM t", nullptr)).empty());
}

BOOST_AUTO_TEST_CASE(notes_a_wait_for_others) {
  for (const char* text : {"SELECT IF(GET_LOCK('k', 1), 1, 0)", "DO MASTER_GTID_WAIT('0-1-2')",
                           "SET @a = SOURCE_POS_WAIT('f', 4)", "CALL withheld()", "CALL gone()"})
    BOOST_TEST(analyzed(text).has(waits_for_others), text);
  BOOST_TEST(!analyzed("SELECT RELEASE_LOCK('k'), NOW()").has(waits_for_others));
}

BOOST_AUTO_TEST_CASE(names_the_variables_that_are_set) {
  const auto set = [](std::string_view text) { return boost::join(analyzed(text).set_variables, " "); };
  BOOST_TEST(set("SET NAMES utf8, @a = 1, @@SESSION.Time_Zone = 'UTC', `b` := 2, GLOBAL c = 3") ==
             "b character_set_client character_set_results collation_connection time_zone");
  BOOST_TEST(set("SET CHAR SET latin1") == set("SET NAMES DEFAULT"));
  BOOST_TEST(set("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED") == "transaction_isolation");
  BOOST_TEST(set("SET LOCAL TRANSACTION READ WRITE") == "transaction_read_only");
  BOOST_TEST(set("CALL sets()") == "div_precision_increment sql_log_bin");
  BOOST_TEST(set("CALL withheld()") == "*");
}

BOOST_AUTO_TEST_CASE(a_temporary_merge_table_may_write_any_myisam_table) {
  for (const char* text :
       {"CREATE TEMPORARY TABLE x (v INT) UNION = (plain)", "CREATE TEMPORARY TABLE x LIKE merged",
        "ALTER TABLE x ENGINE = MERGE", "CALL dynamic()", "CALL gone()"})
    BOOST_TEST(analyzed(text).has(merges_tables), text);
  for (const char* text :
       {"CREATE TEMPORARY TABLE x LIKE t", "ALTER TABLE x ENGINE = MyISAM", "CALL scratch()"})
    BOOST_TEST(!analyzed(text).has(merges_tables), text);
  BOOST_TEST(
      (analyzed("CALL dynamic()").writes.merged && !analyzed("ALTER TABLE x UNION = (plain)").writes.merged));
  BOOST_TEST(
      (listed(merged_tables(&sample_catalog()).tables) == "plain" && merged_tables(nullptr).everything));
}

BOOST_AUTO_TEST_CASE(names_temporary_tables) {
  BOOST_TEST(
      listed(analyzed("CREATE OR REPLACE TEMPORARY TABLE IF NOT EXISTS e.x (v INT)").temporary_created) ==
      "e.x");
  BOOST_TEST(listed(analyzed("DROP TEMPORARY TABLE IF EXISTS x, e.y").temporary_dropped) == "x,e.y");
}

BOOST_AUTO_TEST_CASE(tells_kinds_and_operands) {
  const struct {
    std::string_view sql;
    Kind kind;
    std::string_view operand;
  } cases[] = {
      {"(SELECT 1)", Kind::select},
      {"LOAD XML INFILE 'f' INTO TABLE t", Kind::change},
      {"BEGIN WORK;", Kind::begin},
      {"START TRANSACTION READ ONLY", Kind::begin},
      {"ROLLBACK AND CHAIN", Kind::finish},
      {"BEGIN; COMMIT", Kind::other},
      {"select found_rows() AS n", Kind::found_rows},
      {"SELECT FOUND_ROWS() + 1", Kind::select},
      {"SELECT FOUND_ROWS() FROM t", Kind::select},
      {"SELECT GET_LOCK('it''s', -1) 'got'", Kind::get_lock, "it's"},
      {"SELECT GET_LOCK(?, 1)", Kind::select},
      {"DO RELEASE_LOCK('k')", Kind::release_lock, "k"},
      {"SELECT RELEASE_ALL_LOCKS()", Kind::release_all_locks},
      {"PREPARE `S` FROM 'DO ''a''';", Kind::prepare, "s=DO 'a'"},
      {"PREPARE s FROM 'DO ' '1'", Kind::prepare, "s"},
      {"PREPARE s FROM @text", Kind::prepare, "s"},
      {"EXECUTE S USING @a", Kind::execute, "s"},
      {"KILL QUERY 12", Kind::kill, "12"},
      {"KILL QUERY ID 12", Kind::other},
      {"rowstash status", Kind::admin},
  };
  for (const auto& c : cases) {
    const Operand found = operand(scanned(c.sql), c.kind);
    BOOST_TEST((analyzed(c.sql).kind == c.kind), c.sql);
    BOOST_TEST(found.name + (found.source ? '=' + *found.source : "") == c.operand);
  }
}

BOOST_AUTO_TEST_CASE(writes_add_up) {
  Analysis sum = analyzed("UPDATE u, audit SET v = 1");
  sum.writes.add(analyzed("UPDATE plain, u SET v = 1").writes);
  BOOST_TEST(writes_of(sum) == "audit,plain,u immediate");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::sql
