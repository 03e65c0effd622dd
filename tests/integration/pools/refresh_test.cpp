// The reads that the proxy runs itself, so that no client of a pool waits for them.
#include <thread>

#include "pooled.hpp"

namespace rowstash::test {
namespace {

void add_large_table(Pooled& site) {
  site.admin.query("CREATE TABLE n (i INT); INSERT INTO n VALUES (1)");
  for (int i = 0; i < 8; ++i) site.admin.query("INSERT INTO n SELECT i + 1 FROM n");
}

// It takes tens of milliseconds, and its answer shows the connection's time zone.
constexpr const char* report =
    "SELECT MAX(v), SUM(CRC32(SHA2(CONCAT(a.i, b.i, v), 512))), FROM_UNIXTIME(MAX(v)) FROM t, n a, n b WHERE "
    "id = ";

}  // namespace

BOOST_AUTO_TEST_SUITE(refresh)

BOOST_AUTO_TEST_CASE(a_result_is_read_again_ahead_of_max_stale) {
  for (const Flavor flavor : flavors()) {
    BOOST_TEST_INFO_SCOPE(flavor);
    Pooled site(flavor, pool_config(2, "[cache]\nmax_stale = '2s'\n"));
    Client client = site.connect(), direct = site.direct();
    for (Client* one : {&client, &direct}) one->query("SET time_zone = '+03:00'");
    const std::string sql = "SELECT v, FROM_UNIXTIME(v) FROM t WHERE id = ";
    Statement prepared = client.prepare(sql + '?');
    const auto agrees = [&] {
      const Result text = client.query(sql + '1'), binary = prepared.execute({1});
      return text == direct.query(sql + '1') && binary == direct.execute(sql + '?', {1});
    };
    BOOST_REQUIRE(agrees());
    const double misses = site.proxy.metric("rowstash_misses_total");
    site.admin.query("UPDATE t SET v = v + 1");
    // Only a read in the last tenth of max_stale brings the refresh about.
    for (int i = 0; i < 1000 && !agrees(); ++i) std::this_thread::sleep_for(std::chrono::milliseconds(5));
    BOOST_TEST(agrees());
    BOOST_TEST(site.proxy.metric("rowstash_refreshes_total") >= 2);
    BOOST_TEST(site.proxy.metric("rowstash_misses_total") == misses);
  }
}

BOOST_AUTO_TEST_CASE(a_hot_and_costly_result_is_read_again_after_a_write_until_nobody_asks) {
  for (const Flavor flavor : flavors()) {
    BOOST_TEST_INFO_SCOPE(flavor);
    Pooled site(flavor, pool_config(2));
    add_large_table(site);
    Client client = site.connect(), direct = site.direct();
    for (Client* one : {&client, &direct}) one->query("SET time_zone = '+03:00'");
    const std::string sql = std::string(report) + '1';
    const auto metric = [&](const std::string& name) {
      return site.proxy.metric("rowstash_" + name + "_total");
    };
    const auto is_hit = [&] {
      const double hits = metric("hits");
      BOOST_TEST(client.query(sql) == direct.query(sql));
      return metric("hits") > hits;
    };
    const auto write_and_await_fill = [&] {
      const double fills = metric("fills");
      client.query("UPDATE t SET v = v + 1");
      return eventually([&] { return metric("fills") > fills; }, std::chrono::seconds(3));
    };
    // A refresh that the log is too late for ends the watch, until a client's miss begins another.
    BOOST_REQUIRE(eventually(
        [&] {
          if (!is_hit() || !is_hit()) return false;
          client.query("UPDATE t SET v = v + 1");
          return eventually(is_hit) && write_and_await_fill() && is_hit() && write_and_await_fill();
        },
        std::chrono::seconds(60)));
    BOOST_TEST(metric("refreshes") >= 2);
    BOOST_TEST(!write_and_await_fill());
    BOOST_TEST(!is_hit());
  }
}

BOOST_AUTO_TEST_CASE(a_refresh_that_ran_stored_code_leaves_its_connection_to_no_client) {
  for (const Flavor flavor : flavors()) {
    BOOST_TEST_INFO_SCOPE(flavor);
    Database& database = shared_database(flavor);
    database.fresh_schema("code").query(
        "CREATE FUNCTION twice(n INT) RETURNS INT DETERMINISTIC RETURN 2 * n");
    Pooled site(flavor, pool_config(1, "[cache]\nmax_stale = '2s'\n"));
    Client client = site.connect();
    const std::string sql = "SELECT code.twice(v) FROM t WHERE id = 1";
    BOOST_REQUIRE(eventually(
        [&] { return client.value(sql) == "20" && site.proxy.metric("rowstash_hits_total") > 0; }));
    const Rows connections = site.server_connections();
    site.admin.query("UPDATE t SET v = v + 1");
    for (int i = 0; i < 1000 && client.value(sql) != "22"; ++i)
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    BOOST_REQUIRE(site.proxy.metric("rowstash_refreshes_total") > 0);
    BOOST_TEST(eventually([&] { return site.server_connections() != connections; }));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::test
