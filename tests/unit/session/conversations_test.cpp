// What a session decides for each statement of a conversation. talk.hpp explains the words.
#include <boost/test/unit_test.hpp>

#include "talk.hpp"

namespace rowstash::session {
namespace {

struct Line {
  const char* sql;
  const char* fate;
};

constexpr const char* read_item = "SELECT n FROM items WHERE id = 1";
constexpr const char* read_order = "SELECT n FROM orders WHERE id = 1";
constexpr const char* write_item = "UPDATE items SET n = 2 WHERE id = 1";

void hold(Talk& talk, std::initializer_list<Line> lines) {
  int number = 0;
  for (const Line& line : lines) {
    BOOST_TEST_INFO("line " << ++number << ": " << line.sql);
    BOOST_TEST(talk.say(line.sql) == line.fate);
  }
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(conversations, Talk)

BOOST_AUTO_TEST_CASE(settings_are_probed_only_when_a_read_or_a_lesson_needs_them) {
  hold(*this, {{"SET NAMES utf8mb4", "probe sent"},
               {"SELECT NOW()", "sent"},
               {read_item, "probe hit"},
               {"SET @mine = 1", "sent"},
               {read_item, "hit"},
               {"SET time_zone = '+01:00'", "sent"},
               {"USE shop", "probe sent"},
               {read_item, "probe hit"}});
}

BOOST_AUTO_TEST_CASE(is_null_is_not_cached_where_it_means_the_last_insert) {
  variables["sql_auto_is_null"] = "1";
  hold(*this, {{"SELECT n FROM items WHERE id IS NULL", "probe auto_is_null"}, {read_item, "hit"}});
}

BOOST_AUTO_TEST_CASE(a_row_of_a_temporary_table_pins_no_snapshot) {
  hold(*this, {{"CREATE TEMPORARY TABLE items (id INT, n INT) ENGINE = MyISAM", "sent"},
               {"BEGIN", "sent"},
               {read_item, "probe temporary_table"},
               {read_order, "no_snapshot"},
               {read_order, "hit"}});
}

BOOST_AUTO_TEST_CASE(a_failed_probe_is_not_repeated_at_once) {
  probe_fails = true;
  hold(*this, {{read_item, "probe no_settings"}, {read_item, "no_settings"}});
  probe_fails = false;
  for (int i = 0; i < 100; ++i) say(read_item);
  BOOST_TEST(say(read_item) == "hit");
}

BOOST_AUTO_TEST_CASE(writes_are_published_when_they_may_have_committed) {
  hold(*this, {{"BEGIN", "sent"},
               {write_item, "probe sent"},
               {"DELETE FROM orders", "sent"},
               {"SAVEPOINT s", "sent"},
               {"ROLLBACK TO s", "sent"},
               {"COMMIT", "sent commits:items:orders"},
               {"BEGIN", "sent"},
               {write_item, "sent"},
               {"BEGIN", "sent commits:items"},
               {write_item, "sent"},
               {"COMMIT AND CHAIN", "sent commits:items"},
               {write_item, "sent"},
               {"SET autocommit = 1", "sent commits:items"},
               {"UPDATE items SET n = 2 /* fails */", "sent commits:items"},
               {"UPDATE unheard_of SET n = 2", "sent commits:all"},
               {"ALTER TABLE items ADD m INT", "sent commits"}});
}

BOOST_AUTO_TEST_CASE(repeatable_read_hits_once_its_snapshot_is_pinned) {
  hold(*this, {{"BEGIN", "sent"},
               {"SELECT n FROM items WHERE id = 0 /* no rows */", "probe no_snapshot"},
               {"SELECT n FROM notes", "no_snapshot"},
               {read_item, "no_snapshot"},
               {read_order, "hit"},
               {write_item, "sent"},
               {read_order, "transaction"},
               {"COMMIT AND CHAIN", "sent commits:items"},
               {read_item, "no_snapshot"},
               {read_item, "hit"},
               {"SELECT n FROM items FOR UPDATE", "sent"},
               {read_item, "transaction"},
               {"ROLLBACK", "sent"},
               {read_item, "hit"}});
}

BOOST_AUTO_TEST_CASE(the_servers_own_cache_pins_nothing) {
  variables["query_cache"] = "ON";
  hold(*this, {{"BEGIN", "sent"}, {read_item, "probe no_snapshot"}, {read_item, "no_snapshot"}});
}

BOOST_AUTO_TEST_CASE(an_error_may_have_ended_the_transaction) {
  variables["_isolation"] = "READ-COMMITTED";
  hold(*this, {{"BEGIN", "sent"},
               {read_item, "probe hit"},
               {"SELECT RAND() FROM items /* fails */", "sent"},
               {read_item, "transaction"},
               {read_item, "transaction"},
               {"ROLLBACK", "sent"},
               {read_item, "hit"}});
}

BOOST_AUTO_TEST_CASE(a_hit_with_autocommit_off_starts_a_transaction) {
  policy.relaxed = true;
  hold(*this, {{"SET autocommit = 0", "probe sent"}, {read_item, "probe hit"}});
  BOOST_TEST(session.client.in_transaction());
  hold(*this, {{"ROLLBACK", "sent"}});
  BOOST_TEST(!session.client.in_transaction());
  hold(*this, {{read_item, "hit"}, {"SAVEPOINT s", "begin sent"}});
  BOOST_TEST(session.client.in_transaction());
}

BOOST_AUTO_TEST_CASE(other_isolation_levels_are_not_cached) {
  hold(*this, {{read_item, "probe hit"}, {"SET TRANSACTION ISOLATION LEVEL SERIALIZABLE", "sent"}});
  BOOST_TEST(say(read_item).ends_with("isolation"));
  hold(*this, {{read_item, "hit"}});
  variables["_isolation"] = "READ-UNCOMMITTED";
  hold(*this, {{"SET SESSION TRANSACTION ISOLATION LEVEL READ UNCOMMITTED", "sent"},
               {read_item, "probe isolation"}});
}

BOOST_AUTO_TEST_CASE(every_hit_is_strict_while_a_named_lock_may_be_held) {
  const auto is_strict_after = [&](const char* sql) {
    say(sql);
    BOOST_TEST(say(read_item).ends_with("hit"));
    return access(session, *session.request.shape, policy).barrier == session.request.arrival.time;
  };
  BOOST_TEST(is_strict_after("SELECT GET_LOCK('a', 1)"));
  BOOST_TEST(is_strict_after("SELECT IF(GET_LOCK('a', 1), UNIX_TIMESTAMP(SYSDATE(6)), NULL) AS acquired"));
  BOOST_TEST(is_strict_after("SELECT RELEASE_LOCK('a')"));
  BOOST_TEST(is_strict_after("SELECT IF(RAND() > 0.5, RELEASE_LOCK('a'), 0)"));
  BOOST_TEST(!is_strict_after("SELECT RELEASE_LOCK('b'), RELEASE_LOCK('a') AS released"));
  BOOST_TEST(is_strict_after("SELECT GET_LOCK(CONCAT('a', 1), 1)"));
  BOOST_TEST(!is_strict_after("SELECT RELEASE_ALL_LOCKS()"));
  BOOST_TEST(is_strict_after("SELECT GET_LOCK('a', 1), 1 FROM items"));
  BOOST_TEST(is_strict_after("SELECT RELEASE_LOCK('a')"));
}

BOOST_AUTO_TEST_CASE(table_locks_keep_reads_on_the_server) {
  hold(*this, {{read_item, "probe hit"},
               {"LOCK TABLES items READ", "sent"},
               {"UNLOCK TABLES /* fails */", "sent"},
               {read_item, "transaction"},
               {read_item, "holds_lock"},
               {"UNLOCK TABLES", "sent"},
               {read_item, "ask hit"},
               {"LOCK TABLES items READ", "restore sent"}});
  send("\x1F");
  BOOST_TEST(say(read_item) == "probe hit");
}

BOOST_AUTO_TEST_CASE(a_temporary_table_hides_only_its_name) {
  hold(*this, {{"CREATE TEMPORARY TABLE items (n INT)", "sent"},
               {read_item, "probe temporary_table"},
               {read_order, "hit"},
               {"CREATE TEMPORARY TABLE scratch (n INT)", "sent"},
               {"INSERT INTO scratch VALUES (1)", "sent"},
               {"DROP TEMPORARY TABLE items", "sent"},
               {read_item, "hit"}});
}

BOOST_AUTO_TEST_CASE(after_unseen_sql_the_server_is_asked_about_each_table) {
  say("CALL unheard_of()");
  say("UNLOCK TABLES");
  say("SELECT RELEASE_ALL_LOCKS()");
  BOOST_TEST(say(read_order).find("ask ") != std::string::npos);
  tables_are_temporary = true;
  hold(*this, {{read_item, "ask temporary_table"}, {read_item, "temporary_table"}, {read_order, "hit"}});
}

BOOST_AUTO_TEST_CASE(diagnostics_are_put_back_without_reading_a_table) {
  hold(*this, {{read_item, "probe hit"}, {read_order, "hit"}, {"SELECT ROW_COUNT()", "restore sent"}});
  BOOST_TEST(sent.at(0).find("orders") == std::string::npos);
  hold(*this, {{"SHOW WARNINGS", "sent"},
               {read_item, "hit"},
               {write_item, "sent commits:items"},
               {"SELECT FOUND_ROWS() + 1", "restore sent"},
               {"SELECT SQL_CALC_FOUND_ROWS n FROM items LIMIT 1", "hit"},
               {write_item, "sent commits:items"},
               {"SELECT ROW_COUNT(), 1 + FOUND_ROWS( ), FOUND_ROWS() n", "sent"}});
  BOOST_TEST(
      sent.at(0).substr(1) ==
      "SELECT ROW_COUNT(), 1 + IF(0, FOUND_ROWS(), 1) AS `1 + FOUND_ROWS( )`, IF(0, FOUND_ROWS(), 1) n");
}

BOOST_AUTO_TEST_CASE(each_hit_under_wsrep_sync_wait_follows_a_wait_of_the_node) {
  variables["wsrep_on"] = variables["wsrep_sync_wait"] = "1";
  hold(*this, {{read_item, "probe ask hit"}, {read_item, "ask hit"}});
  BOOST_TEST((session.client.barrier >= session.request.arrival.time));
}

BOOST_AUTO_TEST_CASE(replies_that_carry_gtids_are_left_to_the_server) {
  variables["session_track_gtids"] = "ALL_GTIDS";
  hold(*this, {{read_item, "probe tracking"}});
}

BOOST_AUTO_TEST_CASE(init_connect_may_have_made_temporary_tables) {
  variables["init_connect"] = "9";
  tables_are_temporary = true;
  hold(*this, {{read_item, "probe ask temporary_table"}});
}

BOOST_AUTO_TEST_CASE(a_wait_for_others_is_a_barrier) {
  hold(*this, {{read_item, "probe hit"}});
  BOOST_TEST(!access(session, *session.request.shape, policy).barrier);
  const cache::Time before = cache::Clock::now();
  hold(*this, {{"SELECT MASTER_GTID_WAIT('0-1-9')", "sent"}, {read_item, "hit"}});
  BOOST_TEST((access(session, *session.request.shape, policy).barrier >= before));
}

BOOST_AUTO_TEST_CASE(writes_that_the_binary_log_may_lack_are_marked) {
  say("BEGIN");
  say(write_item);
  BOOST_TEST(!session.server.transaction.is_unlogged());
  variables["sql_log_bin"] = "0";
  hold(*this, {{"COMMIT", "sent commits:items"},
               {"SET sql_log_bin = 0", "sent"},
               {"BEGIN", "sent"},
               {write_item, "probe sent"}});
  BOOST_TEST(session.server.transaction.is_unlogged());
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::session
