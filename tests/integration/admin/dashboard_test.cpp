#include <thread>

#include "shop.hpp"
#include "support/redis_server.hpp"

namespace rowstash::test {

BOOST_AUTO_TEST_CASE(the_dashboard_can_be_read_and_used_at_both_widths) {
  RedisServer redis;
  Shop shop(
      {.redis = redis.url(), .config = with_admin + "[[pool]]\nuser = 'app'\npassword = 'secret'\nsize = 3"});
  redis.kill();
  std::string wide = "SELECT id AS long_name";
  while (wide.size() < 1900) wide += ", name";
  shop.app.query(wide + " FROM products");
  const std::jthread traffic([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      shop.direct.query("UPDATE secrets SET pin = pin + 1");
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
      for (const char* sql : {"SELECT SUM(pin) FROM secrets", "SELECT SIGN(pin) FROM secrets",
                              "/* rowstash: max_stale=1m */ SELECT pin FROM secrets"})
        shop.app.query(sql);
    }
  });

  const TempFolder profile;
  const std::string seen = output_of({"node", source_path("tests/integration/admin/dashboard.js"),
                                      "http://" + loopback(shop.proxy.http_port()) + "/", profile.path(),
                                      environment("ROWSTASH_PICTURE")});
  for (const std::string width : {"1280 ", "375 "})
    for (const char* line :
         {"scroll=30", "selection=true", "leads=true",
          "share=of the server's work was saved in the last minute",
          "periods=In the last minute|Now|Since the start", "redis=down, in another colour",
          "alert=Redis is down.", "reasonShows=true", "reasons=true", "absent=true", "needless=true",
          "old=true", "pools=true", "advice=true"})
      BOOST_TEST(has(seen, width + line + '\n'));
}

}  // namespace rowstash::test
