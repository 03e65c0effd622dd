#include <csignal>

#include "shop.hpp"
#include "support/redis_server.hpp"

using namespace rowstash::test;

BOOST_AUTO_TEST_CASE(only_named_accounts_see_and_steer) {
  Shop shop({.config = ""});
  for (const char* sql :
       {"ROWSTASH STATS", "ROWSTASH TOP", "ROWSTASH PURGE", "ROWSTASH RELOAD", "ROWSTASH QUEUE"})
    BOOST_TEST(has(refusal_of(shop.admin, sql), "1227: Rowstash: access denied"));

  shop.proxy.write_config("admins = ['admin@%', 'app@elsewhere']");
  shop.proxy.signal(SIGHUP);
  BOOST_TEST(eventually([&] { return shop.admin.error_of("rowstash stats;") == 0; }));
  BOOST_TEST(shop.app.error_of("ROWSTASH STATS") == 1227U);
  shop.admin.change_user({.user = "app"});
  BOOST_TEST(shop.admin.error_of("ROWSTASH STATS") == 1227U);
}

BOOST_AUTO_TEST_CASE(a_malformed_statement_gets_the_usage_and_keeps_the_transaction) {
  Shop shop;
  shop.admin.query("BEGIN; DELETE FROM products");
  for (const std::string rest :
       {"", "HELP", "EXPLAIN", "EXPLAIN ;", "EXPLAIN SHAPE", "EXPLAIN SHAPE 12", "CLIENTS 1", "STAT",
        "STATS x", "TOP -1", "TOP 1 2", "TOP x", "PURGE products", "PURGE TABLE", "PURGE TABLE;",
        "PURGE TABLE a b", "PURGE TABLE a, b", "RELOAD now"})
    BOOST_TEST(has(refusal_of(shop.admin, "ROWSTASH " + rest), "1064: Rowstash: expected ROWSTASH EXPLAIN"));
  shop.admin.query("ROWSTASH STATS");
  BOOST_TEST((shop.admin.status() & 1) == 1U);
  shop.admin.query("ROLLBACK");
  BOOST_TEST(shop.app.value("SELECT COUNT(*) FROM products") == "1");
}

BOOST_AUTO_TEST_CASE(stats_and_top_add_up_over_threads) {
  Shop shop({.config = with_admin + "[cache]\nmax_lag = '30s'"});
  const std::string read = "SELECT id FROM products WHERE name = 'private'";
  for (int i = 0; i < 5; ++i)
    for (Client* client : {&shop.app, &shop.admin}) client->query(read);
  shop.app.query("SELECT SLEEP(0.3) FROM products");

  const Result stats = shop.admin.query("ROWSTASH STATS");
  BOOST_TEST(item_of(stats, R"(hits_total{tier="memory"})") == "8");
  BOOST_TEST(item_of(stats, R"(misses_total{reason="absent"})") == "2");
  BOOST_TEST(item_of(stats, "hit_rate") == "0.7273");
  BOOST_TEST(item_of(stats, "connections") == "2");
  BOOST_TEST(shop.proxy.metric("rowstash_hit_seconds_bucket", "+Inf") == 8);

  const Result top = shop.admin.query("ROWSTASH TOP");
  BOOST_TEST_REQUIRE(top.rows.size() > 3U);
  BOOST_TEST(top.rows[2][0] + ' ' + top.rows[3][0] == "spent own");
  BOOST_TEST(top.text().starts_with("saved,8,2,"), top);
  BOOST_TEST(has(top.rows[0][5], "products"));
  BOOST_TEST(!has(top.text(), "private"));
  const Result spent = shop.admin.query("ROWSTASH TOP spent 1");
  BOOST_TEST_REQUIRE(spent.rows.size() == 1U);
  BOOST_TEST(std::stod(spent.rows[0][4]) >= 0.25);
  BOOST_TEST(has(spent.rows[0][7], "SLEEP"));
}

BOOST_AUTO_TEST_CASE(a_purge_reaches_every_proxy) {
  for (const bool binlog : {true, false}) {
    BOOST_TEST_INFO_SCOPE("binary log: " << binlog);
    RedisServer redis;
    const std::string config = with_admin + "redis_timeout = '5s'\n[cache]\nttl = '1h'\nmax_lag = '30s'";
    Shop shop({.redis = redis.url(), .config = config}, shared_database(Flavor::mariadb, binlog));
    const Proxy other(shop.database, {.redis = redis.url(), .config = config});
    Client admin = other.connect({.user = "admin", .schema = "shop"});
    const std::string products = "SELECT name FROM products WHERE id = 1",
                      secrets = "SELECT pin FROM secrets";
    const std::pair<const char*, std::string> purges[] = {
        {"TABLE products", products}, {"table `shop`.listed;", secrets}, {"", products}};
    for (const auto& purge : purges) {
      BOOST_TEST(shop.becomes_hit(purge.second));
      BOOST_TEST(has(admin.value(std::string("ROWSTASH PURGE ") + purge.first), "purged"));
      BOOST_TEST(eventually([&] { return shop.misses(purge.second); }), purge.first);
    }
    BOOST_TEST(admin.error_of("ROWSTASH PURGE TABLE prodcts") == 1146U);

    BOOST_TEST(shop.becomes_hit(products));
    redis.kill();
    BOOST_TEST(has(refusal_of(shop.admin, "ROWSTASH PURGE"), "other proxies could not be told"));
    BOOST_TEST(shop.misses(products));
  }
}
