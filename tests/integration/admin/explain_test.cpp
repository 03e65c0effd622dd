#include "shop.hpp"
#include "support/redis_server.hpp"

using namespace rowstash::test;

namespace {

Result explain(Client& client, const std::string& sql) {
  return client.query("ROWSTASH EXPLAIN " + sql);
}

}  // namespace

BOOST_AUTO_TEST_CASE(explain_follows_a_result_through_its_life) {
  const RedisServer redis;
  Shop shop({.redis = redis.url(),
             .config = "[[rule]]\ntables = ['shop.products']\nttl = '10min'\nlayout = 'hash'"});
  const std::string read = "SELECT name FROM products WHERE id = 1";
  Result report;
  BOOST_TEST(!shop.reads.reached([&] { report = shop.app.query("/* why? */ rowstash\nexplain  " + read); }));
  BOOST_TEST(report.text().starts_with("cached,yes;rule,1;ttl,10m;layout,hash;transactions,exact;"), report);
  BOOST_TEST(has(item_of(report, "tag"), "products"));
  BOOST_TEST(item_of(report, "now") == "not in the cache");

  BOOST_TEST(shop.becomes_hit(read));
  BOOST_TEST(eventually([&] { return redis.command({"SCARD", item_of(report, "redis key")}).integer == 1; }));
  BOOST_TEST(has(item_of(explain(shop.app, read), "now"), "in memory"));
  shop.app.query("UPDATE products SET name = 'mate'");
  BOOST_TEST(has(item_of(explain(shop.app, read), "now"), "stale"));

  const Result prepared = explain(shop.app, "SELECT name FROM products WHERE id = ?");
  BOOST_TEST(item_of(prepared, "cached") == "yes");
  BOOST_TEST(item_of(prepared, "redis key") == "");
}

BOOST_AUTO_TEST_CASE(explain_agrees_with_what_the_connection_then_gets) {
  struct Case {
    const char *before, *sql, *reason;
  };
  const char* const plain = "SELECT name FROM products";
  const Case cases[] = {
      {"DO 1", plain, ""},
      {"DO 1", "SELECT NOW() FROM products", "NOW"},
      {"DO 1", "SELECT /* rowstash: skip */ name FROM products", "hint"},
      {"DO 1", "/* rowstash: ttl=soon */ SELECT name FROM products", "cannot be read"},
      {"DO 1", "SELECT * FROM listed", "no_ttl: rule 1"},
      {"SET autocommit = 0", plain, ""},
      {"BEGIN; DELETE FROM secrets", plain, "transaction:"},
      {"LOCK TABLES products READ", plain, "holds_lock"},
      {"SET SESSION TRANSACTION ISOLATION LEVEL SERIALIZABLE", plain, "isolation"},
      {"CREATE TEMPORARY TABLE products (name TEXT)", plain, "temporary_table"},
  };
  for (const Flavor flavor : flavors()) {
    Shop shop({.config = "[cache]\nmax_lag = '30s'\n[[rule]]\ntables = 'secrets'\nttl = '0'"},
              shared_database(flavor));
    for (const Case& one : cases) {
      BOOST_TEST_INFO_SCOPE(flavor << ": " << one.before << "; " << one.sql);
      BOOST_TEST(shop.becomes_hit(plain));
      shop.app.query(one.before);
      const Result report = explain(shop.app, one.sql);
      BOOST_TEST(has(item_of(report, "reason"), one.reason));
      BOOST_TEST(item_of(report, "cached") == (shop.misses(one.sql) ? "no" : "yes"));
      shop.app.reset();
    }
  }
}

BOOST_AUTO_TEST_CASE(explain_runs_nothing_and_tells_no_more_than_the_server_would) {
  for (const Flavor flavor : flavors()) {
    BOOST_TEST_INFO_SCOPE(flavor);
    Shop shop({}, shared_database(flavor));
    shop.admin.query(
        "CREATE FUNCTION wipe() RETURNS INT DETERMINISTIC BEGIN DELETE FROM secrets; RETURN 1; END");
    for (const char* sql : {"DELETE FROM secrets", "DROP TABLE secrets",
                            "SELECT * FROM products WHERE id = wipe()", "SELECT * FROM (SELECT wipe()) d"})
      BOOST_TEST(item_of(explain(shop.app, sql), "cached") == "no", sql);
    BOOST_TEST(shop.app.error_of("ROWSTASH EXPLAIN SELECT 1; DELETE FROM secrets") == 1064U);
    BOOST_TEST(shop.direct.text("SELECT * FROM secrets") == "1,1234");
    BOOST_TEST(shop.app.error_of("ROWSTASH EXPLAIN SELECT FROM") == 1064U);
    BOOST_TEST(shop.direct.text("SHOW GLOBAL STATUS LIKE 'Prepared_stmt_count'") == "Prepared_stmt_count,0");

    shop.admin.query("CREATE VIEW lucky AS SELECT RAND() r FROM secrets");
    shop.admin.query(
        "CREATE USER clerk IDENTIFIED BY 'secret'; GRANT SELECT ON listed TO clerk; GRANT SELECT ON lucky TO "
        "clerk");
    Client clerk = shop.proxy.connect({.user = "clerk", .schema = "shop"});
    for (const std::string table : {"secrets", "absent"})
      BOOST_TEST(refusal_of(clerk, "ROWSTASH EXPLAIN SELECT * FROM " + table) ==
                 refusal_of(clerk, "SELECT * FROM " + table));

    const std::string by_key = "SELECT * FROM listed WHERE id = 1";
    BOOST_TEST(eventually([&] { return item_of(explain(clerk, by_key), "cached") == "yes"; }));
    BOOST_TEST(has(explain(shop.app, by_key).text(), "secrets"));
    BOOST_TEST(has(explain(shop.app, "SELECT * FROM lucky").text(), "rand()"));
    const std::string told = explain(clerk, by_key).text() + explain(clerk, "SELECT * FROM lucky").text() +
                             clerk.text("SHOW WARNINGS");
    BOOST_TEST((!has(told, "secrets") && !has(told, "rand()")), told);
    shop.admin.query("DROP USER clerk");
  }
}
