#include <boost/test/unit_test.hpp>

#include "sample.hpp"
#include "sql/covering.hpp"

namespace rowstash::sql {
namespace {

/// The tables of a cacheable read, or else the refusal's code after "!".
std::string verdict(const Analysis& analysis) {
  return analysis.refusal ? '!' + std::string(analysis.refusal.code) : listed(analysis.tables);
}

void check_verdicts(std::span<const Example> cases) {
  for (const ServerVersion server : {mariadb_10_11, mysql_8_4}) {
    for (const Example& c : cases) {
      const Analysis analysis = analyzed(c.sql, &sample_catalog(server));
      BOOST_TEST(verdict(analysis) == c.expected, c.sql << " gave " << verdict(analysis));
      if (!analysis.refusal)
        BOOST_TEST((analysis.effects == 0 && analysis.writes.empty() && !analysis.reads_unlisted), c.sql);
    }
  }
}

}  // namespace

BOOST_AUTO_TEST_SUITE(reads)

BOOST_AUTO_TEST_CASE(knows_where_an_index_may_have_all_that_is_read) {
  for (const char* sql :
       {"select count(*) from t", "select id from t where k = ?",
        "select v from t where k in (select id from u)", "select * from (select v from t) d",
        "select v from missing", "update t, u set t.v = 1 where t.k = u.k"})
    BOOST_TEST(may_use_covering_index(analyzed(sql)), sql);
  for (const char* sql :
       {"select 1", "select * from t where k = ?", "select k from t where id = ?", "select k, name from t",
        "update t set k = 1 where k = 2", "delete from t where k = ?", "insert into t (k) values (?), (?)"})
    BOOST_TEST(!may_use_covering_index(analyzed(sql)), sql);
}

BOOST_AUTO_TEST_CASE(finds_every_table) {
  const Example cases[] = {
      {"select * from t;", "t"},
      {"SELECT * FROM `d` . `t`, e.t AS x, u y", "t,u,e.t"},
      {"SELECT * FROM t STRAIGHT_JOIN u NATURAL LEFT OUTER JOIN audit CROSS JOIN plain", "audit,plain,t,u"},
      {"SELECT * FROM t JOIN u ON LEFT(t.name, 1) = 'a', audit", "audit,t,u"},
      {"SELECT * FROM t JOIN u USING (id), audit", "audit,t,u"},
      {"SELECT * FROM t LEFT JOIN u JOIN audit ON 1 ON 1, plain", "audit,plain,t,u"},
      {"SELECT * FROM t LEFT JOIN (u, (audit JOIN plain)) ON 1", "audit,plain,t,u"},
      {"SELECT * FROM t PARTITION (p0) x USE INDEX (k), IGNORE KEY FOR ORDER BY (k), u", "t,u"},
      {"SELECT * FROM t offset, u", "t,u"},
      {"SELECT * FROM t WINDOW w AS (ORDER BY id), w2 AS ()", "t"},
      {"SELECT (SELECT 1 FROM u) FROM t WHERE EXISTS (SELECT 1 FROM audit) ORDER BY (SELECT 1 FROM plain)",
       "audit,plain,t,u"},
      {"SELECT * FROM ((SELECT 1 FROM t) a JOIN u)", "t,u"},
      {"SELECT * FROM ((SELECT 1 FROM t) UNION (SELECT 1 FROM u)) a (n)", "t,u"},
      {"(SELECT 1 FROM t) EXCEPT SELECT 1 INTERSECT SELECT 1 FROM u", "t,u"},
      {"SELECT * FROM t, LATERAL (SELECT 1 FROM u) x", "t,u"},
      {"SELECT * FROM t, JSON_TABLE((SELECT name FROM u), '$' COLUMNS (a VARCHAR(9) PATH '$')) j", "t,u"},
      {"TABLE t UNION TABLE u", "t,u"},
      {"SELECT 1 FROM t WHERE id IN (TABLE u)", "t,u"},
      {"VALUES ((SELECT 1 FROM t))", "t"},
      {"SELECT EXTRACT(DAY FROM v), TRIM(BOTH 'a' FROM name), t.from, t.select FROM t GROUP BY v WITH ROLLUP",
       "t"},
      {"SELECT 1e0FROM t", "t"},
      {"SELECT 1 FROM t /*!40000 , u */ /*!99999 , audit */", "t,u"},
      {"SELECT CAST(v AS DECIMAL(9, 2)), CONVERT(v, CHAR(3)), SUM(v) OVER (), UNIX_TIMESTAMP(v) FROM t", "t"},
      {"SELECT 'NOW() FOR UPDATE; @x', `current_date`, now FROM é", "é"},
      {"WITH c (n) AS (SELECT 1 FROM t), c2 AS (SELECT * FROM c) SELECT * FROM c2, u", "t,u"},
      {"WITH RECURSIVE c AS (SELECT 1 FROM t UNION SELECT 1 FROM c) SELECT * FROM c", "t"},
      {"WITH t AS (SELECT * FROM t) SELECT * FROM t", "t"},
      {"WITH c AS (SELECT * FROM c, t) SELECT * FROM c", "!unknown_table"},
      {"SELECT * FROM (WITH c AS (SELECT 1 FROM t) SELECT * FROM c) x, c", "!unknown_table"},
      {"SELECT * FROM outer_view", "t,u,e.t"},
      {"SELECT * FROM loop_view", "t"},
  };
  check_verdicts(cases);
}

BOOST_AUTO_TEST_CASE(refuses_what_could_differ) {
  const Example cases[] = {
      {"SELECT 1", "!no_table"},
      {"SELECT 1 FROM DUAL", "!no_table"},
      {"SELECT * FROM T", "!unknown_table"},
      {"SELECT * FROM t, INFORMATION_SCHEMA.TABLES", "!system_schema"},
      {"SELECT * FROM merged", "!engine"},
      {"SELECT * FROM seq", "!engine"},
      {"SELECT NOW () FROM t", "!function"},
      {"SELECT `uuid`() FROM t", "!function"},
      {"SELECT v FROM t WHERE v < CURRENT_DATE", "!function"},
      {"SELECT UNIX_TIMESTAMP() FROM t", "!function"},
      {"SELECT v FROM t JOIN u ON RAND() < 0.5", "!function"},
      {"SELECT NEXT VALUE FOR seq FROM t", "!function"},
      {"SELECT v FROM t LIMIT ROWS EXAMINED 5", "!function"},
      {"SELECT udf(v), sys.format_bytes(v) FROM t", "!function"},
      {"SELECT * FROM clock_view", "!function"},
      {"SELECT nvl(v, 1) FROM t", "!stored_function"},
      {"SELECT e.concat(v) FROM t", "!unknown_function"},
      {"SELECT v + @n FROM t", "!variable"},
      {"SELECT @@time_zone FROM t", "!variable"},
      {"SELECT v FROM t INTO OUTFILE 'f'", "!into"},
      {"SELECT (SELECT v FROM t FOR UPDATE)", "!locking"},
      {"SELECT v FROM t FOR SHARE", "!locking"},
      {"SELECT v FROM t WHERE v LOCK IN SHARE MODE", "!locking"},
      {"SELECT /*!40001 SQL_NO_CACHE */ v FROM t", "!sql_no_cache"},
      {"SELECT v FROM t FOR SYSTEM_TIME ALL, u", "!not_understood"},
      {"SELECT v FROM t TABLESAMPLE SYSTEM (5)", "!not_understood"},
      {"SELECT v FROM { OJ t LEFT JOIN u ON 1 }", "!not_understood"},
      {"SELECT v FROM u, .t", "!not_understood"},
      {"SELECT * FROM withheld_view", "!not_understood"},
      {"SELECT v FROM t; SELECT 1", "!several"},
      {"SELECT v FROM t; -- note", "!several"},
      {"EXPLAIN SELECT v FROM t", "!not_a_read"},
      {"SET STATEMENT sql_mode = '' FOR SELECT v FROM t", "!not_a_read"},
  };
  check_verdicts(cases);
}

BOOST_AUTO_TEST_CASE(a_stored_function_must_pass_the_test_of_a_view) {
  const Example bodies[] = {
      {"RETURN x * 2", "t"},
      {"RETURN twice(x) + (SELECT MAX(v) FROM u)", "t,u"},
      {"l: BEGIN DECLARE a, B INT DEFAULT 0; DECLARE c CURSOR FOR SELECT v FROM audit; "
       "DECLARE CONTINUE HANDLER FOR NOT FOUND SET b = 1; SELECT v INTO a FROM u WHERE id = x; "
       "IF a THEN SET a = a + 1, b = 2; END IF; RETURN a; END",
       "audit,t,u"},
      {"RETURN NOW()", "!stored_function"},
      {"RETURN bump()", "!stored_function"},
      {"RETURN (SELECT 1 FROM clock_view)", "!function"},
      {"RETURN (SELECT v FROM u FOR UPDATE)", "!stored_function"},
      {"BEGIN SELECT v INTO @v FROM u; RETURN 1; END", "!stored_function"},
      {"BEGIN SELECT v INTO OUTFILE 'f' FROM u; RETURN 1; END", "!stored_function"},
      {"BEGIN SET time_zone = '+01:00'; RETURN 1; END", "!stored_function"},
      {"BEGIN BEGIN DECLARE autocommit INT; END; SET autocommit = 0; RETURN 1; END", "!stored_function"},
      {"BEGIN DECLARE EXIT HANDLER FOR SQLEXCEPTION RETURN 0; RETURN 1; END", "!stored_function"},
      {"BEGIN DECLARE a TYPE OF u.v; RETURN a; END", "!stored_function"},
      {"BEGIN LOOP FETCH GROUP NEXT ROW; END LOOP; END", "!stored_function"},
      {"BEGIN KILL 5; RETURN 1; END", "!stored_function"},
      {"", "!stored_function"},
  };
  for (const Example& body : bodies) {
    Definitions all = sample_definitions();
    all.routines.push_back({{"d", "f"}, Routine::Type::function, std::string(body.sql)});
    const Catalog catalog(all);
    const Analysis analysis = analyzed("SELECT f(v) FROM t", &catalog);
    BOOST_TEST(verdict(analysis) == body.expected, body.sql << " gave " << verdict(analysis));
    // A temporary table would hide a function's tables too.
    if (!analysis.refusal) BOOST_TEST(listed(analysis.named) == body.expected);
  }
}

BOOST_AUTO_TEST_CASE(only_the_clock_merely_drifts) {
  for (const char* text :
       {"SELECT NOW(), CURRENT_DATE, UNIX_TIMESTAMP() FROM t", "SELECT * FROM clock_view"}) {
    const Analysis analysis = analyzed(text);
    BOOST_TEST((analysis.refusal.only_drifts && analysis.footprint != nullptr), text);
  }
  for (const char* text :
       {"SELECT NOW()", "SELECT NOW(), RAND() FROM t", "SELECT UUID(), NOW() FROM t",
        "SELECT NOW(), @a FROM t", "SELECT NOW() FROM t, gone", "SELECT NOW(), bump() FROM t",
        "SELECT CURRENT_USER FROM t", "UPDATE t SET v = NOW()"})
    BOOST_TEST(!analyzed(text).refusal.only_drifts, text);
}

BOOST_AUTO_TEST_CASE(an_xpath_may_name_a_variable) {
  const Example cases[] = {
      {"SELECT ExtractValue(name, '/a/@b') FROM t", "t"},
      {"SELECT ExtractValue(name, '/a[$@i]') FROM t", "!variable"},
      {"SELECT UpdateXML(name, name, 'x') FROM t", "!variable"},
  };
  check_verdicts(cases);
  BOOST_TEST(scanned(cases[0].sql).shape != scanned(cases[1].sql).shape);
}

BOOST_AUTO_TEST_CASE(follows_the_dialect_and_the_catalog) {
  const auto under = [](std::string_view text, std::string_view sql_mode,
                        std::string_view character_set = "utf8mb4") {
    return verdict(analyze(scanned(text, sql_mode, mariadb_10_11, character_set), "d", &sample_catalog()));
  };
  BOOST_TEST(under("SELECT * FROM \"t\"", "ANSI_QUOTES") == "t");
  BOOST_TEST(under("SELECT SYSDATE FROM t", "ORACLE") == "!function");
  BOOST_TEST(under("SELECT seq.nextval FROM t", "ORACLE") == "!function");
  BOOST_TEST(under("SELECT 1 FROM t MINUS SELECT 1 FROM u", "ORACLE") == "t,u");
  BOOST_TEST(under("SELECT * FROM é", "", "latin1") == "!unknown_table");
  BOOST_TEST(verdict(analyzed("SELECT * FROM aging")) == "!function");
  BOOST_TEST(verdict(analyzed("SELECT * FROM t", nullptr)) == "!no_catalog");
  BOOST_TEST(listed(analyzed("SELECT * FROM outer_view, gone, t").named) == "gone,outer_view,t");

  Definitions folding = sample_definitions();
  folding.lower_case_table_names = 1;
  const Catalog catalog(folding);
  BOOST_TEST(verdict(analyzed("SELECT * FROM D.T", &catalog)) == "t");
}

BOOST_AUTO_TEST_CASE(a_row_proves_a_snapshot_only_if_innodb_gave_it) {
  for (const char* text :
       {"SELECT v FROM t", "SELECT NOW() FROM t LEFT JOIN u ON 0", "SELECT COUNT(*) FROM t GROUP BY v"})
    BOOST_TEST(analyzed(text).row_proves_snapshot, text);
  for (const char* text :
       {"SELECT COUNT(*) FROM t WHERE 0", "SELECT v FROM t WHERE 0 UNION SELECT 1", "SELECT v FROM plain",
        "SELECT 1 FROM plain LEFT JOIN t ON 0", "SELECT * FROM (SELECT 1) x LEFT JOIN t ON 0",
        "SELECT v FROM t FOR UPDATE", "SELECT (SELECT v FROM t WHERE 0)", "SELECT twice(v) FROM t",
        "SELECT udf(v) FROM t WHERE 0", "SELECT * FROM inner_view"})
    BOOST_TEST(!analyzed(text).row_proves_snapshot, text);
}

BOOST_AUTO_TEST_CASE(knows_when_found_rows_is_the_row_count) {
  BOOST_TEST(!analyzed("SELECT v FROM t LIMIT 5").found_rows_differs);
  for (const char* text : {"SELECT SQL_CALC_FOUND_ROWS v FROM t", "SELECT v FROM t LIMIT 5, 5",
                           "SELECT v FROM t LIMIT ? OFFSET ?"})
    BOOST_TEST(analyzed(text).found_rows_differs, text);
}

BOOST_AUTO_TEST_CASE(notes_a_test_for_null) {
  BOOST_TEST(analyzed("SELECT v FROM t WHERE id IS NULL").tests_for_null);
  BOOST_TEST(analyzed("SELECT v FROM t WHERE ISNULL(id)").tests_for_null);
  BOOST_TEST(!analyzed("SELECT NULL FROM t WHERE id IS NOT NULL").tests_for_null);
}

BOOST_AUTO_TEST_CASE(notes_a_time_that_could_take_the_current_day) {
  for (const char* text : {"SELECT DATE(opens) FROM hours", "SELECT DATE(CAST(v AS TIME)) FROM t",
                           "SELECT DATE(SEC_TO_TIME(v)) FROM t", "SELECT v FROM t WHERE v > TIME '10:00'",
                           "SELECT v FROM t WHERE v > {t '10:00'}", "SELECT CONVERT(v, TIME) FROM t",
                           "SELECT TIME(v) FROM t", "SELECT JSON_VALUE(v, '$' RETURNING TIME) FROM t",
                           "SELECT 1 FROM t, JSON_TABLE(v, '$' COLUMNS (c TIME PATH '$')) j"})
    BOOST_TEST(analyzed(text).handles_time, text);
  BOOST_TEST(!analyzed("SELECT DATE(v), TIMESTAMP(v) FROM t WHERE name = 'time'").handles_time);
  BOOST_TEST(!analyzed("SELECT MAX(time), v AS time FROM t WHERE t.time > 1 ORDER BY time").handles_time);
}

BOOST_AUTO_TEST_CASE(says_when_it_may_read_other_tables) {
  for (const char* text : {"SET NAMES utf8", "SHOW VARIABLES", "USE d", "BEGIN", "COMMIT", "SELECT 1",
                           "UPDATE t SET v = (SELECT 1 FROM u)"})
    BOOST_TEST(!analyzed(text).reads_unlisted, text);
  for (const char* text :
       {"SET @a = (SELECT v FROM t)", "DO (SELECT v FROM t)", "HANDLER t READ FIRST", "CHECKSUM TABLE t",
        "CALL sets()", "SHOW TABLE STATUS", "INSERT INTO logged VALUES (1)", "SELECT 1; SELECT v FROM t",
        "SELECT * FROM withheld_view"})
    BOOST_TEST(analyzed(text).reads_unlisted, text);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::sql
