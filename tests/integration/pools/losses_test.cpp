// Kills, and server connections that end.
#include <future>

#include "pooled.hpp"
#include "support/forwarder.hpp"

namespace rowstash::test {

BOOST_AUTO_TEST_SUITE(losses)

BOOST_AUTO_TEST_CASE(a_kill_goes_by_the_greeted_id_and_the_server_allows_it) {
  for (const Flavor flavor : flavors()) {
    BOOST_TEST_INFO_SCOPE(flavor);
    Pooled site(flavor, pool_config(1, "max_wait = '60s'"));
    Client running = site.connect(), waiting = site.connect(), idle = site.connect(), killer = site.connect();
    Client stranger = site.proxy.connect({.user = "other"}), admin = site.proxy.connect({.user = "admin"});
    const auto id = [](const Client& client) { return std::to_string(client.id()); };
    BOOST_TEST(idle.execute("SELECT CONNECTION_ID()").value() == id(idle));
    BOOST_TEST(idle.query("SELECT connection_id( )").columns.at(0) == "connection_id( )");

    auto slept =
        std::async(std::launch::async, [&] { return running.error_of("SELECT v FROM t WHERE SLEEP(50)"); });
    BOOST_TEST(site.runs("SELECT v FROM t WHERE SLEEP"));
    auto waited = std::async(std::launch::async, [&] { return waiting.error_of("UPDATE t SET v = 0"); });
    BOOST_TEST(eventually([&] { return site.metric("waiters") == 1; }));
    for (const Client* target : {&running, &waiting, &idle})
      BOOST_TEST(stranger.error_of("KILL " + id(*target)) == 1095U);
    killer.query("KILL QUERY " + id(waiting));
    BOOST_TEST(waited.get() == 1317U);
    killer.query("KILL QUERY " + id(running));
    BOOST_TEST(slept.get() == 1317U);
    for (Client* client : {&running, &waiting, &idle})
      BOOST_TEST(client->text("SELECT SQL_NO_CACHE v FROM t") == "10;20");

    for (Client* target : {&idle, &stranger}) {
      admin.query("KILL " + id(*target));
      BOOST_TEST(eventually([&] { return target->error_of("DO 1") >= 2000; }));
    }
    BOOST_TEST(eventually([&] { return killer.error_of("KILL " + id(idle)) == 1094; }));
  }
}

BOOST_AUTO_TEST_CASE(a_restart_costs_only_what_was_under_way) {
  Database database;
  database.fresh_schema("pooled").query("CREATE TABLE t (id INT PRIMARY KEY AUTO_INCREMENT, v INT)");
  const Proxy proxy(database, {.config = pool_config(4)});
  const Login login{.schema = "pooled"};
  Client idle = proxy.connect(login), writing = proxy.connect(login), inside = proxy.connect(login),
         tied = proxy.connect(login);
  idle.query("SET time_zone = '+03:00'");
  idle.query("INSERT INTO t (v) VALUES (1)");
  Statement read = idle.prepare("SELECT HOUR(FROM_UNIXTIME(?)), LAST_INSERT_ID(), COUNT(*) FROM t");
  BOOST_TEST(read.execute({std::int64_t{0}}).text() == "3,1,1");
  inside.query("BEGIN");
  inside.query("INSERT INTO t (v) VALUES (2)");
  tied.query("SET @x = 1");
  auto written = std::async(std::launch::async, [&] {
    return failure_of([&] { writing.query("INSERT INTO t (v) SELECT SLEEP(50)"); });
  });
  Client admin = database.admin();
  BOOST_TEST(
      eventually([&] { return admin.text("SHOW PROCESSLIST").find("SLEEP(50)") != std::string::npos; }));

  database.kill();
  BOOST_TEST(written.get().find("may or may not") != std::string::npos);
  BOOST_TEST(failure_of([&] { writing.query("DELETE FROM t"); }).find("cannot reach the server") !=
             std::string::npos);
  database.start();
  BOOST_TEST(read.execute({std::int64_t{0}}).text() == "3,1,1");
  BOOST_TEST(inside.error_of("COMMIT") == 1213U);
  for (Client* client : {&inside, &writing}) BOOST_TEST(client->text("SELECT v FROM t") == "1");
  BOOST_TEST(tied.error_of("SELECT @x") >= 2000U);
}

BOOST_AUTO_TEST_CASE(an_idle_connection_is_closed_before_the_server_drops_it) {
  Pooled site(Flavor::mariadb, pool_config(2));
  BOOST_TEST(eventually([&] { return site.server_connections().empty(); }));
  const std::string aborted = "SHOW GLOBAL STATUS LIKE 'Aborted_clients'", before = site.admin.text(aborted);
  site.admin.query("SET GLOBAL wait_timeout = 2");
  Client client = site.connect();
  BOOST_TEST(client.text("SELECT v FROM t") == "10;20");
  site.admin.query("SET GLOBAL wait_timeout = DEFAULT");
  BOOST_TEST(eventually([&] { return site.server_connections().empty(); }));
  BOOST_TEST(site.admin.text(aborted) == before);
  BOOST_TEST(eventually([&] { return site.metric("clients") == 0; }),
             "wait_timeout holds for the client too");
}

BOOST_AUTO_TEST_CASE(a_kill_does_not_reach_a_connection_while_its_warnings_are_fetched) {
  const Database database;
  Client admin = database.admin();
  Forwarder way({database.port()});
  way.pace("SHOW WARNINGS", std::chrono::seconds(5));
  const Proxy proxy(way.url(), {.config = pool_config(2)});
  Client victim = proxy.connect(), killer = proxy.connect();
  const auto count_of = [&](const std::string& command) {
    return admin.query("SHOW GLOBAL STATUS LIKE 'Com\\_" + command + '\'').rows.at(0).at(1);
  };
  const std::string listings = count_of("show_warnings");
  victim.query("SELECT RAND() + 'x'");
  BOOST_TEST_REQUIRE(eventually([&] { return count_of("show_warnings") != listings; }));
  killer.query("KILL QUERY " + std::to_string(victim.id()));
  BOOST_TEST(count_of("kill") == "0");
  BOOST_TEST(victim.query("SHOW WARNINGS").rows.at(0).at(1) == "1292");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::test
