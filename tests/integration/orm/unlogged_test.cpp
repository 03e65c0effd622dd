// What the binary log may lack: dynamic SQL, and changes that only a spot check finds.
#include <deque>
#include <thread>

#include "store.hpp"

namespace rowstash::test {
namespace {

constexpr const char* two_tables =
    "CREATE TABLE t (id INT PRIMARY KEY, v INT); CREATE TABLE u (v INT); INSERT INTO t VALUES (1, 1), (2, 1);"
    "CREATE PROCEDURE run(body TEXT) BEGIN SET @q = body; PREPARE s FROM @q; EXECUTE s; DEALLOCATE PREPARE "
    "s; END;"
    "CREATE PROCEDURE unseen(body TEXT) BEGIN CALL run('SET sql_log_bin = 0'); CALL run(body); CALL run('SET "
    "sql_log_bin = 1'); END;"
    "CREATE PROCEDURE run_all(a TEXT, b TEXT, c TEXT) BEGIN CALL run(a); CALL run(b); CALL run(c); END";
const std::string first_value = "SELECT v FROM t WHERE id = 1", second_value = "SELECT v FROM t WHERE id = 2";

}  // namespace

BOOST_DATA_TEST_CASE(dynamic_sql_evicts_what_the_log_shows_unless_that_may_lack_it, with_and_without_pool(),
                     flavor, pool) {
  Store store(shared_database(flavor), two_tables, pool);
  Twin twin = store.twin();
  const std::string raise = "'UPDATE t SET v = v + 1'";
  Store::cache(twin, first_value);
  Client logged = store.connect();
  for (int i = 0; i < 3; ++i) {
    logged.query("CALL run('INSERT INTO u VALUES (1)')");
    BOOST_TEST(twin.raises(hits, first_value));
  }
  logged.query("CALL run(" + raise + ')');
  BOOST_TEST(!twin.raises(hits, first_value));

  const std::vector<std::vector<std::string>> unlogged = {
      {"SET sql_log_bin = 0", "CALL run(" + raise + ')'},
      {"CALL run(CONCAT('SET sql_log', '_bin = 0'))", "CALL run(" + raise + ')'},
      {"CALL unseen(" + raise + ')'},
      {"CALL run_all('SET sql_log_bin = 0', " + raise + ", 'SET sql_log_bin = 1')"},
      {"SET @off = 'SET sql_log_bin = 0', @on = 'SET sql_log_bin = 1'",
       "CALL run_all(@off, " + raise + ", @on)"}};
  for (const std::vector<std::string>& steps : unlogged) {
    Client client = store.connect();
    for (const std::string& step : steps) {
      Store::cache(twin, first_value);
      client.query(step);
    }
    BOOST_TEST(!twin.raises(hits, first_value), steps.front());
  }
}

BOOST_AUTO_TEST_CASE(the_default_ttl_is_an_hour_only_under_a_binary_log) {
  const auto ttl_under = [](bool binlog, const std::string& cache) {
    const Store store(shared_database(Flavor::mariadb, binlog), two_tables, 0, cache);
    Client admin = store.proxy.connect({.user = "admin", .schema = "store"});
    std::string ttls;
    for (const char* step : {"DO 0", "ROWSTASH RELOAD"}) {
      admin.query(step);
      BOOST_TEST_REQUIRE(eventually([&] {
        const Rows rows = admin.query("ROWSTASH EXPLAIN " + first_value).rows;
        const auto ttl = std::ranges::find(rows, "ttl", [](const Row& row) { return row.at(0); });
        if (ttl != rows.end()) ttls += ttl->at(1) + ' ';
        return ttl != rows.end();
      }));
    }
    return ttls;
  };
  BOOST_TEST(ttl_under(true, "") == "1h 1h ");
  BOOST_TEST(ttl_under(false, "") == "1m 1m ");
  BOOST_TEST(ttl_under(true, "ttl = '60s'\n[[rule]]\ntables = ['store.t']\npaging = true") == "1m 1m ");
  BOOST_TEST(ttl_under(true, "[[rule]]\ntables = ['store.t']\nmax_stale = '5s'") == "1h 1h ");
}

// All set-ups share the one minute that this has to wait.
BOOST_AUTO_TEST_CASE(a_spot_check_finds_a_change_that_the_log_lacks) {
  std::deque<Database> databases;
  std::deque<Store> stores;
  for (const Flavor flavor : flavors()) {
    Store& store = stores.emplace_back(databases.emplace_back(DatabaseOptions{.flavor = flavor}), two_tables,
                                       flavor == Flavor::mariadb ? 2 : 0);
    Twin twin = store.twin();
    for (const std::string& read : {first_value, second_value, std::string("SELECT COUNT(*) FROM u")})
      Store::cache(twin, read);
    store.admin.query("SET sql_log_bin = 0; UPDATE t SET v = 2");
    BOOST_TEST(twin.proxied.value(first_value) == "1");
  }
  std::this_thread::sleep_for(std::chrono::seconds(61));
  for (const Store& store : stores) {
    Client client = store.connect();
    const double verified = store.proxy.metric("rowstash_verified_total");
    BOOST_TEST(client.value("SELECT COUNT(*) FROM u") == "0");
    BOOST_TEST(eventually([&] { return store.proxy.metric("rowstash_verified_total") == verified + 1; }));
    BOOST_TEST(store.proxy.metric("rowstash_mismatches_total") == 0);
    BOOST_TEST(eventually([&] { return client.value(first_value) == "2"; }));
    BOOST_TEST(store.proxy.logs("so its tables are evicted"));
    BOOST_TEST(eventually([&] { return client.value(second_value) == "2"; }));
    BOOST_TEST(store.proxy.metric("rowstash_mismatches_total") == 1);
  }
}

}  // namespace rowstash::test
