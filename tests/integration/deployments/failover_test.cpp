// Several hosts of which one is writable, and a server that is not there at the start.
#include <array>
#include <boost/algorithm/string/join.hpp>

#include "shop.hpp"

namespace rowstash::test {
namespace {

/// The port of the server that a new connection reaches, or the proxy's error.
std::string port_behind(const Proxy& proxy) {
  try {
    return proxy.connect(shopper).value("SELECT @@port");
  } catch (const SqlError& error) {
    return error.what();
  }
}

}  // namespace

BOOST_AUTO_TEST_SUITE(failover)

BOOST_AUTO_TEST_CASE(clients_the_log_rankings_and_the_queue_move_to_the_writable_host) {
  std::array<Database, 2> hosts;
  std::array admins{make_shop(hosts[0]), make_shop(hosts[1])};
  const auto url_for = [&](const std::string& user) {
    return hosts[0].url(user) + "," + loopback(hosts[1].port());
  };
  for (Client& admin : admins)
    admin.query("CREATE DATABASE queue; CREATE TABLE ranked (id INT PRIMARY KEY, score INT, KEY (score))");
  admins[0].query("SET GLOBAL read_only = 1");
  admins[1].query("UPDATE t SET v = 10; INSERT INTO ranked VALUES (1, 5)");
  const RedisServer redis({.flags = {"--appendonly", "yes"}});
  const Proxy proxy(url_for(service_account),
                    hour_long(&redis,
                              "[[ranking]]\ntable = 'shop.ranked'\nscore = 'score'\n[write_behind]\n"
                              "tables = 'shop.ticks'\nmysql = '" +
                                  url_for("admin") + "/queue'"));
  // Replication would have brought the queue's own tables.
  for (const Row& table : admins[1].query("SHOW TABLES FROM queue").rows) {
    admins[0].query("USE queue; " + admins[1].query("SHOW CREATE TABLE queue." + table[0]).rows.at(0).at(1) +
                    "; USE shop");
    for (const Row& row : admins[1].query("SELECT * FROM queue." + table[0]).rows)
      admins[0].query("INSERT INTO queue." + table[0] + " VALUES ('" + boost::join(row, "', '") + "')");
  }

  const auto serves_from = [&](std::size_t host) {
    BOOST_TEST_REQUIRE(eventually([&] { return port_behind(proxy) == std::to_string(hosts[host].port()); }));
    Client app = proxy.connect(shopper);
    Client& admin = admins[host];
    BOOST_TEST(app.text(first_price) == admin.text(first_price));
    BOOST_TEST(cached(proxy, app) == admin.text(first_price));
    admin.query("UPDATE t SET v = v + 1");
    BOOST_TEST(eventually([&] { return app.text(first_price) == admin.text(first_price); }));
    const auto raises = [&](const char* metric, const std::function<void()>& action) {
      const double before = proxy.metric(metric);
      return eventually([&] { return action(), proxy.metric(metric) > before; });
    };
    const char* const rank = "SELECT COUNT(*) FROM ranked WHERE score > 1";
    BOOST_TEST(
        raises("rowstash_ranking_answers_total", [&] { BOOST_TEST(app.text(rank) == admin.text(rank)); }));
    int ticks = std::stoi(admin.value("SELECT n FROM ticks"));
    BOOST_TEST(raises("rowstash_queue_accepted_total",
                      [&] { ++ticks, app.query("UPDATE ticks SET n = n + 1 WHERE id = 1"); }));
    BOOST_TEST(eventually([&] { return admin.value("SELECT n FROM ticks") == std::to_string(ticks); }));
  };
  serves_from(1);

  admins[0].query("SET GLOBAL read_only = 0");
  BOOST_TEST(proxy.logs("not exactly one writable host"));
  BOOST_TEST(port_behind(proxy) == std::to_string(hosts[1].port()));
  admins[1].query("SET GLOBAL read_only = 1");
  serves_from(0);

  hosts[0].kill();
  admins[1].query("SET GLOBAL read_only = 0");
  serves_from(1);
}

BOOST_AUTO_TEST_CASE(it_waits_for_a_server_and_says_so) {
  Database database;
  make_shop(database);
  database.stop();
  Proxy stopped(database, hour_long());
  BOOST_TEST(stopped.stop() == 0);

  const Proxy proxy(database, hour_long());
  BOOST_TEST(port_behind(proxy).find("cannot connect to the server at " + loopback(database.port())) !=
             std::string::npos);
  BOOST_TEST(proxy.get("/healthz").status == 200);
  BOOST_TEST(proxy.get("/readyz").status == 503);
  database.start();
  BOOST_TEST_REQUIRE(eventually([&] { return port_behind(proxy) == std::to_string(database.port()); }));
  Client app = proxy.connect(shopper);
  BOOST_TEST(cached(proxy, app) == "0");
  BOOST_TEST(proxy.get("/healthz").status == 200);
}

BOOST_AUTO_TEST_CASE(an_account_that_needs_a_certificate_is_told_why_it_is_refused) {
  for (const Flavor flavor : flavors()) {
    Client admin = shared_database(flavor).admin();
    admin.query("CREATE USER certified IDENTIFIED BY 'secret' REQUIRE X509");
    const Proxy proxy(shared_database(flavor));
    const auto names_cause = [&](const Login& login) {
      try {
        proxy.connect(login);
      } catch (const SqlError& error) {
        return error.code == 1045 && std::string_view(error.what()).find("REQUIRE X509") != std::string::npos;
      }
      return false;
    };
    BOOST_TEST(names_cause({.user = "certified", .tls = true}));
    BOOST_TEST(!names_cause({.password = "wrong", .tls = true}));
    admin.query("DROP USER certified");
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::test
