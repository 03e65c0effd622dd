// What each kind of logged write touches, and what subscribers hear of it.
#include <boost/test/unit_test.hpp>

#include "cache/tags.hpp"
#include "follower.hpp"
#include "support/eventually.hpp"

namespace rowstash::test {
namespace {

const sql::TableName parent_table{"logged", "p"}, child_table{"logged", "c"}, other_table{"logged", "o"};

struct LoggedWrite {
  std::optional<Flavor> only;
  std::string sql;
  /// Which of these go stale: p's rows 1 and 2, and any row of c and of o.
  std::string stale;
  std::string heard;  ///< By a subscriber to p and c.
};

const LoggedWrite logged_writes[] = {
    {{}, "UPDATE p SET v = v + 1 WHERE id = 1", "1", "p;"},
    {{}, "BEGIN; UPDATE p SET v = v + 1; UPDATE o SET v = v + 1; COMMIT", "12o", "pp;"},
    {{}, "UPDATE p SET id = 3 WHERE id = 1; UPDATE p SET id = 1 WHERE id = 3", "1c", "p?c;p?c;"},
    {{}, "DELETE FROM p WHERE id = 2; INSERT INTO p (id, v) VALUES (2, 0)", "2c", "p?c;p;"},
    {{}, "BEGIN; UPDATE p SET v = 0; ROLLBACK", "", ""},
    {{},
     "BEGIN; UPDATE p SET v = 7 WHERE id = 1; SAVEPOINT s; DELETE FROM p; ROLLBACK TO s; COMMIT",
     "1",
     "p;"},
    {{}, "SET binlog_row_image = MINIMAL; UPDATE p SET v = v + 1 WHERE id = 2", "2", "~p;"},
    {{},
     "SET binlog_row_image = MINIMAL; UPDATE p SET id = 3 WHERE id = 1; UPDATE p SET id = 1 WHERE id = 3",
     "1c",
     "~p?c;~p?c;"},
    {{}, "SET binlog_row_image = NOBLOB; UPDATE p SET v = v + 1 WHERE id = 2", "2", "~p;"},
    {{}, "SET binlog_format = STATEMENT; SET @n = 2; UPDATE o SET v = v + @n + RAND()", "o", ""},
    {{}, "SET binlog_format = STATEMENT; INSERT INTO p (id) VALUES (9)", "12", "?p;"},
    {{}, "SET binlog_format = STATEMENT; DELETE FROM p WHERE id = 9", "12c", "?c?p;"},
    {{}, R"(SET binlog_format = STATEMENT, sql_mode = 'ANSI_QUOTES'; UPDATE "o" SET v = v + 1)", "o", ""},
    {{}, "XA START 'a'; UPDATE p SET v = v + 1 WHERE id = 1; XA END 'a'; XA PREPARE 'a'", "1", ""},
    {{}, "XA COMMIT 'a'", "12", "?p;"},
    {{}, "XA START 'r'; DELETE FROM p WHERE id = 2; XA END 'r'; XA PREPARE 'r'; XA ROLLBACK 'r'", "2c", ""},
    {{}, "XA START 'o'; UPDATE p SET v = v + 1 WHERE id = 1; XA END 'o'; XA COMMIT 'o' ONE PHASE", "1", "p;"},
    {{}, "XA START 'b'; UPDATE o SET v = v + 1; XA END 'b'; XA COMMIT 'b' ONE PHASE", "o", ""},
    {{}, "UPDATE plain SET v = v + 1", "", ""},
    {{}, "FLUSH BINARY LOGS", "", ""},

    {{},
     "SET binlog_format = STATEMENT; CREATE TEMPORARY TABLE scratch (v INT); DROP TEMPORARY TABLE scratch",
     "",
     ""},
    {{}, "SET binlog_format = STATEMENT; DO bump()", "o", ""},
    {Flavor::mariadb,
     "BEGIN; UPDATE p SET v = 80 WHERE id = 1; SAVEPOINT s; UPDATE plain SET v = v + 1; UPDATE p SET v = 9 "
     "WHERE id = 2; ROLLBACK TO s; COMMIT",
     "12", "?p;"},
    {{}, "TRUNCATE c", "c", "?c;"},
    {{}, "ALTER TABLE o ADD w INT", "o", ""},
    {{}, "ALTER TABLE c ADD w INT", "c", "?c;"},
    {{}, "CREATE TABLE copied AS SELECT * FROM o", "", ""},
    {Flavor::mysql, "SET binlog_transaction_compression = ON; UPDATE p SET v = v + 1 WHERE id = 2", "2",
     "p;"},
    {Flavor::mysql,
     "SET binlog_row_value_options = PARTIAL_JSON; UPDATE p SET j = JSON_REPLACE(j, '$.a', 2) WHERE id = 1",
     "1", "~p;"},
    {Flavor::mysql, "SET binlog_rows_query_log_events = ON; UPDATE p SET v = v + 1 WHERE id = 2", "2", "p;"},
    {Flavor::mariadb,
     "SET GLOBAL log_bin_compress = ON; SET binlog_format = STATEMENT; UPDATE o SET v = v + LENGTH('" +
         std::string(300, 'x') + "'); SET GLOBAL log_bin_compress = OFF",
     "o", ""},
    {{}, "SET GLOBAL binlog_checksum = NONE; UPDATE p SET v = v + 1 WHERE id = 2", "2", "p;"},
    {{}, "SET GLOBAL binlog_checksum = CRC32; UPDATE p SET v = v + 1 WHERE id = 1", "1", "p;"},
};

Client make_logged_tables(const Database& database) {
  auto sql = database.fresh_schema("logged");
  sql.query(
      "CREATE TABLE p (id INT PRIMARY KEY, v INT, j JSON, b BLOB);"
      "CREATE TABLE c (id INT PRIMARY KEY, p INT,"
      "  FOREIGN KEY (p) REFERENCES p (id) ON DELETE CASCADE ON UPDATE CASCADE);"
      "CREATE TABLE o (id INT PRIMARY KEY, v INT); CREATE TABLE plain (v INT) ENGINE = MyISAM;"
      "INSERT INTO p VALUES (1, 0, JSON_OBJECT('a', 1, 'b', REPEAT('x', 200)), ''), (2, 0, NULL, '');"
      "INSERT INTO o VALUES (1, 0); INSERT INTO plain VALUES (0);"
      "CREATE FUNCTION bump() RETURNS INT DETERMINISTIC BEGIN UPDATE o SET v = v + 1; RETURN 1; END");
  return sql;
}

std::string stale_rows(Follower& follower, cache::Stamp stamp) {
  std::string stale = follower.fresh(stamp, parent_table, 1) ? "" : "1";
  stale += follower.fresh(stamp, parent_table, 2) ? "" : "2";
  stale += follower.fresh(stamp, child_table, 1) ? "" : "c";
  return stale + (follower.fresh(stamp, other_table, 1) ? "" : "o");
}

}  // namespace

BOOST_AUTO_TEST_CASE(each_kind_of_write_touches_what_it_changed_and_little_else) {
  for (const auto flavor : flavors()) {
    const auto& database = shared_database(flavor);
    auto sql = make_logged_tables(database);
    Follower follower(database);
    Recorder recorder(*follower.log->rows(), {parent_table, child_table});
    for (const auto& write : logged_writes) {
      if (write.only.value_or(flavor) != flavor) continue;
      BOOST_TEST_CONTEXT(flavor << ": " << write.sql) {
        const auto stamp = follower.settle();
        if (!write.sql.starts_with("XA COMMIT")) sql.reset();
        sql.query(write.sql);
        BOOST_TEST(stale_rows(follower, stamp) == write.stale);
        BOOST_TEST(recorder.summary() == write.heard);
      }
    }
    BOOST_TEST(recorder.starts().size() == 1U);
  }
}

BOOST_AUTO_TEST_CASE(the_history_has_nothing_that_was_rolled_back_or_only_prepared) {
  struct Case {
    const char* sql;
    std::size_t rows;
    bool is_hidden;
    std::optional<Flavor> only{};
  };
  const char* const partly_undone =
      "BEGIN; UPDATE p SET v = v + 1 WHERE id = 1; SAVEPOINT s; UPDATE plain SET v = v + "
      "1; UPDATE p SET v = v + 1; "
      "ROLLBACK TO s; COMMIT";
  const Case cases[] = {{"BEGIN; UPDATE p SET v = v + 1; COMMIT", 2, false},
                        {"BEGIN; UPDATE p SET v = v + 1; UPDATE plain SET v = v + 1; ROLLBACK", 0, false},
                        {partly_undone, 0, true, Flavor::mariadb},
                        // MySQL cuts the rows that are undone from its log.
                        {partly_undone, 1, false, Flavor::mysql},
                        {"XA START 'a'; UPDATE p SET v = v + 1; XA END 'a'; XA PREPARE 'a'", 0, false},
                        {"XA ROLLBACK 'a'", 0, false},
                        {"XA START 'a'; UPDATE p SET v = v + 1; XA END 'a'; XA PREPARE 'a'", 0, false},
                        {"XA COMMIT 'a'", 0, true}};
  const cache::Tag bulk[] = {cache::bulk_tag(parent_table)};
  for (const auto flavor : flavors()) {
    auto sql = make_logged_tables(shared_database(flavor));
    Follower follower(shared_database(flavor));
    for (const Case& one : cases) {
      if (one.only.value_or(flavor) != flavor) continue;
      BOOST_TEST_INFO_SCOPE(flavor << ": " << one.sql);
      const auto stamp = follower.settle();
      sql.query(one.sql);
      follower.settle();
      std::vector<cache::History::Run> runs;
      follower.ledger.history().since(cache::table_tag(parent_table), stamp, ~cache::ColumnMask{0}, runs);
      std::size_t rows = 0;
      for (const auto& run : runs) rows += run.rows.size();
      BOOST_TEST(rows == one.rows);
      BOOST_TEST(follower.ledger.fresh(stamp, bulk) == !one.is_hidden);
    }
  }
}

BOOST_AUTO_TEST_CASE(long_values_that_nobody_subscribes_to_cost_the_history_no_rows) {
  auto sql = make_logged_tables(shared_database());
  sql.query("INSERT INTO p (id, v, b) SELECT seq, 0, REPEAT('x', 60000) FROM seq_10_to_310");
  Follower follower(shared_database());
  const auto stamp = follower.settle();
  sql.query("UPDATE p SET v = 1, b = IF(id = 10, REPEAT('y', 60000), b) WHERE id >= 10");
  follower.settle();
  std::vector<cache::History::Run> runs;
  follower.ledger.history().since(cache::table_tag(parent_table), stamp, ~cache::ColumnMask{0}, runs);
  std::size_t rows = 0, changed = 0;
  for (const auto& run : runs) {
    rows += run.rows.size();
    for (const auto& row : run.rows) changed += (row.columns & cache::column_bit(3)) != 0 ? 1 : 0;
  }
  BOOST_TEST(rows == 301U);
  BOOST_TEST(changed == 1U);
}

BOOST_AUTO_TEST_CASE(a_busy_table_touches_no_tag_of_another) {
  auto sql = make_logged_tables(shared_database());
  Follower follower(shared_database());
  const auto stamp = follower.settle();
  for (int from = 10; from < 20'000; from += 4000)
    sql.query("INSERT INTO o SELECT seq + " + std::to_string(from) + ", 0 FROM seq_1_to_4000");
  follower.settle();
  const auto catalog = follower.catalog.current().catalog;
  const sql::Table& table = *catalog->table("logged", "p");
  std::vector<cache::Tag> tags(5000);
  for (std::size_t id = 0; id < tags.size(); ++id)
    tags[id] = cache::value_tag(table, table.columns[0], sql::Value::of_integer(id)).value();
  BOOST_TEST(follower.ledger.fresh(stamp, tags));
  BOOST_TEST(!follower.fresh(stamp, other_table, 11));
}

BOOST_AUTO_TEST_CASE(a_start_loads_the_catalog_once) {
  for (const bool has_log : {true, false}) {
    const RedisServer redis;
    const Database database({.binlog = has_log});
    auto admin = database.admin();
    if (has_log) admin.query("RESET MASTER");
    admin.query("SET GLOBAL log_output = 'TABLE'; SET GLOBAL general_log = ON");
    const auto loads = [&] {
      return std::stoi(
          admin.value("SELECT COUNT(*) FROM mysql.general_log WHERE argument LIKE 'SELECT ROUTINE_SCHEMA%'"));
    };
    // The last start reads the log back.
    for (const RedisServer* shared : {static_cast<const RedisServer*>(nullptr), &redis, &redis}) {
      const int before = loads();
      Follower follower(database, shared);
      follower.settle();
      BOOST_TEST_INFO("binary log " << has_log << ", Redis " << (shared != nullptr));
      BOOST_TEST(loads() - before == 1);
    }
  }
}

BOOST_AUTO_TEST_CASE(hidden_columns_and_old_formats_miss_no_change) {
  // MySQL leaves its hidden columns out of the log, so its tables need no widening.
  const std::pair<Flavor, std::string> oddities[] = {
      {Flavor::mariadb, "ALTER TABLE p ADD UNIQUE (b)"},
      {Flavor::mariadb, "ALTER TABLE p ADD SYSTEM VERSIONING"},
      {Flavor::mariadb,
       "SET GLOBAL mysql56_temporal_format = OFF; ALTER TABLE p ADD d DATETIME(3) DEFAULT '2020-01-01'; SET "
       "GLOBAL mysql56_temporal_format = ON"},
      {Flavor::mysql, "ALTER TABLE p ADD INDEX ((v + 1))"},
      {Flavor::mysql, "ALTER TABLE p ADD INDEX ((CAST(j->'$.a' AS UNSIGNED ARRAY)))"}};
  for (const auto& oddity : oddities) {
    const auto flavor = oddity.first;
    if (!available(flavor)) continue;
    auto sql = make_logged_tables(shared_database(flavor));
    sql.query("UPDATE p SET b = id;" + oddity.second);
    Follower follower(shared_database(flavor));
    const auto stamp = follower.settle();
    sql.query("DELETE FROM p WHERE id = 2");
    const std::string expected = flavor == Flavor::mysql ? "2c" : "12c";
    BOOST_TEST_INFO(oddity.second);
    BOOST_TEST(stale_rows(follower, stamp) == expected);
  }
}

BOOST_AUTO_TEST_CASE(a_subscriber_can_catch_up_from_an_earlier_position) {
  for (const auto flavor : flavors()) {
    const auto& database = shared_database(flavor);
    auto sql = make_logged_tables(database);
    Follower follower(database);
    auto& feed = *follower.log->rows();
    const auto from = follower.settle();
    sql.query("UPDATE p SET v = 1; FLUSH BINARY LOGS; UPDATE o SET v = 1; DELETE FROM p WHERE id = 1");
    const auto to = follower.settle().position;
    sql.query("UPDATE p SET v = 2");

    Recorder recorder;
    BOOST_TEST(feed.replay(recorder, {parent_table}, from, to));
    const auto heard = recorder.take();
    BOOST_REQUIRE(heard.size() == 2);
    BOOST_TEST(heard[0].rows.size() == 2U);
    BOOST_TEST(heard[1].position == to);
    BOOST_TEST(!feed.replay(recorder, {parent_table}, {from.life + 2, from.position}, to));
    BOOST_TEST(!feed.replay(recorder, {parent_table}, {from.life, changes::position_of(0, 4)}, to));
  }
}

BOOST_AUTO_TEST_CASE(a_transaction_too_large_to_hold_hides_its_table) {
  auto sql = make_logged_tables(shared_database());
  Follower follower(shared_database());
  Recorder recorder(*follower.log->rows(), {parent_table, other_table});
  sql.query(
      "BEGIN; INSERT INTO p (id, b) SELECT seq, REPEAT('x', 60000) FROM seq_10_to_310; DELETE FROM o; "
      "COMMIT");
  follower.settle();
  BOOST_TEST(recorder.summary() == "o?p;");
}

BOOST_AUTO_TEST_CASE(privilege_changes_are_noted) {
  for (const auto flavor : flavors()) {
    auto sql = make_logged_tables(shared_database(flavor));
    Follower follower(shared_database(flavor));
    for (const auto* const change :
         {"GRANT SELECT ON logged.* TO other", "FLUSH PRIVILEGES", "CREATE USER passing",
          "RENAME USER passing TO leaving", "ALTER USER leaving ACCOUNT LOCK", "CREATE ROLE part",
          "GRANT part TO leaving", "DROP ROLE part", "DROP USER leaving",
          "DELETE FROM mysql.db WHERE Db = 'logged'"}) {
      const auto stamp = follower.settle();
      const auto epoch = follower.ledger.privilege_epoch();
      sql.query(change);
      const bool is_to_all =
          std::string_view(change).starts_with("FLUSH") || std::string_view(change).starts_with("DELETE");
      BOOST_TEST(stale_rows(follower, stamp) == (is_to_all ? "12co" : ""), change);
      BOOST_TEST(follower.ledger.privilege_epoch() > epoch, change);
    }
  }
}

BOOST_AUTO_TEST_CASE(proxies_agree_on_a_life_that_redis_cannot_take_back) {
  RedisServer redis;
  Follower one(shared_database(), &redis);
  Follower other(shared_database(), &redis);
  const auto agreed = [&] { return one.settle().life == other.settle().life; };
  BOOST_TEST(agreed());
  const auto key = redis.keys("rowstash:v1:life:*}").at(0);
  const auto first_token = redis.command({"GET", key}).text;
  const auto first = one.settle().life;

  one.commit(one.expect({}), {.everything = true, .definitions = true}, true);
  BOOST_TEST(one.settle().life != first);
  BOOST_TEST(eventually(agreed));
  const auto second = one.settle().life;
  redis.command({"SET", key, first_token});
  BOOST_TEST(eventually([&] { return redis.command({"GET", key}).text != first_token; }));
  BOOST_TEST(other.settle().life == second);

  redis.kill();
  BOOST_TEST(!one.loop.block_on(one.log->purge(parent_table)));
  BOOST_TEST(one.settle().life != second);
  BOOST_TEST(other.settle().life == second);
  redis.start();
  BOOST_TEST(eventually(agreed));
  BOOST_TEST(other.settle().life != second);
}

BOOST_AUTO_TEST_CASE(an_unusable_log_is_named_with_its_cure) {
  const auto fault = [](const Database& database, const std::string& user = service_account) {
    mysql::Connection connection({{"127.0.0.1", database.port()}, {user, account_password}, ""}, {});
    return changes::binary_log_fault(connection);
  };
  for (const auto flavor : flavors()) {
    const auto& database = shared_database(flavor);
    BOOST_TEST(fault(database) == "");
    BOOST_TEST(fault(database, "other").find("REPLICATION CLIENT") != std::string::npos);
    database.admin().query("GRANT REPLICATION CLIENT ON *.* TO other");
    BOOST_TEST(fault(database, "other").find("REPLICATION SLAVE") != std::string::npos);
    database.admin().query("REVOKE REPLICATION CLIENT ON *.* FROM other");
  }
  BOOST_TEST(fault(shared_database(Flavor::mariadb, false)).find("log_bin") != std::string::npos);

  Database odd({.flags = {"--binlog-ignore-db=scratch"}});
  BOOST_TEST(fault(odd).find("binlog_ignore_db") != std::string::npos);
  odd.options().flags = {"--server-id=77"};
  odd.restart();
  odd.admin().query(
      "CHANGE MASTER TO MASTER_HOST = '127.0.0.1', MASTER_USER = 'admin', MASTER_PASSWORD = 'secret', "
      "MASTER_PORT = " +
      std::to_string(shared_database(Flavor::mariadb, false).port()) + "; START SLAVE");
  BOOST_TEST(fault(odd).find("log_slave_updates") != std::string::npos);
}

}  // namespace rowstash::test
