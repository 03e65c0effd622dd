#include <mysql.h>
#include <sys/socket.h>

#include <future>
#include <random>

#include "pooled.hpp"

namespace rowstash::test {
namespace {

std::string outcome_of(Client& client, const std::string& sql) {
  std::ostringstream out;
  const std::string failure = failure_of([&] {
    if (sql == "reset")
      client.reset();
    else
      out << client.query(sql);
  });
  return failure + ' ' + out.str();
}

}  // namespace

BOOST_AUTO_TEST_SUITE(sharing)

// Each side has its own schema, and both get the same commands in the same order.
BOOST_AUTO_TEST_CASE(clients_on_one_connection_see_what_each_would_on_its_own) {
  const std::vector<std::vector<std::string>> turns = {
      {"SET time_zone = '+01:00'"},
      {"SET time_zone = '+02:00', div_precision_increment = 2"},
      {"SET sql_mode = CONCAT(@@sql_mode, ',PIPES_AS_CONCAT')"},
      {"SET sql_mode = 'STRICT_ALL_TABLES'"},
      {"SET NAMES latin1"},
      {"reset"},
      {"SELECT HOUR(FROM_UNIXTIME(v)), v / 3, 1 || 0, @@character_set_client FROM t WHERE id = 1"},
      {"SELECT HOUR(FROM_UNIXTIME(v)), v / 3, 1 || 0 FROM t WHERE id = 1"},
      {"SELECT HOUR(FROM_UNIXTIME(v)), v / 3, 1 || 0 FROM t WHERE id = 1"},
      {"INSERT INTO t (v) VALUES (1), (2), (3)", "SELECT ROW_COUNT()"},
      {"INSERT INTO t VALUES (2, 0) ON DUPLICATE KEY UPDATE v = v + 1",
       "SELECT ROW_COUNT(), LAST_INSERT_ID()"},
      {"REPLACE INTO t VALUES (2, 7)", "SELECT LAST_INSERT_ID()"},
      {"UPDATE t SET v = LAST_INSERT_ID(v + 1) WHERE id = 2", "SELECT LAST_INSERT_ID()"},
      {"CALL add_one()", "SELECT @@last_insert_id"},
      {"SELECT v FROM t WHERE id = LAST_INSERT_ID()"},
      {"INSERT INTO t VALUES (1, 0)", "SHOW ERRORS"},
      {"SELECT SQL_NO_CACHE v + 'x' FROM t WHERE id <= 2", "SHOW WARNINGS"},
      {"SELECT SQL_NO_CACHE v FROM t WHERE id = 1", "SHOW WARNINGS"},
      {"SELECT SQL_NO_CACHE SQL_CALC_FOUND_ROWS id FROM t ORDER BY id LIMIT 1", "SELECT FOUND_ROWS()"},
      {"SELECT SQL_NO_CACHE id FROM t WHERE id <= 2", "SELECT FOUND_ROWS() + 0"}};
  for (const Flavor flavor : flavors()) {
    Pooled site(flavor, pool_config(1));
    site.admin.query("CREATE PROCEDURE add_one() INSERT INTO t (v) VALUES (5)");
    site.database.fresh_schema("alone").query(
        "CREATE TABLE t LIKE pooled.t; INSERT INTO t (v) VALUES (10), (20);"
        "CREATE PROCEDURE add_one() INSERT INTO t (v) VALUES (5)");
    site.proxy.connect({.user = "admin"}).query("UPDATE pooled.t SET v = 21 - 1 WHERE id = 2");
    struct Pair {
      Client pooled, alone;
      std::vector<std::string> left;
    };
    std::vector<Pair> pairs;
    for (const unsigned long flags : {0UL, 0UL, 0UL, static_cast<unsigned long>(CLIENT_FOUND_ROWS)})
      pairs.push_back({site.proxy.connect({.schema = "pooled", .flags = flags}),
                       site.database.connect({.schema = "alone", .flags = flags})});
    std::mt19937 random(1);
    for (int step = 0; step < 800; ++step) {
      Pair& pair = pairs[random() % pairs.size()];
      if (pair.left.empty()) pair.left = turns[random() % turns.size()];
      const std::string sql = pair.left.front();
      pair.left.erase(pair.left.begin());
      BOOST_TEST_INFO(flavor << ", step " << step << ": " << sql);
      BOOST_TEST_REQUIRE(outcome_of(pair.pooled, sql) == outcome_of(pair.alone, sql));
    }
    BOOST_TEST(site.proxy.metric("rowstash_hits_total") > 0);
  }
}

BOOST_AUTO_TEST_CASE(what_cannot_move_ties_and_leaves_nothing_behind) {
  struct Case {
    std::string reason, tie, check, untie;
  };
  for (const Flavor flavor : flavors()) {
    Pooled site(flavor, pool_config(1, "max_wait = '100ms'"));
    const std::string fresh =
        "SELECT SQL_NO_CACHE @x, IS_FREE_LOCK('l'), v / 3, @@autocommit FROM t WHERE id = 1";
    const std::string untouched = site.direct().text(fresh);
    for (const Case& one : std::vector<Case>{
             {"transaction", "BEGIN; UPDATE t SET v = 0", "SELECT v = 0 FROM t WHERE id = 1", "ROLLBACK"},
             {"variables", "SELECT 1 INTO @x", "SELECT @x", ""},
             {"temporary_tables", "CREATE TEMPORARY TABLE t SELECT 1 id", "SELECT * FROM t",
              "DROP TEMPORARY TABLE t"},
             {"locks", "SELECT GET_LOCK('l', 0)", "SELECT !IS_FREE_LOCK('l')", "SELECT RELEASE_LOCK('l')"},
             {"locks", "LOCK TABLES t WRITE", "SELECT COUNT(*) - 1 FROM t", "UNLOCK TABLES"},
             {"statements", "PREPARE s FROM 'SELECT 1'", "EXECUTE s", ""},
             {"statements", "HANDLER t OPEN", "SELECT 1", ""},
             {"settings", "SET timestamp = 1", "SELECT UNIX_TIMESTAMP()", ""}}) {
      for (const bool vanishes : {false, true}) {
        BOOST_TEST_INFO_SCOPE(flavor << ", " << one.tie << (vanishes ? ", vanishes" : ""));
        Client other = site.connect();
        std::optional<Client> client = site.connect();
        // On a slow machine, a new connection takes longer than the pool's wait.
        BOOST_TEST(eventually([&] { return failure_of([&] { client->query("DO 0"); }) == "none"; }));
        client->query(one.tie);
        BOOST_TEST(site.ties(one.reason, 1));
        BOOST_TEST(failure_of([&] { other.query(fresh); }).find("1 tied by " + one.reason) !=
                   std::string::npos);
        BOOST_TEST(client->value(one.check) == "1");
        if (vanishes) {
          shutdown(static_cast<int>(mysql_get_socket(client->handle())), SHUT_RDWR);
          client.reset();
        } else if (one.untie.empty()) {
          client.value().reset();
        } else {
          client->query(one.untie);
        }
        BOOST_TEST(site.ties(one.reason, 0));
        std::string seen;
        BOOST_TEST(
            eventually(
                [&] { return failure_of([&] { seen = other.text(fresh); }) == "none" && seen == untouched; },
                std::chrono::seconds(5)),
            seen);
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(many_clients_at_once_keep_their_settings_statements_and_rows) {
  for (const Flavor flavor : flavors()) {
    Pooled site(flavor, pool_config(3, "max_wait = '60s'"));
    const auto work = [&](std::int64_t number) {
      Client client = site.proxy.connect({.schema = "pooled", .tls = number % 4 == 0});
      client.query("SET time_zone = '+0" + std::to_string(number % 3) + ":00'");
      Statement insert = client.prepare("INSERT INTO t (v) VALUES (?)");
      Statement read = client.prepare("SELECT v, HOUR(FROM_UNIXTIME(?)) FROM t WHERE id = LAST_INSERT_ID()");
      int right = 0;
      for (int round = 0; round < 30; ++round) {
        if (round % 5 == 0) client.query("BEGIN");
        insert.execute({number});
        right += read.execute({std::int64_t{0}}).text() ==
                 std::to_string(number) + ',' + std::to_string(number % 3);
        if (round % 5 == 0) client.query("ROLLBACK");
      }
      return right;
    };
    std::vector<std::future<int>> clients;
    for (int number = 100; number < 112; ++number)
      clients.push_back(std::async(std::launch::async, work, number));
    for (auto& client : clients) BOOST_TEST(client.get() == 30);
    BOOST_TEST(site.admin.value("SELECT COUNT(*) FROM t WHERE v >= 100") == std::to_string(12 * 24));
    BOOST_TEST(eventually([&] { return site.server_connections().size() <= 3; }));
    const Result report = site.proxy.connect({.user = "admin"}).query("ROWSTASH POOLS");
    BOOST_TEST(report.text().starts_with("app,3,"));
    BOOST_TEST((site.metric("waits_total") > 0 && site.metric("wait_seconds_total") > 0));
  }
}

BOOST_AUTO_TEST_CASE(a_client_that_vanishes_in_a_result_leaves_none_of_it) {
  const Pooled site(Flavor::mariadb, pool_config(1));
  Client client = site.connect();
  const std::string sql = "SELECT REPEAT('x', 1000) FROM seq_1_to_100000";
  BOOST_TEST_REQUIRE(mysql_real_query(client.handle(), sql.data(), sql.size()) == 0);
  shutdown(static_cast<int>(mysql_get_socket(client.handle())), SHUT_RDWR);
  { const Client gone = std::move(client); }
  BOOST_TEST(site.connect().text("SELECT SQL_NO_CACHE v FROM t") == "10;20");
}

BOOST_AUTO_TEST_CASE(a_new_client_gets_the_new_defaults_on_an_old_connection) {
  Pooled site(Flavor::mariadb, pool_config(1));
  const std::string sql = "SELECT v / 3 FROM t WHERE id = 1";
  Client before = site.connect();
  BOOST_TEST(before.value(sql) == "3.3333");
  site.admin.query("SET GLOBAL div_precision_increment = 1");
  BOOST_TEST(eventually([&] { return site.connect().value(sql) == "3.3"; }, std::chrono::seconds(10)));
  for (int round = 0; round < 3; ++round) {
    before.query("UPDATE t SET v = v + 3");
    before.query(sql);
    BOOST_TEST(site.connect().value(sql) == site.direct().value(sql));
  }
  site.admin.query("SET GLOBAL div_precision_increment = DEFAULT");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::test
