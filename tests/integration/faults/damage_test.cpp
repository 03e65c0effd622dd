// Real rows of every type through each layout, before and after their keys are harmed.
#include <boost/test/unit_test.hpp>

#include "support/eventually.hpp"
#include "support/proxy.hpp"
#include "support/read_log.hpp"
#include "support/redis_server.hpp"

namespace rowstash::test {
namespace {

constexpr const char* table_of_all_types = R"sql(
  SET sql_mode = '';
  CREATE TABLE kinds (id INT PRIMARY KEY, a TINYINT, b BIGINT UNSIGNED, c MEDIUMINT, d YEAR, e FLOAT, f DOUBLE,
    g DECIMAL(9,2), h DATE, i DATETIME(6), j TIMESTAMP NULL, k TIME(6), l BIT(9), m BLOB, n JSON, o ENUM('x'));
  INSERT INTO kinds VALUES
    (1, -128, 18446744073709551615, -8388608, 2155, 0.1, -1e-300, -1.5, '2024-02-29', '9999-12-31 23:59:59.000001',
     '2024-02-29 00:00:00', '-838:59:59', 257, x'00FBFF', '{"a": 1}', 'x'),
    (2, 0, 0, 0, 0, 0, 0, 0, '0000-00-00', '0000-00-00', '0000-00-00', '00:00:00', 0, '', 'null', ''),
    (3, 1, 1, 1, 1901, 3e38, 1e308, 1, '2024-00-00', '0000-00-00 00:00:01', NULL, '-00:00:00.5', 1, '', '1', 'x'),
    (4, 1, 1, 1, 1901, 1, 1, 1, '0000-00-01', '2024-02-29 00:00:00.5', NULL, '48:00:00', 1, '', '1', 'x');
  INSERT INTO kinds (id) VALUES (5))sql";

}  // namespace

BOOST_AUTO_TEST_CASE(a_harmed_key_costs_a_miss_and_is_filled_again) {
  const RedisServer redis;
  for (const Flavor flavor : flavors()) {
    const Database& server = shared_database(flavor);
    server.fresh_schema("damage").query(table_of_all_types);
    Client direct = server.connect({.schema = "damage"});
    for (const std::string layout : {"string", "hash", "packed"}) {
      const Proxy proxy(server, {.redis = redis.url(),
                                 .config = "[cache]\nmemory = '0'\nttl = '1h'\nlayout = '" + layout + "'"});
      Client client = proxy.connect({.schema = "damage"});
      ReadLog log(server);
      for (const bool prepared : {false, true}) {
        BOOST_TEST_INFO_SCOPE(flavor << ", " << layout << (prepared ? ", prepared" : ""));
        const std::string sql = "SELECT *, a, NULL FROM kinds ORDER BY id";
        const Result expected = prepared ? direct.execute(sql) : direct.query(sql);
        const auto read = [&] {
          BOOST_TEST((prepared ? client.execute(sql) : client.query(sql)) == expected);
        };
        const auto hits_from_redis = [&] {
          const double before = proxy.metric("rowstash_hits_total", "redis");
          read();
          return proxy.metric("rowstash_hits_total", "redis") > before;
        };
        const std::string pattern = layout == "packed" ? "*:resultset.packed:*" : "*:row." + layout + ":*:2";
        for (const std::string& key : redis.keys(pattern)) redis.command({"DEL", key});
        for (CommandLine harm :
             {CommandLine{"DEL"}, CommandLine{"PEXPIREAT", "1"}, CommandLine{"SET", "other"}}) {
          BOOST_TEST_REQUIRE(eventually(hits_from_redis));
          harm.insert(harm.begin() + 1, redis.keys(pattern).at(0));
          redis.command(harm);
          BOOST_TEST(log.reached(read), harm[0]);
        }
        BOOST_TEST(eventually(hits_from_redis));
      }
    }
  }
}

}  // namespace rowstash::test
