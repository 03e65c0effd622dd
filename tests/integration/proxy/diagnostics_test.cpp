// What a hit leaves for later statements to ask about, and the waits and bounds around a read.
#include <mysql.h>

#include <future>

#include "session/variables.hpp"
#include "site.hpp"

using namespace rowstash::test;

namespace {

/// Runs the read until it is a hit on this connection, which it is then the last statement of.
void hit(const Site& site, Client& client, const std::string& read) {
  BOOST_REQUIRE(eventually([&] {
    const double before = site.proxy.metric("rowstash_hits_total");
    client.query(read);
    return site.proxy.metric("rowstash_hits_total") > before;
  }));
}

}  // namespace

BOOST_AUTO_TEST_SUITE(diagnostics)

BOOST_AUTO_TEST_CASE(they_are_those_of_the_hit_though_its_data_has_moved_and_is_locked) {
  const std::vector<std::string> reads = {"SELECT SQL_CALC_FOUND_ROWS id FROM t ORDER BY id LIMIT 1",
                                          "SELECT id FROM t ORDER BY id LIMIT 7, 1",
                                          "SELECT CONCAT(v, 'x') + 0 FROM t ORDER BY id", "SELECT id FROM t"};
  const std::vector<std::vector<std::string>> questions = {
      {"SHOW WARNINGS", "SHOW WARNINGS LIMIT 1, 1", "SELECT FOUND_ROWS()", "SHOW WARNINGS"},
      {"SHOW COUNT(*) WARNINGS", "SHOW ERRORS", "SELECT @@warning_count"},
      {"GET DIAGNOSTICS @n = NUMBER", "SELECT @n, FOUND_ROWS() + 1"},
      {"SELECT ROW_COUNT(), FOUND_ROWS()"},
      {"UPDATE u SET v = v + 1", "SELECT ROW_COUNT(), FOUND_ROWS(), FOUND_ROWS() * 2"},
      {"CREATE OR REPLACE VIEW w AS SELECT 1", "SHOW WARNINGS"}};
  const RedisServer redis;
  for (const Flavor flavor : flavors()) {
    Site site(flavor,
              {.redis = redis.url(), .config = flavor == Flavor::mysql ? "[cache]\nmemory = '0'" : ""});
    site.admin.query("CREATE TABLE u AS SELECT 1 v UNION SELECT 2");
    Client proxied = site.connect(), direct = site.database.connect({.schema = "site"});
    for (const std::string& read : reads) {
      for (const auto& asked : questions) {
        hit(site, proxied, read);
        direct.query(read);
        site.admin.query("LOCK TABLES t WRITE; UPDATE t SET v = v + 1; INSERT INTO t VALUES (9, 9)");
        for (const std::string& question : asked) {
          BOOST_TEST_INFO(flavor << ": " << read << "; " << question);
          const Result expected = direct.query(question);
          BOOST_TEST(proxied.query(question) == expected);
        }
        site.admin.query("DELETE FROM t WHERE id = 9; UNLOCK TABLES");
        proxied.query("UPDATE t SET v = id * 10");
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(a_warning_of_a_hit_is_raised_again_in_any_character_set_and_at_any_length) {
  for (const Flavor flavor : flavors()) {
    Site site(flavor, {});
    site.admin.query("CREATE TABLE words (id INT PRIMARY KEY, word TEXT CHARSET utf8mb4)");
    site.admin.query("INSERT INTO words VALUES (1, _utf8mb4'café'), (2, _utf8mb4'Ж'), (3, REPEAT('x', 200))");
    const std::vector<std::pair<std::string, std::string>> cases{
        {"utf8mb4", "1"}, {"latin1", "1"},  {"NULL", "1"}, {"cp1251", "2"},
        {"sjis", "2"},    {"utf8mb4", "3"}, {"utf16", "3"}};
    for (const auto& [results, id] : cases) {
      BOOST_TEST_INFO_SCOPE(flavor << ", " << results << ", row " << id);
      Client proxied = site.connect(), direct = site.database.connect({.schema = "site"});
      const std::string read = "SELECT word + 0 FROM words WHERE id = " + id,
                        shown = id == "3" ? "SELECT @code" : "SELECT @code, @text";
      for (Client* client : {&proxied, &direct}) client->query("SET character_set_results = " + results);
      hit(site, proxied, read);
      direct.query(read);
      for (Client* client : {&proxied, &direct})
        client->query("GET DIAGNOSTICS CONDITION 1 @code = MYSQL_ERRNO, @text = MESSAGE_TEXT");
      BOOST_TEST(proxied.query(shown) == direct.query(shown));
    }
  }
}

BOOST_AUTO_TEST_CASE(a_set_that_warns_and_a_change_of_schema_after_it_are_answered_alike) {
  for (const Flavor flavor : flavors()) {
    Site site(flavor);
    const auto request = [](Client client) {
      client.query("SET SESSION sql_mode = 'NO_ZERO_IN_DATE,NO_ENGINE_SUBSTITUTION'");
      client.use("site");
      const unsigned counted = mysql_warning_count(client.handle());
      return std::to_string(counted) + client.text("SHOW WARNINGS");
    };
    const std::string expected = request(site.database.connect());
    BOOST_TEST(eventually([&] {
      BOOST_TEST(request(site.proxy.connect()) == expected);
      return site.proxy.metric("rowstash_answered_total", "schema") >= 3;
    }));
  }
}

BOOST_AUTO_TEST_CASE(every_session_variable_is_in_the_key_or_known_not_to_matter) {
  for (const Flavor flavor : flavors()) {
    Client admin = shared_database(flavor).admin();
    std::size_t of_session = 0;
    for (const Row& row : admin.query("SHOW SESSION VARIABLES").rows) {
      if (admin.error_of("SELECT @@session." + row[0]) != 0) continue;
      ++of_session;
      BOOST_TEST(rowstash::session::is_known_variable(row[0]), flavor << " has " << row[0]);
    }
    BOOST_TEST(of_session > 100U);
  }
}

BOOST_AUTO_TEST_CASE(a_prepared_call_with_an_out_parameter_keeps_the_connection) {
  for (const Flavor flavor : flavors()) {
    Site site(flavor);
    site.admin.query("CREATE PROCEDURE twice(INOUT n INT) SET n = n * 2");
    Client client = site.connect();
    Statement call = client.prepare("CALL twice(?)");
    BOOST_TEST(call.execute({std::int64_t{4}}).value() == "8");
    BOOST_TEST(site.proxy.metric("rowstash_broken_connections_total") == 0);
    BOOST_TEST(site.proxy.metric("rowstash_connections") == 1);
    BOOST_TEST(client.value("SELECT v FROM t WHERE id = 1") == "10");
  }
}

BOOST_AUTO_TEST_CASE(a_read_that_waits_for_another_keeps_its_own_time_limit) {
  for (const Flavor flavor : flavors()) {
    Site site(flavor, {.config = "[cache]\nmax_wait = '10m'"});
    const std::string read = "SELECT SUM(v) FROM t";
    Client leader = site.connect(), waiter = site.connect();
    waiter.query("SET lock_wait_timeout = 1");
    hit(site, leader, "SELECT v FROM t");
    hit(site, waiter, "SELECT v FROM t");
    site.admin.query("LOCK TABLES t WRITE");
    auto led = std::async(std::launch::async, [&] { return leader.value(read); });
    BOOST_TEST(site.runs("SUM(v) FROM"));
    auto waited = std::async(std::launch::async, [&] { return waiter.error_of(read); });
    BOOST_TEST((waited.wait_for(patience) == std::future_status::ready));
    site.admin.query("UNLOCK TABLES");
    BOOST_TEST(waited.get() == 1205U);
    BOOST_TEST(led.get() == "60");
  }
}

BOOST_AUTO_TEST_CASE(replies_that_are_held_for_slow_clients_share_one_bound) {
  Site site(Flavor::mariadb, {.config = "[cache]\nmemory = '8MB'\nmax_result = '8MB'"});
  site.admin.query("CREATE TABLE big AS SELECT REPEAT('x', 100000) body FROM seq_1_to_70");
  std::vector<Client> clients;
  for (int i = 0; i < 12; ++i) {
    clients.push_back(site.connect());
    hit(site, clients.back(), "SELECT COUNT(*) FROM big");
    const std::string read = "SELECT body AS c" + std::to_string(i) + " FROM big";
    BOOST_REQUIRE(mysql_send_query(clients.back().handle(), read.data(), read.size()) == 0);
  }
  BOOST_REQUIRE(eventually([&] { return site.proxy.metric("rowstash_fills_total") >= 5; }));
  for (Client& client : clients) {
    BOOST_REQUIRE(mysql_read_query_result(client.handle()) == 0);
    MYSQL_RES* const result = mysql_store_result(client.handle());
    BOOST_TEST(mysql_num_rows(result) == 70U);
    mysql_free_result(result);
  }
  BOOST_TEST(eventually([&] { return site.proxy.metric("rowstash_misses_total", "crowded") >= 1; }));
}

BOOST_AUTO_TEST_SUITE_END()
