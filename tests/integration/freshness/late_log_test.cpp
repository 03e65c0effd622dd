// What holds while the binary log is late on its way to the proxy.
#include <boost/test/unit_test.hpp>
#include <future>

#include "stage.hpp"
#include "support/forwarder.hpp"

namespace rowstash::test {
namespace {

struct LateLog {
  LateLog(const Database& database, const std::string& cache)
      : forwarder({database.port()}),
        proxy(forwarder.url(), lasting_cache(nullptr, cache + "[tls]\nserver = 'off'")) {}

  Forwarder forwarder;
  Proxy proxy;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(late_log)

BOOST_AUTO_TEST_CASE(strict_reads_miss_no_write_that_was_acknowledged_elsewhere) {
  constexpr std::size_t readers = 16;
  const std::size_t reads = std::stoul(environment("ROWSTASH_STRICT_READS", "3200"));
  for (const Flavor flavor : flavors()) {
    BOOST_TEST_INFO_SCOPE(flavor);
    const Database& database = shared_database(flavor);
    make_two_rows(database);
    LateLog late(database, "strict = true\n");
    const Proxy other(database, lasting_cache());
    BOOST_REQUIRE(is_cached_as(late.proxy, value_of_one, "0"));
    late.forwarder.delay_log(std::chrono::milliseconds(3));

    std::atomic<int> acknowledged = 0;
    std::atomic<bool> done = false;
    auto writing = std::async(std::launch::async, [&] {
      std::array writers{database.connect({.schema = "fresh"}), connect_app(other)};
      for (int value = 1; !done; ++value) {
        writers.at(value % 2).query("UPDATE t SET v = " + std::to_string(value) + " WHERE id = 1");
        acknowledged = value;
        std::this_thread::sleep_for(std::chrono::milliseconds(value % 40));
      }
    });
    std::vector<std::future<std::size_t>> reading(readers);
    for (auto& one : reading)
      one = std::async(std::launch::async, [&] {
        Client reader = connect_app(late.proxy);
        std::size_t stale = 0;
        for (std::size_t i = 0; i < reads / readers; ++i) {
          const int least = acknowledged;
          stale += std::stoi(reader.value(value_of_one)) < least ? 1 : 0;
        }
        return stale;
      });
    for (auto& one : reading) one.wait();
    done = true;
    writing.get();
    for (auto& one : reading) BOOST_TEST(one.get() == 0U);
    BOOST_TEST(acknowledged >= 4);
    BOOST_TEST(late.proxy.metric("rowstash_hits_total") >= static_cast<double>(reads) / 20);
  }
}

BOOST_AUTO_TEST_CASE(a_commit_leaves_the_wait_to_the_hits_on_its_tables) {
  for (const Flavor flavor : flavors()) {
    BOOST_TEST_INFO_SCOPE(flavor);
    const Database& database = shared_database(flavor);
    make_two_rows(database).query(
        "CREATE TABLE other (v INT); INSERT INTO other VALUES (7); CREATE VIEW seen AS SELECT * FROM t;"
        "CREATE TABLE copy (v INT); INSERT INTO copy VALUES (0);"
        "CREATE TRIGGER copies AFTER UPDATE ON t FOR EACH ROW UPDATE copy SET v = NEW.v");
    LateLog late(database, "max_lag = '10m'\n");
    const std::vector<std::string> written{value_of_one, "SELECT v FROM seen WHERE id = 1",
                                           "SELECT v FROM copy"};
    for (const std::string& sql : written) BOOST_REQUIRE(is_cached_as(late.proxy, sql, "0"));
    BOOST_REQUIRE(is_cached_as(late.proxy, value_of_two, "0"));
    BOOST_REQUIRE(is_cached_as(late.proxy, "SELECT v FROM other", "7"));

    late.forwarder.delay_log(std::chrono::hours(1));
    database.admin("fresh").query("UPDATE other SET v = 8");
    Client writer = connect_app(late.proxy);
    writer.query("UPDATE t SET v = 1 WHERE id = 1");
    for (const std::string& sql : written) BOOST_TEST(!is_hit(late.proxy, sql, "1"));
    BOOST_TEST(is_hit(late.proxy, "SELECT v FROM other", "7"));
    BOOST_TEST(writer.value("SELECT v FROM other") == "8");
    late.forwarder.delay_log({});
    BOOST_TEST(is_cached_as(late.proxy, value_of_two, "0"));
    for (const std::string& sql : written) BOOST_TEST(is_cached_as(late.proxy, sql, "1"));
  }
}

BOOST_AUTO_TEST_CASE(max_stale_outlasts_a_log_that_lags) {
  const Database& database = shared_database();
  Client admin = make_two_rows(database);
  LateLog late(database, "max_stale = '10m'\nmax_lag = '300ms'\n");
  BOOST_REQUIRE(is_cached_as(late.proxy, value_of_one, "0"));
  Client reader = connect_app(late.proxy);
  reader.query(value_of_two);
  late.forwarder.delay_log(std::chrono::hours(1));
  admin.query("UPDATE t SET v = 1");
  BOOST_TEST(eventually([&] {
    return reader.value(value_of_one) == "0" && late.proxy.metric("rowstash_old_hits_total", "lagging") > 0;
  }));
  reader.query("UPDATE t SET v = 2");
  BOOST_TEST(reader.value(value_of_one) == "2");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::test
