#include "statements.hpp"

namespace rowstash::test {
namespace {

using namespace effect;

constexpr Flavor on_mariadb = Flavor::mariadb, on_mysql = Flavor::mysql;
constexpr Effects sets_for_good = tableless | ties_until_reset;

Forms transaction_forms() {
  return {{"BEGIN", begins},
          {"START TRANSACTION", begins},
          {"START TRANSACTION READ ONLY", begins | shapes_next_transaction},
          {"START TRANSACTION WITH CONSISTENT SNAPSHOT", begins},
          {"CALL open_transaction()", begins},
          {"COMMIT", ends},
          {"ROLLBACK", ends},
          {"COMMIT AND CHAIN", begins},
          {"SET autocommit = 0", tableless | autocommit_off},
          {"SET autocommit = 1", tableless | autocommit_on},
          {"SELECT @@autocommit", tableless},
          {"SELECT @@in_transaction", tableless, on_mariadb},
          {"SELECT v FROM t WHERE id = $r FOR UPDATE"},
          {"SELECT v FROM t WHERE id = $r LOCK IN SHARE MODE"}};
}

Forms savepoint_forms() {
  return {{"SET autocommit = 0", tableless | autocommit_off},
          {"SAVEPOINT p"},
          {"SAVEPOINT q"},
          {"ROLLBACK TO SAVEPOINT p", rolls_back_partly},
          {"ROLLBACK TO q", rolls_back_partly},
          {"RELEASE SAVEPOINT p"},
          {"COMMIT", ends}};
}

Forms isolation_forms() {
  return {{"SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED", tableless},
          {"SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ", tableless},
          {"SET SESSION TRANSACTION ISOLATION LEVEL READ UNCOMMITTED", tableless},
          {"SET SESSION TRANSACTION ISOLATION LEVEL SERIALIZABLE", tableless | serializable},
          {"SET SESSION $i = 'READ-COMMITTED'", tableless},
          {"SET SESSION TRANSACTION READ ONLY", tableless},
          {"SET SESSION TRANSACTION READ WRITE", tableless},
          {"SET TRANSACTION ISOLATION LEVEL READ COMMITTED", shapes_next_transaction},
          {"SET TRANSACTION ISOLATION LEVEL READ UNCOMMITTED", shapes_next_transaction},
          {"SET TRANSACTION READ ONLY", shapes_next_transaction},
          {"SELECT @@$i", tableless},
          {"BEGIN", begins}};
}

Forms engine_forms() {
  return {{"SELECT v FROM mem"},
          {"SELECT v FROM isam"},
          {"UPDATE mem SET v = v + 1"},
          {"UPDATE isam SET v = v + 1"},
          {"SELECT doubled($n)"},
          {"SELECT looked_up($n)"},
          {"SELECT bumped($r)"},
          {"CALL bump($r)"},
          {"CALL two_results()", several_replies},
          {"COMMIT", ends},
          {"ROLLBACK", ends},
          {"SET autocommit = 0", tableless | autocommit_off}};
}

Forms plain_setting_forms() {
  return {{"SET time_zone = '+0$n:00'", tableless},
          {"SET time_zone = 'Nowhere/Land'", tableless},
          {"SET NAMES latin1", tableless},
          {"SET NAMES utf8mb4", tableless},
          {"SET NAMES utf8mb4 COLLATE utf8mb4_bin", tableless},
          {"SET CHARACTER SET latin1", tableless},
          {"SET character_set_results = NULL", tableless},
          {"SET div_precision_increment = $n", tableless},
          {"SET sql_mode = ''", tableless},
          {"SET sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES'", tableless},
          {"SET sql_select_limit = $n", tableless},
          {"SET group_concat_max_len = 1", tableless},
          {"SET lc_time_names = 'de_DE'", tableless},
          {"SET auto_increment_increment = $n", tableless},
          {"SET wait_timeout = 60$n, foreign_key_checks = 0", tableless},
          {"SET sql_quote_show_create = 0, sql_notes = 0", tableless},
          {"SELECT @@time_zone, @@sql_mode, @@div_precision_increment", tableless},
          {"SELECT @@character_set_client, @@character_set_results, @@collation_connection", tableless},
          {"SELECT @@wait_timeout, @@foreign_key_checks, @@sql_select_limit, RAND() < 2", tableless},
          {"SHOW FULL COLUMNS FROM k", shows_catalog},
          {"SHOW CREATE TABLE k"}};
}

Forms computed_setting_forms() {
  return {{"SET div_precision_increment = @@div_precision_increment + 1", tableless},
          {"SET div_precision_increment = DEFAULT", tableless},
          {"SET div_precision_increment = (SELECT $n)", tableless},
          {"SET div_precision_increment = (SELECT v FROM one.k WHERE id = 2)"},
          {"SET time_zone = @@global.time_zone", tableless},
          {"SET time_zone = CONCAT('+0', $n, ':30')", tableless},
          {"SET @@SESSION.sql_mode = CONCAT(@@sql_mode, ',ANSI_QUOTES')", tableless},
          {"SET sql_mode = DEFAULT, sql_select_limit = DEFAULT", tableless},
          {"SET NAMES utf8mb4; SET time_zone = '+0$n:00'", tableless | several_replies},
          {"SET time_zone = '+04:00'; SET time_zone = 'Nowhere/Land'", tableless | several_replies},
          {"SET div_precision_increment = 9, time_zone = 'Nowhere/Land'", tableless},
          {"SET optimizer_switch = 'derived_merge=off'", tableless},
          {"SET optimizer_switch = 'index_merge=off'", tableless},
          {"SET optimizer_switch = 'default'", tableless},
          {"SET STATEMENT div_precision_increment = 1 FOR SELECT v / 3 FROM k WHERE id = 2", 0, on_mariadb},
          {"SET STATEMENT max_statement_time = 50 FOR SELECT v FROM k WHERE id = 1", 0, on_mariadb},
          {"SELECT /*+ SET_VAR(div_precision_increment = 1) */ v / 3 FROM k WHERE id = 2", 0, on_mysql},
          {"SELECT @@optimizer_switch LIKE '%derived_merge=off%', @@optimizer_switch LIKE 'index_merge=off%'",
           tableless},
          {"SELECT @@time_zone, @@sql_mode, @@div_precision_increment, RAND() < 2", tableless}};
}

Forms acting_setting_forms() {
  return {{"SET timestamp = 1000000", sets_for_good},
          {"SET sql_log_bin = 0", sets_for_good},
          {"SET last_insert_id = 7$n", sets_for_good},
          {"SET sql_auto_is_null = 1", sets_for_good},
          {"SET ROLE part", tableless | outlasts_reset},
          {"SET ROLE NONE", tableless | outlasts_reset},
          // Like DDL, this waits for the transactions of others who have sent it.
          {"SET RESOURCE GROUP batch", outlasts_reset | ddl, on_mysql},
          {"CALL set_precision($n)", ties_until_reset},
          {"SELECT UNIX_TIMESTAMP() = 1000000, @@sql_log_bin, CURRENT_ROLE()", tableless},
          {"SELECT id FROM log WHERE id IS NULL", reads_others},
          {"SELECT resource_group FROM performance_schema.threads WHERE thread_id = PS_CURRENT_THREAD_ID()",
           0, on_mysql}};
}

Forms variable_forms() {
  return {{"SET @a = $n", sets_for_good},
          {"SET @`a` = 1$n", sets_for_good},
          {"SET @'b' = 'x$c'", sets_for_good},
          {"SELECT @a := $n", sets_for_good},
          {"SELECT v INTO @b FROM k WHERE id = $n", ties_until_reset},
          {"SELECT remembered($n)", ties_until_reset},
          {"CALL remember($n)", ties_until_reset},
          {"INSERT INTO noted VALUES ($n)", appends | ties_until_reset},
          {"SELECT @a, @b, @seen", tableless},
          {"SELECT @`a`, @seen", tableless},
          {"SELECT v + @a FROM k WHERE id = 1"}};
}

Forms temporary_table_forms() {
  return {{"CREATE TEMPORARY TABLE one.scratch (v INT)", makes_temporary},
          {"CREATE TEMPORARY TABLE one.k (id INT, v INT, word CHAR(9), at DATE)", makes_temporary},
          {"CREATE TEMPORARY TABLE one.merged (id INT PRIMARY KEY, v INT) ENGINE = MERGE UNION = (one.isam)",
           ties_until_reset | makes_temporary},
          {"CALL make_temporary()", ties_until_reset},
          {"DROP TEMPORARY TABLE IF EXISTS one.scratch, one.k, one.merged", drops_temporaries},
          {"INSERT INTO one.scratch VALUES ($n)"},
          {"UPDATE one.merged SET v = v + 1"},
          {"SELECT v FROM one.isam"},
          {"SELECT v FROM one.scratch ORDER BY v"},
          {"SHOW COLUMNS FROM one.k", shows_catalog}};
}

Forms lock_forms() {
  return {{"LOCK TABLES one.own$c WRITE", locks_tables},
          {"LOCK TABLES k READ", locks_tables},
          {"UNLOCK TABLES", unlocks_tables},
          {"UPDATE one.own$c SET v = v + 1"},
          {"SELECT v FROM one.own$c"},
          {"SELECT GET_LOCK('own$c', 0)", takes_own_name},
          {"SELECT RELEASE_LOCK('own$c')", frees_own_name},
          {"SELECT IF(GET_LOCK('shared', 0), 1, NULL)", takes_shared_name},
          {"DO GET_LOCK('shared', 0)", takes_shared_name},
          {"SELECT RELEASE_LOCK('shared')"},
          {"SELECT RELEASE_ALL_LOCKS()", frees_all_names},
          {"SELECT IS_FREE_LOCK('shared'), IS_FREE_LOCK('own$n')"}};
}

Forms handler_and_prepare_forms() {
  return {{"HANDLER k OPEN AS h", ties_until_reset},
          {"HANDLER h READ `PRIMARY` NEXT", ties_until_reset},
          {"HANDLER h CLOSE", ties_until_reset},
          {"PREPARE p FROM 'SELECT v FROM k WHERE id = $n'", ties_until_reset},
          {"PREPARE p FROM 'UPDATE t SET v = v + 1 WHERE id = $r'", ties_until_reset},
          {"EXECUTE p", ties_until_reset},
          {"DEALLOCATE PREPARE p", ties_until_reset},
          {"CALL one.run('UPDATE one.t SET v = v + 1 WHERE id = $r')", ties_until_reset},
          {"EXECUTE IMMEDIATE CONCAT('SET time', '_zone = ''+09:00''')", ties_until_reset, on_mariadb}};
}

Forms sequence_forms() {
  return {{"SELECT NEXT VALUE FOR s", 0, on_mariadb},
          {"SELECT NEXTVAL(one.s)", 0, on_mariadb},
          {"SELECT LASTVAL(one.s)", 0, on_mariadb},
          {"SELECT PREVIOUS VALUE FOR s", 0, on_mariadb},
          {"INSERT INTO log (note) VALUES (NEXTVAL(s))", appends, on_mariadb},
          {"SELECT @@last_gtid = ''", tableless, on_mariadb},
          {"SELECT LAST_INSERT_ID(4$n)", tableless},
          {"SELECT @@identity, @@last_insert_id", tableless}};
}

Forms error_forms() {
  return {{"SELECT nothing FROM t"},
          {"SELECT v FROM nowhere"},
          {"SELECT FROM"},
          {"INSERT INTO t VALUES ($r, 0)"},
          {"INSERT INTO log (v) VALUES (1), (1000)", appends},
          {"INSERT IGNORE INTO log (v) VALUES (1000), (2000)", appends},
          {"SELECT 1 + 'x', 2 + 'y'", tableless},
          {"DO 1 / 0"},
          {"USE nowhere", tableless},
          {"UPDATE t SET v = v + 1 WHERE id = $r; SELECT nothing", several_replies},
          {"SHOW CREATE DATABASE two"},
          {"SHOW ERRORS"},
          {"SHOW COUNT(*) WARNINGS"},
          {"SHOW COUNT(*) ERRORS"}};
}

Forms schema_forms() {
  return {{"USE $s", tableless},
          {"USE `$s`", tableless},
          {"SELECT DATABASE()", tableless},
          {"SELECT @@collation_database", tableless},
          {"SELECT 1", tableless},
          {"SHOW TABLES", shows_catalog}};
}

}  // namespace

const std::vector<Topic>& topics() {
  static const std::vector<Topic> all{{4, transaction_forms()},
                                      {3, savepoint_forms()},
                                      {2, isolation_forms()},
                                      {3, engine_forms()},
                                      {3, plain_setting_forms()},
                                      {3, computed_setting_forms()},
                                      {1, acting_setting_forms()},
                                      {2, variable_forms()},
                                      {2, temporary_table_forms()},
                                      {2, lock_forms()},
                                      {1, handler_and_prepare_forms()},
                                      {2, sequence_forms()},
                                      {2, error_forms()},
                                      {3, schema_forms()}};
  return all;
}

const Forms& cacheable_reads() {
  static const Forms all{{"SELECT v FROM k WHERE id = 1"},
                         {"SELECT v FROM t WHERE id = $r"},
                         {"SELECT v FROM t WHERE id = $a", reads_others},
                         {"SELECT SUM(v) FROM w", reads_others},
                         {"SELECT COUNT(*), MAX(v) FROM log", reads_others},
                         {"SELECT v / 3, word, at, MONTHNAME(at), \"v\" FROM k ORDER BY id"},
                         {"SELECT GROUP_CONCAT(word ORDER BY id), 'a' = 'A' FROM k"},
                         {"SELECT word + 0 FROM k ORDER BY id"},
                         {"SELECT v FROM k WHERE id = 9"},
                         {"SELECT SQL_CALC_FOUND_ROWS id FROM k ORDER BY id LIMIT 1"},
                         {"SELECT id FROM k ORDER BY id LIMIT $n, 1"},
                         {"SELECT id FROM k WHERE id IN ($n, 2, 1) UNION SELECT $n ORDER BY id"},
                         {"SELECT id, MATCH (body) AGAINST ('wool') FROM one.texts ORDER BY id"},
                         {"SELECT looked_up(id) FROM k WHERE id = 2"}};
  return all;
}

const Forms& plain_writes() {
  static const Forms all{{"UPDATE t SET v = v + 1 WHERE id = $r"},
                         {"INSERT INTO log (v) VALUES ($c)", appends},
                         {"INSERT INTO log (v) VALUES ($c), ($n)", appends},
                         {"INSERT INTO log (v, note) VALUES ($c, CONCAT(@@time_zone, 1 / 3, 'é'))", appends},
                         {"INSERT INTO t VALUES ($c3, $n) ON DUPLICATE KEY UPDATE v = v + 1"},
                         {"DELETE FROM t WHERE id = $c3"}};
  return all;
}

const Forms& diagnostic_reads() {
  static const Forms all{{"SELECT LAST_INSERT_ID()", tableless},
                         {"SELECT ROW_COUNT()", tableless},
                         {"SELECT FOUND_ROWS()", tableless},
                         {"SELECT ROW_COUNT(), FOUND_ROWS(), LAST_INSERT_ID()", tableless},
                         {"SELECT @@warning_count, @@error_count", tableless},
                         {"SHOW WARNINGS"}};
  return all;
}

const Forms& preparable_statements() {
  static const Forms all{{"SELECT v FROM t WHERE id = ?", 0, {}, "$r"},
                         {"SELECT v / 3, word, at, \"v\" FROM k WHERE id >= ? ORDER BY id", 0, {}, "$n"},
                         {"SELECT id, v FROM t ORDER BY id", reads_others},
                         {"SELECT * FROM one.d ORDER BY v", reads_others},
                         {"UPDATE t SET v = v + 1 WHERE id = ?", 0, {}, "$r"},
                         {"INSERT INTO log (note) VALUES (?)", appends, {}, "é$n"},
                         {"SET time_zone = ?", tableless, {}, "+0$n:00"},
                         {"SET @a = ?", sets_for_good, {}, "$n"},
                         {"SELECT ROW_COUNT(), FOUND_ROWS()", tableless},
                         {"SELECT DATABASE(), @@time_zone, LAST_INSERT_ID()", tableless},
                         {"SELECT @@time_zone, LAST_INSERT_ID(), 1 / 3", tableless},
                         {"SELECT nothing FROM k"},
                         {"COMMIT", ends}};
  return all;
}

const Forms& definition_changes() {
  static const Forms all{
      {"ALTER TABLE one.d ADD COLUMN more INT DEFAULT 5", ddl},
      {"CREATE TRIGGER one.late AFTER INSERT ON one.d FOR EACH ROW SET @seen = NEW.v", ddl},
      {"TRUNCATE one.d", ddl},
      {"ALTER DATABASE two COLLATE utf8mb4_bin", ddl},
      {"ALTER VIEW one.shifting AS SELECT v FROM one.k WHERE id = 2", ddl},
      {"INSERT INTO one.d (v) VALUES ($n)", appends | ties_until_reset},
      {"INSERT INTO one.d (v) VALUES ($c)", appends | ties_until_reset},
      {"SELECT * FROM one.d ORDER BY v", reads_others},
      {"SELECT v FROM one.shifting"},
      {"SHOW COLUMNS FROM one.d", shows_catalog},
      {"SELECT @seen, @@collation_database", tableless},
      {"USE two", tableless}};
  return all;
}

const Forms& global_changes() {
  static const Forms all{{"SET GLOBAL autocommit = 0", autocommit_off},
                         {"SET GLOBAL autocommit = 1", autocommit_on},
                         {"SET GLOBAL time_zone = '-0$n:00'"},
                         {"SET GLOBAL div_precision_increment = $n"},
                         {"SET GLOBAL sql_mode = 'ANSI_QUOTES'"},
                         {"SET GLOBAL group_concat_max_len = 6"},
                         {"SET GLOBAL TRANSACTION ISOLATION LEVEL READ COMMITTED"}};
  return all;
}

const Forms& traceless_statements() {
  static const Forms all{{"UPDATE one.unsure SET v = v + 1 WHERE id = $c"},
                         {"SELECT SQL_NO_CACHE v FROM k WHERE id = 1"},
                         {"SELECT v FROM t WHERE id = $r"},
                         {"SELECT LAST_INSERT_ID(), FOUND_ROWS()"},
                         {"SET time_zone = CONCAT('+1', $n, ':00')"},
                         {"SET @a = 99"},
                         {"USE $s"},
                         {"ROLLBACK"}};
  return all;
}

const std::vector<Forms>& preambles() {
  static const std::vector<Forms> all{
      {},
      // Django.
      {{"SET NAMES utf8mb4", tableless},
       {"SET autocommit=0", tableless | autocommit_off},
       {"SET autocommit=1", tableless | autocommit_on},
       {"SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED", tableless}},
      // PyMySQL.
      {{"SET AUTOCOMMIT = 0", tableless | autocommit_off}},
      // WordPress.
      {{"SET NAMES utf8mb4", tableless},
       {"SET NAMES 'utf8mb4' COLLATE 'utf8mb4_unicode_520_ci'", tableless},
       {"SELECT @@SESSION.sql_mode", tableless},
       {"SET SESSION sql_mode='NO_ENGINE_SUBSTITUTION'", tableless},
       {"USE $s", tableless}},
      // MariaDB Connector/J 3.
      {{"set sql_mode=CONCAT(@@sql_mode,',STRICT_TRANS_TABLES'),session_track_system_variables = "
        "CONCAT(@@global.session_track_system_variables,',sql_mode'),NAMES utf8mb4",
        tableless},
       {"set autocommit=1", tableless | autocommit_on}},
      // ActiveRecord.
      {{"SET NAMES utf8mb4, @@SESSION.sql_mode = CONCAT(CONCAT(@@sql_mode, ',STRICT_ALL_TABLES'), "
        "',NO_AUTO_VALUE_ON_ZERO'), @@SESSION.wait_timeout = 2147483",
        tableless}}};
  return all;
}

}  // namespace rowstash::test
