#include <thread>

#include "shop.hpp"
#include "support/redis_server.hpp"

namespace rowstash::test {
namespace {

std::string look_at(const Proxy& proxy, const std::string& look) {
  const TempFolder profile;
  return output_of({"node", source_path("tests/integration/admin/dashboard.js"), look,
                    "http://" + loopback(proxy.http_port()) + "/", profile.path(),
                    environment("ROWSTASH_PICTURE")});
}

}  // namespace

BOOST_AUTO_TEST_CASE(the_dashboard_can_be_read_and_used_at_both_widths) {
  RedisServer redis;
  Shop shop(
      {.redis = redis.url(), .config = with_admin + "[[pool]]\nuser = 'app'\npassword = 'secret'\nsize = 3"});
  redis.kill();
  std::string wide = "SELECT id AS long_name FROM products WHERE id = 1";
  while (wide.size() < 1900) wide += " OR name IS NULL";
  int unused = 0;
  const std::jthread traffic([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      shop.direct.query("UPDATE secrets SET pin = pin + 1");
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
      for (const char* sql : {"SELECT SUM(pin) FROM secrets", "SELECT SIGN(pin) FROM secrets",
                              "/* rowstash: max_stale=1m */ SELECT pin FROM secrets"})
        shop.app.query(sql);
      if (++unused % 20 == 1) shop.app.query(wide + " OR id = " + std::to_string(unused));
    }
  });

  const std::string seen = look_at(shop.proxy, "usual");
  for (const std::string width : {"1280 ", "375 "})
    for (const char* line :
         {"scroll=30", "selection=true", "leads=true",
          "share=of the server's work was saved in the last minute",
          "periods=In the last minute|Now|In the last minute", "redis=down, in another colour",
          "alert=Redis is down.", "reasonShows=true", "reasons=true", "absent=true", "needless=true",
          "old=true", "pools=true", "advice=true"})
      BOOST_TEST(has(seen, width + line + '\n'));
}

BOOST_AUTO_TEST_CASE(the_dashboard_shows_an_incident) {
  Database database;
  Shop shop(
      {.config =
           with_admin +
           "[cache]\nverify = 1\n[[pool]]\nuser = 'app'\npassword = 'secret'\nsize = 1\nmax_wait = '300ms'"},
      database);
  shop.admin.query("SELECT name AS long_ago FROM products");
  // It must be out of the shortest period that the page is then given.
  std::this_thread::sleep_for(std::chrono::seconds(11));
  BOOST_TEST_REQUIRE(eventually([&] {
    shop.admin.query("SELECT pin FROM secrets");
    shop.direct.query("SET sql_log_bin = 0; UPDATE secrets SET pin = pin + 1");
    return shop.proxy.metric("rowstash_mismatches_total") > 0;
  }));
  Client second = shop.proxy.connect({.schema = "shop"});
  shop.app.query("BEGIN");
  shop.app.query("DELETE FROM products");
  BOOST_TEST(second.error_of("DELETE FROM secrets") != 0U);
  database.kill();

  const std::string seen = look_at(shop.proxy, "incident");
  for (const char* line : {"marked=true,true,true", "alert=true,true,true", "alertStays=true",
                           "longestPeriod=86400", "inDay=true", "inSeconds=false", "adviceItems=2"})
    BOOST_TEST(has(seen, std::string("375 ") + line + '\n'));
}

}  // namespace rowstash::test
