#include "shop.hpp"

namespace rowstash::test {

Client make_shop(const Database& database) {
  Client admin = database.fresh_schema("shop");
  admin.query(
      "CREATE TABLE t (id INT PRIMARY KEY, v INT); INSERT INTO t VALUES (1, 0), (2, 0);"
      "CREATE TABLE ticks (id INT PRIMARY KEY, n INT); INSERT INTO ticks VALUES (1, 0)");
  return admin;
}

ProxyOptions hour_long(const RedisServer* redis, const std::string& cache) {
  return {.redis = redis != nullptr ? redis->url() : "",
          .config = "admins = 'admin'\nredis_timeout = '5s'\n[cache]\nttl = '1h'\n" + cache};
}

bool hits_now(const Proxy& proxy, Client& client, const std::string& sql) {
  const double before = proxy.metric("rowstash_hits_total");
  client.query(sql);
  return proxy.metric("rowstash_hits_total") > before;
}

std::string cached(const Proxy& proxy, Client& client, const std::string& sql,
                   std::chrono::milliseconds limit) {
  std::string rows;
  const auto is_hit = [&] {
    const double before = proxy.metric("rowstash_hits_total");
    rows = client.text(sql);
    return proxy.metric("rowstash_hits_total") > before;
  };
  return eventually(is_hit, limit) ? rows : "no hit";
}

bool prices_stayed(const Proxy& proxy, Client& client) {
  const bool first = hits_now(proxy, client, first_price);
  return hits_now(proxy, client, second_price) || first;
}

void await_log(Client& client) {
  client.query("UPDATE shop.ticks SET n = n + 1");
}

}  // namespace rowstash::test
