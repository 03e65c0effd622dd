// Proxies that share one Redis, and that the server sees come from different hosts.
#include <boost/test/unit_test.hpp>

#include "stage.hpp"
#include "support/forwarder.hpp"

namespace rowstash::test {
namespace {

/// Both proxies' clients log in as roamer@'127.0.0.%'. Only the first proxy's address also matches '%.2'.
struct TwoHosts {
  explicit TwoHosts(const Database& database)
      : admin(make_roamer(database)),
        from_two({database.port()}, 2),
        from_three({database.port()}, 3),
        granted(from_two.url(), lasting_cache(&redis)),
        other(from_three.url(), lasting_cache(&redis)) {}
  ~TwoHosts() { admin.error_of("DROP USER IF EXISTS roamer@'127.0.0.%', roamer@'%.2', ''@'%.2'"); }

  static Client make_roamer(const Database& database) {
    Client admin = make_two_rows(database);
    admin.query(
        "CREATE TABLE open AS SELECT 7 v; CREATE USER roamer@'127.0.0.%' IDENTIFIED BY 'secret';"
        "GRANT SELECT ON fresh.open TO roamer@'127.0.0.%'");
    return admin;
  }

  static Client roamer(const Proxy& proxy) { return proxy.connect({.user = "roamer", .tls = true}); }

  /// Runs a read that is new to both on the first proxy, and gives it once its result is in Redis.
  std::string fill(const std::string& table) {
    std::string sql;
    BOOST_TEST_REQUIRE(eventually([&] {
      sql = "SELECT v AS a" + std::to_string(++reads) + " FROM fresh." + table;
      const std::size_t before = redis.keys("rowstash:v1:meta:*").size();
      const double hits = granted.metric("rowstash_hits_total");
      Client client = roamer(granted);
      client.query(sql);
      client.query(sql);
      return granted.metric("rowstash_hits_total") > hits &&
             eventually([&] { return redis.keys("rowstash:v1:meta:*").size() > before; });
    }));
    return sql;
  }

  bool share_results() {
    return eventually([&] {
      const std::string sql = fill("open");
      const double hits = other.metric("rowstash_hits_total");
      return roamer(other).value(sql) == "7" && other.metric("rowstash_hits_total") > hits;
    });
  }

  /// Returns once both proxies have heard of it, which they have when they show a later write.
  void change(const std::string& sql) {
    const std::string mark = std::to_string(++reads);
    admin.query(sql + "; UPDATE t SET v = " + mark);
    for (const Proxy* proxy : {&granted, &other}) BOOST_TEST(is_cached_as(*proxy, value_of_one, mark));
  }

  Client admin;
  RedisServer redis;
  Forwarder from_two, from_three;
  Proxy granted, other;
  int reads = 0;
};

constexpr unsigned table_is_denied = 1142;

}  // namespace

BOOST_AUTO_TEST_SUITE(hosts)

BOOST_AUTO_TEST_CASE(a_grant_to_one_proxys_host_gives_no_rows_to_anothers_clients) {
  for (const Flavor flavor : flavors()) {
    for (const std::string grant :
         {"fresh.* TO roamer@'%.2'", "fresh.t TO roamer@'%.2'", "fresh.* TO ''@'%.2'"}) {
      BOOST_TEST_INFO_SCOPE(flavor << ": " << grant);
      TwoHosts site(shared_database(flavor));
      BOOST_TEST(site.share_results());

      site.admin.query("CREATE USER " + grant.substr(grant.rfind(' ')) + " IDENTIFIED BY 'secret'");
      site.change("GRANT SELECT ON " + grant);
      for (const Proxy* proxy : {&site.granted, &site.other})
        BOOST_TEST(TwoHosts::roamer(*proxy).value("SELECT CURRENT_USER()") == "roamer@127.0.0.%");
      const std::string sql = site.fill("t");
      BOOST_TEST(Client(site.from_three.port(), {.user = "roamer", .tls = true}).error_of(sql) ==
                 table_is_denied);
      BOOST_TEST(TwoHosts::roamer(site.other).error_of(sql) == table_is_denied);

      // MySQL goes on granting the schema to the first host.
      site.change("DROP USER IF EXISTS roamer@'%.2', ''@'%.2'");
      const unsigned direct = Client(site.from_two.port(), {.user = "roamer", .tls = true}).error_of(sql);
      BOOST_TEST(TwoHosts::roamer(site.granted).error_of(sql) == direct);
      BOOST_TEST(TwoHosts::roamer(site.other).error_of(direct == 0 ? site.fill("t") : sql) ==
                 table_is_denied);

      site.admin.query("FLUSH PRIVILEGES");
      for (Proxy* proxy : {&site.granted, &site.other}) {
        proxy->kill();
        proxy->start();
      }
      BOOST_TEST(site.share_results());
    }
  }
}

BOOST_AUTO_TEST_CASE(without_a_binary_log_the_catalogs_check_finds_such_a_grant) {
  TwoHosts site(shared_database(Flavor::mariadb, false));
  BOOST_TEST(site.share_results());
  site.admin.query("CREATE USER roamer@'%.2'; GRANT SELECT ON fresh.t TO roamer@'%.2'");
  BOOST_TEST(
      eventually([&] { return TwoHosts::roamer(site.other).error_of(site.fill("t")) == table_is_denied; }));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::test
