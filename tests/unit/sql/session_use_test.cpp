#include <boost/test/unit_test.hpp>

#include "sample.hpp"

namespace rowstash::sql {
namespace {

using Texts = std::initializer_list<std::string_view>;

/// The sample with a table whose defaults use the session, and with no code that is withheld.
Definitions open_definitions() {
  Definitions all = sample_definitions();
  std::erase_if(all.views, [](const View& view) { return view.definition.empty(); });
  std::erase_if(all.triggers, [](const Trigger& trigger) { return trigger.body.empty(); });
  std::erase_if(all.routines, [](const Routine& routine) { return routine.body.empty(); });
  const auto with_default = [&](const char* table, const char* text) {
    Column& column = all.tables.emplace_back(sample_table(table)).columns[1];
    column.default_kind = Column::Default::expression;
    column.default_text = text;
  };
  with_default("numbered", "nextval(`d`.`seq`)");
  with_default("noting", "@v:=5");
  all.views.push_back({{"d", "next_view"}, "select nextval(`d`.`seq`) AS `n`"});
  all.routines.push_back({{"d", "branch"}, Routine::Type::procedure, "XA COMMIT 'x' ONE PHASE"});
  return all;
}

const CatalogPtr& open_catalog() {
  static const CatalogPtr catalog = std::make_shared<const Catalog>(open_definitions());
  return catalog;
}

Catalog with_function(const char* body) {
  Definitions all = open_definitions();
  all.routines.push_back({{"d", "added"}, Routine::Type::function, body});
  return Catalog(std::move(all));
}

template <typename Test>
void check(Test test, Texts yes, Texts no, const Catalog* catalog = open_catalog().get()) {
  for (const auto text : yes) BOOST_TEST(std::invoke(test, analyzed(text, catalog)), text);
  for (const auto text : no) BOOST_TEST(!std::invoke(test, analyzed(text, catalog)), text);
}

auto uses(SessionUse use) {
  return [use](const Analysis& analysis) { return analysis.uses(use); };
}

}  // namespace

BOOST_AUTO_TEST_SUITE(session_use)

BOOST_AUTO_TEST_CASE(a_user_variable_is_set_unless_it_is_plainly_read) {
  check(uses(sets_variables),
        {"SET @`t` = 1", "SET @'t' = 1", "SET a = 1, @\"t\" := 1", "SELECT @'t' := 1", "DO (@a:=1)",
         "SELECT 1, 2 INTO x, @`b`", "SELECT v INTO@a FROM t", "GET DIAGNOSTICS @n = NUMBER",
         "CALL again(@out)", "LOAD DATA INFILE 'f' INTO TABLE t (@a)", "EXECUTE s USING @a",
         "EXPLAIN FORMAT=JSON INTO @p SELECT 1", "SHOW TABLES WHERE @a := 1",
         "BEGIN NOT ATOMIC FETCH c INTO @a; END", "UPDATE logged SET v = 1", "INSERT noting (id) VALUES (1)",
         "ALTER TABLE t ADD w INT DEFAULT (@v := 1)"},
        {"SELECT @a", "SELECT * FROM t WHERE @a = 1 OR @`b` = 2", "INSERT INTO t VALUES (1, @a)",
         "INSERT INTO t SELECT 1, @a", "UPDATE t SET v = @a", "SET sql_mode = @old", "SELECT NEXTVAL(seq)",
         "GRANT SELECT ON t TO 'u'@'%', v@h", "SHOW GRANTS FOR u@h", "SET PASSWORD FOR u@h = 'x'",
         "SELECT * FROM noting", "CREATE DEFINER = u@h PROCEDURE p() SET @a = 1"});
}

BOOST_AUTO_TEST_CASE(only_known_forms_leave_nothing_unknown) {
  check(uses(leaves_unknown),
        {"SET ROLE r",
         "SET RESOURCE GROUP g",
         "SET PATH 'd'",
         "SET SESSION AUTHORIZATION u",
         "SET a = 1, FROBNICATE",
         "SET hot.key_buffer_size = 1",
         "SET @@hot.key_buffer_size = 1",
         "SET DEFAULT ROLE r, ROLE r",
         "SET gtid_next = 'ANONYMOUS'",
         "FROBNICATE",
         "CREATE GADGET g",
         "START GADGET",
         "BINLOG 'x'",
         "SELECT (",
         "DO udf()",
         "DO mystery()",
         "SELECT sys.format_statement('')",
         "SELECT * FROM sys.session",
         "CALL dynamic()",
         "DO NEXTVAL(gone)",
         "DO NEXTVAL(é)",
         "DO NEXTVAL(.seq)",
         "CREATE TEMPORARY TABLE t (v INT DEFAULT NEXTVAL(seq))",
         "CREATE TEMPORARY TABLE t LIKE numbered",
         "ALTER TABLE t ADD w INT DEFAULT NEXT VALUE FOR seq"},
        {"SET NAMES utf8mb4 COLLATE utf8mb4_bin, @a = 1, @@session.b = DEFAULT, LOCAL `c` = ?",
         "SET CHARSET latin1", "SET TRANSACTION READ ONLY", "SET PASSWORD = 'x'", "SET DEFAULT ROLE r",
         "SET GLOBAL a = 1", "DO SETVAL(seq, 1), NEXTVAL(seq), RAND()", "UPDATE logged SET v = 1",
         "CALL winding()", "CREATE TABLE x (v INT DEFAULT NEXTVAL(seq))",
         "SELECT * FROM t FOR SYSTEM_TIME ALL"});
  check(uses(opens_handle),
        {"BEGIN NOT ATOMIC HANDLER t OPEN; END", "BACKUP STAGE START", "LOCK INSTANCE FOR BACKUP"},
        {"SELECT handler FROM t"});
}

BOOST_AUTO_TEST_CASE(finds_what_may_show_a_setting) {
  check(uses(shows_variables),
        {"SELECT @@wait_timeout", "SHOW SESSION VARIABLES", "SELECT * FROM performance_schema.x",
         "CALL gone()"},
        {"SELECT @a FROM t", "SET a = 1", "SHOW TABLES"});
}

BOOST_AUTO_TEST_CASE(few_statements_open_nothing) {
  check(&Analysis::opens_nothing,
        {"SELECT (SELECT 1) FROM (SELECT NOW()) x", "SET NAMES utf8; SET a = (SELECT 1); DO 1", "USE e",
         "SHOW COUNT(*) ERRORS", "GET DIAGNOSTICS @n = NUMBER", "KILL 1",
         "WITH c AS (SELECT 1) SELECT * FROM c"},
        {"SELECT 1 FROM plain", "DO twice(1)", "DO udf()", "DO LASTVAL(seq)", "DO SETVAL(seq, 1)",
         "SAVEPOINT s", "SET a = (SELECT v FROM t)", "SELECT 1; BEGIN", "SHOW VARIABLES", "SET ROLE r",
         "SET PASSWORD = 'x'", "SELECT 1 FROM mysql.db", "BEGIN NOT ATOMIC DO 1; END", "CALL sets()",
         "DESCRIBE t", "SELECT ("});
}

BOOST_AUTO_TEST_CASE(ddl_alone_commits) {
  check(&Analysis::commits, {"DROP TABLE t", "CREATE TABLE x SELECT 1", "TRUNCATE t", "GRANT r TO u"},
        {"DROP TEMPORARY TABLE t", "CREATE OR REPLACE TEMPORARY SEQUENCE s", "DROP PREPARE s",
         "DROP TABLE t; DO 1", "CREATE TABLE x (v INT) START TRANSACTION", "CREATE GADGET g",
         "LOCK TABLES t READ", "CALL commits()", "SET PASSWORD = 'x'"});
}

BOOST_AUTO_TEST_CASE(finds_globals_and_xa) {
  check(&Analysis::sets_globals,
        {"SET GLOBAL autocommit = 0", "SET a = 1, @@persist.b = 2", "SET GLOBAL TRANSACTION READ ONLY",
         "CALL dynamic()"},
        {"SET a = @@global.a", "SET SESSION TRANSACTION READ ONLY"});
  check([](const Analysis& found) { return found.xa == Xa::opens; },
        {"XA START 'x'", "XA PREPARE 'x'", "DO 1; XA ROLLBACK 'x'", "CALL branch()"},
        {"XA RECOVER", "BEGIN"});
  check([](const Analysis& found) { return found.xa == Xa::ends; }, {"XA COMMIT 'x'", "XA ROLLBACK 'x';"},
        {"XA RECOVER"});
}

BOOST_AUTO_TEST_CASE(tells_when_a_later_catalog_may_know_more) {
  check(&Analysis::rests_on_doubt,
        {"SELECT * FROM gone", "DELETE FROM gone", "CALL gone()", "DO gone()", "DO NEXTVAL(gone)"},
        {"DELETE FROM parent", "SELECT * FROM mysql.db", "CALL mysql.rds_kill(1)", "DO udf()",
         "CALL withheld()", "CREATE TABLE gone (v INT)", "SET ROLE r"},
        &sample_catalog());
  check(&Analysis::rests_on_doubt, {"SELECT * FROM t", "DELETE FROM t", "CALL sets()", "DO NVL(1, 2)"},
        {"SELECT LAST_INSERT_ID()", "SET sql_mode = CONCAT(@@sql_mode, '')", "COMMIT"}, nullptr);
  const Catalog doubting(open_catalog(), {{{{"d", "audit"}}, {{"d", "twice"}, Redefinition::Kind::routine}}});
  check(&Analysis::rests_on_doubt,
        {"INSERT audit VALUES (1)", "INSERT logged VALUES (1)", "DO twice(1)",
         "SELECT 1 FROM t FOR SYSTEM_TIME ALL, audit"},
        {"DELETE FROM logged", "DO bump()"}, &doubting);
}

BOOST_AUTO_TEST_CASE(finds_the_sequences_that_advance) {
  check([](const Analysis& found) { return listed(found.advanced_sequences) == "seq"; },
        {"SELECT NEXTVAL(seq), NEXT VALUE FOR `d`.seq", "SELECT * FROM next_view",
         "INSERT numbered (id) VALUES (1)", "UPDATE numbered SET k = DEFAULT",
         "SELECT DEFAULT(k) FROM numbered", "SELECT 1 FROM t FOR SYSTEM_TIME ALL, next_view"},
        {"UPDATE numbered SET k = 1", "DO LASTVAL(seq), SETVAL(seq, 1)",
         "CREATE VIEW w AS SELECT NEXTVAL(seq)"});
  const Analysis oracle =
      analyze(scanned("SELECT seq.nextval, d.seq.CURRVAL", "ORACLE"), "d", open_catalog().get());
  BOOST_TEST(listed(oracle.advanced_sequences) == "seq");
  BOOST_TEST((oracle.last_value_uses.at(0).first_token == 5 && oracle.last_value_uses.at(0).end_token == 10));
}

BOOST_AUTO_TEST_CASE(finds_where_last_values_are_read) {
  const Example cases[] = {
      {"SELECT LASTVAL(seq), PREVIOUS VALUE FOR d.seq + 1", "1-5seq 6-12seq "},
      {"SELECT @@last_gtid, @@SESSION.last_gtid, @@`last_gtid`, last_gtid", "1-2 3-6 7-9 "},
      {"USE e; DO LASTVAL(t)", "4-8t "},
      {"CREATE VIEW w AS SELECT LASTVAL(seq)", ""},
      {"ALTER TABLE t ADD w INT DEFAULT LASTVAL(seq)", ""},
  };
  for (const Example& c : cases) {
    std::string found;
    for (const LastValueUse& use : analyzed(c.sql).last_value_uses)
      found +=
          std::to_string(use.first_token) + '-' + std::to_string(use.end_token) + use.sequence.name + ' ';
    BOOST_TEST(found == c.expected);
  }
}

BOOST_AUTO_TEST_CASE(a_value_that_stored_code_reads_cannot_be_carried) {
  const Catalog sequence = with_function("RETURN PREVIOUS VALUE FOR seq"),
                gtid = with_function("RETURN @@last_gtid");
  check(uses(leaves_unknown), {"DO NEXTVAL(seq)"}, {"DELETE FROM t"}, &sequence);
  check(uses(leaves_unknown), {"DELETE FROM t"}, {"SELECT * FROM t"}, &gtid);
  BOOST_TEST(!with_function("RETURN FOUND_ROWS()").asks_both_counts());
  BOOST_TEST(with_function("RETURN FOUND_ROWS() + ROW_COUNT()").asks_both_counts());
  BOOST_TEST(sample_catalog().asks_both_counts());
}

BOOST_AUTO_TEST_CASE(newer_mysql_may_fire_triggers_on_cascades) {
  for (const std::uint32_t version : {80402, 90700}) {
    Definitions all = sample_definitions({Flavor::mysql, version});
    all.triggers.push_back({{"d", "grandchild"}, Trigger::Event::remove, "SET @a = 1"});
    const Catalog catalog(std::move(all));
    BOOST_TEST(analyzed("DELETE FROM parent", &catalog).uses(sets_variables) == (version == 90700));
  }
}

BOOST_AUTO_TEST_CASE(a_read_with_a_time_limit_is_that_read) {
  const auto is_cached = [](const Analysis& found) {
    return found.kind == Kind::select && found.wrapped && !found.refusal && found.footprint != nullptr &&
           found.effects == 0 && found.set_variables.empty() && listed(found.tables) == "t";
  };
  check(is_cached,
        {"SET STATEMENT max_statement_time=5 FOR SELECT v FROM t",
         "set statement max_statement_time = ? for (select v from t)"},
        {"SET STATEMENT sql_mode = '' FOR SELECT v FROM t",
         "SET STATEMENT max_statement_time = 5, a = 1 FOR SELECT v FROM t",
         "SET STATEMENT max_statement_time = 5 FOR SET STATEMENT a = 1 FOR SELECT v FROM t",
         "SET STATEMENT max_statement_time = 5 FOR EXPLAIN SELECT v FROM t",
         "SET STATEMENT max_statement_time = 5 FOR DELETE FROM t"});
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::sql
