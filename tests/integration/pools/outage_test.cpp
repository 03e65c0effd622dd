// What if_down serves while the server is gone.
#include <thread>

#include "pooled.hpp"

namespace rowstash::test {
namespace {

constexpr const char* first_value = "SELECT v FROM t WHERE id = 1";

/// A server of its own, where "app" has a pool and "admin" has none.
struct Outage {
  Outage(DatabaseOptions options, const std::string& cache)
      : database(std::move(options)), proxy(prepared(database), {.config = pool_config(2, cache)}) {}

  static const Database& prepared(const Database& database) {
    database.fresh_schema("site").query(
        "CREATE TABLE t (id INT PRIMARY KEY, v INT); INSERT INTO t VALUES (1, 10), (2, 20);"
        "CREATE TABLE other (v INT); INSERT INTO other VALUES (7)");
    return database;
  }
  Client connect(const std::string& user = "app") const {
    return proxy.connect({.user = user, .schema = "site"});
  }

  /// As an app does for each request.
  std::string page() const {
    Client client = connect();
    client.query("SET NAMES utf8mb4");
    client.query("BEGIN");
    std::string text = client.text("SELECT @@sql_mode") + client.text(first_value);
    text += client.execute("SELECT v FROM t WHERE id = ?", {2}).text();
    client.query("COMMIT");
    client.ping();
    return text;
  }

  Database database;
  Proxy proxy;
};

bool is_refused(Client& client, const std::string& sql) {
  return failure_of([&] { client.query(sql); }).find("Rowstash: ") != std::string::npos;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(outage)

BOOST_AUTO_TEST_CASE(what_was_fresh_is_served_until_the_server_is_back) {
  std::vector<DatabaseOptions> servers{{.binlog = false}};
  for (const Flavor flavor : flavors()) servers.push_back({.flavor = flavor});
  for (const DatabaseOptions& options : servers) {
    BOOST_TEST_INFO_SCOPE(options.flavor << (options.binlog ? ", with" : ", without") << " a binary log");
    Outage site(options, "[cache]\nif_down = '10m'\n[[rule]]\ntables = 'other'\nif_down = '0s'\n");
    Client pooled = site.connect(), own = site.connect("admin");
    const std::string brief = "/* rowstash: ttl=3s */ SELECT v + 1 FROM t", changed = "SELECT SUM(v) FROM t";
    pooled.query(changed);
    pooled.query("UPDATE t SET v = 11 WHERE id = 1");
    std::string page;
    BOOST_REQUIRE(eventually([&] {
      const double misses = site.proxy.metric("rowstash_misses_total");
      page = site.page();
      for (Client* client : {&pooled, &own})
        for (const std::string sql : {first_value, "SELECT v FROM other"}) client->query(sql);
      return site.proxy.metric("rowstash_misses_total") == misses;
    }));
    pooled.query(brief);

    site.database.kill();
    BOOST_TEST(site.page() == page);
    std::this_thread::sleep_for(std::chrono::milliseconds(3100));
    BOOST_TEST(site.page() == page);
    BOOST_TEST(pooled.text(brief) == "12;21");
    for (Client* client : {&pooled, &own}) {
      BOOST_TEST(is_refused(*client, "UPDATE t SET v = 0"));
      BOOST_TEST(is_refused(*client, changed));
      BOOST_TEST(is_refused(*client, "SELECT v FROM other"));
      BOOST_TEST(is_refused(*client, std::string("/* rowstash: strict */ ") + first_value));
      BOOST_TEST(client->value(first_value) == "11");
    }
    BOOST_TEST(pooled.text(std::string("ROWSTASH EXPLAIN ") + first_value).find("if_down allows") !=
               std::string::npos);
    BOOST_TEST(is_refused(pooled, "ROWSTASH EXPLAIN " + changed));
    BOOST_TEST(site.proxy.metric("rowstash_old_hits_total", "down") >= 5);
    BOOST_TEST(failure_of([&] { site.connect("admin"); }).find("cannot reach") != std::string::npos);
    BOOST_TEST(failure_of([&] { site.proxy.connect({.password = "wrong"}); }).starts_with("1045"));

    site.database.start();
    site.database.admin("site").query("UPDATE t SET v = 12 WHERE id = 1");
    BOOST_REQUIRE(eventually([&] { return !is_refused(pooled, changed); }));
    BOOST_TEST(pooled.value(first_value) == "12");
    BOOST_TEST(own.error_of(first_value) >= 2000U);
  }
}

BOOST_AUTO_TEST_CASE(a_server_that_hangs_counts_as_down_and_if_down_runs_out) {
  Outage site({}, "[cache]\nif_down = '7s'\n");
  Client client = site.connect(), inside = site.connect();
  inside.query("BEGIN");
  inside.query("UPDATE other SET v = 8");
  for (int i = 0; i < 3; ++i) client.query(first_value);
  site.database.process().freeze();
  BOOST_TEST(is_refused(client, "SELECT SUM(v) FROM t"));
  BOOST_TEST(client.value(first_value) == "10");
  BOOST_TEST(inside.error_of("COMMIT") != 0U);
  BOOST_TEST(eventually([&] { return is_refused(client, first_value); }));
  BOOST_TEST(failure_of([&] { site.connect(); }).find("cannot reach") != std::string::npos);
  site.database.process().thaw();
  BOOST_TEST(eventually([&] { return !is_refused(client, "SELECT v FROM other"); }));
  BOOST_TEST(client.value("SELECT v FROM other") == "7");
}

BOOST_AUTO_TEST_CASE(a_connection_that_is_killed_still_ends) {
  Pooled site(Flavor::mariadb, "[cache]\nif_down = '10m'\n");
  Client client = site.connect();
  site.admin.query("KILL " + client.value("SELECT CONNECTION_ID()"));
  BOOST_TEST(client.error_of("SELECT RAND()") != 0U);
  BOOST_TEST(client.error_of("SELECT RAND()") >= 2000U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::test
