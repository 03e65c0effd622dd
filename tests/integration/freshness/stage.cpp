#include "stage.hpp"

#include <boost/test/unit_test.hpp>

namespace rowstash::test {

Client make_two_rows(const Database& database) {
  auto admin = database.fresh_schema("fresh");
  admin.query("CREATE TABLE t (id INT PRIMARY KEY, v INT); INSERT INTO t VALUES (1, 0), (2, 0)");
  return admin;
}

ProxyOptions lasting_cache(const RedisServer* redis, const std::string& cache) {
  // A busy machine must not pass for a fault of Redis.
  return {.redis = redis ? redis->url() : "",
          .config = "admins = ['admin']\nredis_timeout = '5s'\n[cache]\nttl = '1h'\n" + cache};
}

Client connect_app(const Proxy& proxy) {
  return proxy.connect({.schema = "fresh"});
}

bool is_hit(const Proxy& proxy, const std::string& sql, const std::string& expected) {
  const auto hits = proxy.metric("rowstash_hits_total");
  BOOST_TEST(connect_app(proxy).text(sql) == expected);
  return proxy.metric("rowstash_hits_total") > hits;
}

bool is_cached_as(const Proxy& proxy, const std::string& sql, const std::string& expected) {
  auto app = connect_app(proxy);
  return eventually([&] { return app.text(sql) == expected; }, std::chrono::seconds(20)) &&
         eventually([&] { return is_hit(proxy, sql, expected); });
}

void purge_logs(const Database& database) {
  Client admin = database.admin();
  admin.query("FLUSH BINARY LOGS");
  BOOST_TEST(eventually([&] {
    const auto files = admin.query("SHOW BINARY LOGS").rows;
    admin.query("PURGE BINARY LOGS TO '" + files.back()[0] + "'");
    return files.size() == 1;
  }));
}

WithGtids::WithGtids(const Database& database) : admin_(database.admin()) {
  admin_.query(
      "SET GLOBAL enforce_gtid_consistency = ON; SET GLOBAL gtid_mode = OFF_PERMISSIVE;"
      "SET GLOBAL gtid_mode = ON_PERMISSIVE; SET GLOBAL gtid_mode = ON");
}

WithGtids::~WithGtids() {
  BOOST_TEST(admin_.error_of("SET GLOBAL gtid_mode = ON_PERMISSIVE; SET GLOBAL gtid_mode = OFF_PERMISSIVE;"
                             "SET GLOBAL gtid_mode = OFF; SET GLOBAL enforce_gtid_consistency = OFF") == 0U);
}

}  // namespace rowstash::test
