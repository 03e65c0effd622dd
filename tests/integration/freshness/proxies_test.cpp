// Proxies that share one Redis, with either kind of log.
#include <boost/test/unit_test.hpp>

#include "stage.hpp"

namespace rowstash::test {
namespace {

bool shares_what_another_filled(const Proxy& filler, const Proxy& reader) {
  int attempt = 0;
  // Each attempt is a statement that the reader has never sent to the server.
  return eventually([&] {
    const auto sql = "SELECT v AS a" + std::to_string(++attempt) + " FROM t WHERE id = 2";
    return is_cached_as(filler, sql, "0") && is_hit(reader, sql, "0");
  });
}

}  // namespace

BOOST_AUTO_TEST_SUITE(proxies)

BOOST_AUTO_TEST_CASE(share_results_and_see_each_others_writes) {
  for (const bool binlog : {true, false}) {
    const auto& database = shared_database(Flavor::mariadb, binlog);
    auto admin = make_two_rows(database);
    const RedisServer redis;
    const Proxy one(database, lasting_cache(&redis));
    const Proxy other(database, lasting_cache(&redis));
    BOOST_TEST(shares_what_another_filled(one, other));
    BOOST_TEST(is_cached_as(other, value_of_one, "0"));

    connect_app(one).query("UPDATE t SET v = 1 WHERE id = 1");
    BOOST_TEST(is_cached_as(other, value_of_one, "1"));

    connect_app(one).query("SET sql_log_bin = 0; UPDATE t SET v = 2 WHERE id = 1");
    BOOST_TEST(connect_app(one).value(value_of_one) == "2");
    BOOST_TEST(is_cached_as(other, value_of_one, "2"));

    admin.query("SET sql_log_bin = 0; UPDATE t SET v = 3 WHERE id = 1");
    one.connect({.user = "admin"}).query("ROWSTASH PURGE TABLE fresh.t");
    BOOST_TEST(connect_app(one).value(value_of_one) == "3");
    BOOST_TEST(is_cached_as(other, value_of_one, "3"));
  }
}

BOOST_AUTO_TEST_CASE(a_restarted_one_serves_what_redis_holds_less_what_changed) {
  std::vector<const Database*> databases{&shared_database(Flavor::mariadb, false)};
  for (const auto flavor : flavors()) databases.push_back(&shared_database(flavor));
  for (const auto* const database : databases) {
    const bool binlog = database != databases[0];
    // MySQL does not send what another test logged with GTIDs on.
    if (binlog) purge_logs(*database);
    make_two_rows(*database).query("CREATE TABLE kept AS SELECT 7 v");
    const RedisServer redis;
    const Proxy other(*database, lasting_cache(&redis));
    // The last read has one try to hit, so a busy machine must not make the log lag.
    Proxy proxy(*database, lasting_cache(&redis, "max_lag = '30s'"));
    const std::string kept = binlog ? value_of_two : "SELECT v - 7 FROM kept";
    BOOST_TEST(is_cached_as(proxy, value_of_one, "0"));
    BOOST_TEST(is_cached_as(proxy, kept, "0"));
    BOOST_TEST(eventually([&] { return redis.keys("rowstash:v1:meta:*").size() == 2; }));
    proxy.kill();
    connect_app(other).query("UPDATE t SET v = 1 WHERE id = 1");
    if (binlog) database->admin().query("FLUSH BINARY LOGS");
    proxy.start();
    BOOST_TEST(!is_hit(proxy, value_of_one, "1"));
    BOOST_TEST(is_hit(proxy, kept, "0"), database->flavor() << ", binary log " << binlog);
  }
}

BOOST_AUTO_TEST_CASE(of_different_servers_never_mix) {
  const auto& first = shared_database();
  const Database second({.flags = {"--server-id=" + first.admin().value("SELECT @@server_id")}});
  make_two_rows(first);
  make_two_rows(second).query("UPDATE t SET v = 9");
  const RedisServer redis;
  const Proxy one(first, lasting_cache(&redis, "memory = '0'"));
  const Proxy other(second, lasting_cache(&redis, "memory = '0'"));
  BOOST_TEST(is_cached_as(one, value_of_one, "0"));
  BOOST_TEST(!is_hit(other, value_of_one, "9"));
  BOOST_TEST(is_cached_as(other, value_of_one, "9"));
  other.connect({.user = "admin"}).query("ROWSTASH PURGE");
  BOOST_TEST(is_hit(one, value_of_one, "0"));
}

BOOST_AUTO_TEST_CASE(verify_gives_the_servers_answer_and_counts_what_no_write_explains) {
  auto admin = make_two_rows(shared_database());
  const Proxy proxy(shared_database(), lasting_cache(nullptr, "verify = 1"));
  auto app = connect_app(proxy);
  const auto verifies = [&](const std::string& expected) {
    const auto before = proxy.metric("rowstash_verified_total");
    return eventually([&] {
      BOOST_TEST(app.value(value_of_one) == expected);
      return proxy.metric("rowstash_verified_total") > before;
    });
  };
  BOOST_TEST(verifies("0"));
  admin.query("UPDATE t SET v = 1");
  BOOST_TEST(verifies("1"));
  BOOST_TEST(proxy.metric("rowstash_mismatches_total") == 0);

  int value = 1;
  BOOST_TEST(eventually([&] {
    admin.query("SET sql_log_bin = 0; UPDATE t SET v = " + std::to_string(++value));
    return verifies(std::to_string(value)) && proxy.metric("rowstash_mismatches_total") > 0;
  }));
  BOOST_TEST(proxy.logs("no write explains it"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::test
