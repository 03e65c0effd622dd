#include <boost/test/unit_test.hpp>

#include "drivers.hpp"
#include "support/eventually.hpp"
#include "support/needs.hpp"
#include "support/proxy.hpp"
#include "support/read_log.hpp"
#include "support/redis_server.hpp"

using namespace rowstash::test;

namespace {

constexpr const char* shop_tables = R"(
  CREATE TABLE visitors (id INT PRIMARY KEY);
  INSERT INTO visitors VALUES (1);
  CREATE TABLE products (
    id INT PRIMARY KEY, shelf INT, name VARCHAR(40), price DECIMAL(8, 2), weight DOUBLE, sold BIGINT UNSIGNED,
    added DATETIME(3), code VARBINARY(8), note TEXT);
  INSERT INTO products VALUES
    (1, 1, 'kettle', 19.90, 0.1, 4000000000, '2024-02-29 12:30:00.125', x'41ff27', 'thé 🫖'),
    (2, 1, '', -0.05, NULL, 0, NULL, NULL, REPEAT('long ', 80)),
    (3, 2, 'spade', 7, 1e30, 1, '1999-12-31', '', NULL))";

/// A server with the schema "shop", and a proxy in front of it.
struct Shop {
  explicit Shop(Flavor flavor, ProxyOptions options = {})
      : database(stocked(flavor)), proxy(database, std::move(options)) {}

  static const Database& stocked(Flavor flavor) {
    const Database& database = shared_database(flavor);
    database.fresh_schema("shop").query(shop_tables);
    // Connector/J and mysql2 refuse an account's first login to MySQL, with or without a proxy.
    database.connect();
    return database;
  }

  /// Whether a read of the products has reached the server since the last call.
  bool missed() {
    bool found = false;
    for (const std::string& sql : reads.take()) found |= sql.find("FROM products") != std::string::npos;
    return found;
  }

  /// Reads through the proxy until it hits. Every answer on the way must be `expected`.
  bool hits(const Driver& driver, const std::string& sql, const std::string& parameter,
            const std::string& expected) {
    missed();
    return eventually([&] {
      BOOST_TEST_REQUIRE(driver.read(proxy.port(), sql, parameter) == expected);
      return !missed();
    });
  }

  const Database& database;
  Proxy proxy;
  ReadLog reads{database};
};

bool mentions(const std::string& text, const char* word) {
  return text.find(word) != std::string::npos;
}

}  // namespace

BOOST_AUTO_TEST_CASE(each_client_hits_with_the_servers_own_answer_and_sees_a_write) {
  const std::string sql = "SELECT * FROM products WHERE shelf = ? ORDER BY id";
  for (const Flavor flavor : flavors()) {
    Shop shop(flavor);
    Client writer = shop.proxy.connect({.schema = "shop"});
    for (const Driver& driver : drivers()) {
      BOOST_TEST_INFO_SCOPE(driver.name << " on " << flavor);
      writer.query("UPDATE products SET name = 'kettle' WHERE id = 1");
      const std::string direct = driver.read(shop.database.port(), sql, "1");
      BOOST_TEST((mentions(direct, "kettle") && mentions(direct, "19.90") && shop.missed()));
      BOOST_TEST(shop.hits(driver, sql, "1", direct));

      BOOST_TEST(mentions(driver.read(shop.proxy.port(), sql, "2"), "spade"));
      writer.query("UPDATE products SET name = 'teapot' WHERE id = 1");
      BOOST_TEST(mentions(driver.read(shop.proxy.port(), sql, "1"), "teapot"));
    }
  }
}

BOOST_AUTO_TEST_CASE(each_client_works_through_one_pool_and_beside_it) {
  const std::string sql = "SELECT * FROM products WHERE shelf = ? ORDER BY id";
  for (const Flavor flavor : flavors()) {
    Shop shop(flavor, {.config = "[[pool]]\nuser = 'app'\npassword = 'secret'\nsize = 2"});
    const Proxy beside(shop.database, {.config = "[[pool]]\nuser = 'other'\npassword = 'secret'"});
    for (const Driver& driver : drivers()) {
      BOOST_TEST_INFO_SCOPE(driver.name << " on " << flavor);
      const std::string direct = driver.read(shop.database.port(), sql, "1");
      BOOST_TEST(shop.hits(driver, sql, "1", direct));
      BOOST_TEST(driver.read(beside.port(), sql, "1") == direct);
    }
    BOOST_TEST(shop.proxy.metric("rowstash_pool_borrows_total") > 0);
  }
}

// The clients want this one result in different encodings, and each finds whatever the others left in Redis.
BOOST_AUTO_TEST_CASE(clients_with_different_capabilities_share_a_cache) {
  const std::string sql = "SELECT * FROM products ORDER BY id";
  const RedisServer redis;
  for (const Flavor flavor : flavors()) {
    Shop shop(flavor, {.redis = redis.url(), .config = "[cache]\nmemory = '0'\nttl = '1h'"});
    for (const Driver& driver : drivers()) {
      BOOST_TEST_INFO_SCOPE(driver.name << " on " << flavor);
      BOOST_TEST(shop.hits(driver, sql, "", driver.read(shop.database.port(), sql, "")));
    }
  }
}

// MySQL's client drops the EOF packets and sends query attributes, and MariaDB's does neither.
BOOST_AUTO_TEST_CASE(each_vendors_client_hits_on_what_the_other_cached, *needs_mysql()) {
  Shop shop(Flavor::mysql, {.config = "[cache]\nttl = '1h'\nmax_lag = '30s'"});
  const auto read = [](Flavor vendor, std::uint16_t port, const std::string& sql) {
    return output_of(shell(vendor, port) + CommandLine{"--default-character-set=latin1", "shop", "-e", sql});
  };
  for (const auto& [filler, reader, sql] :
       {std::tuple{Flavor::mariadb, Flavor::mysql, "SELECT id, name FROM products"},
        std::tuple{Flavor::mysql, Flavor::mariadb, "SELECT id, price FROM products"}}) {
    const std::string direct = read(reader, shop.database.port(), sql);
    const Driver first{
        "", [&, vendor = filler](auto port, auto& text, auto&) { return read(vendor, port, text); }};
    BOOST_TEST(shop.hits(first, sql, "", direct));
    BOOST_TEST(read(reader, shop.proxy.port(), sql) == direct);
    BOOST_TEST(!shop.missed());
  }
}

BOOST_AUTO_TEST_CASE(the_command_line_clients_make_a_first_login_to_mysql, *needs_mysql()) {
  const Shop shop(Flavor::mysql);
  for (const Flavor vendor : flavors()) {
    BOOST_TEST_INFO_SCOPE("the client of " << vendor);
    shop.database.admin().query("FLUSH PRIVILEGES");  // Empties the cache of caching_sha2_password.
    BOOST_TEST(output_of(shell(vendor, shop.proxy.port()) + CommandLine{"-Ne", "SELECT CURRENT_USER()"}) ==
               "app@%\n");
  }
}

BOOST_AUTO_TEST_CASE(a_dump_through_the_proxy_equals_a_direct_one_and_loads_through_it) {
  for (const Flavor flavor : flavors()) {
    BOOST_TEST_INFO_SCOPE(flavor);
    const Shop shop(flavor);
    Client admin = shop.database.admin("shop");
    admin.query("CREATE VIEW cheap AS SELECT name FROM products WHERE price < 10");
    admin.query(
        "CREATE TRIGGER counted AFTER INSERT ON products FOR EACH ROW INSERT INTO visitors VALUES (NEW.id)");
    admin.query("CREATE PROCEDURE shelves() SELECT DISTINCT shelf FROM products");
    const auto dump = [&](std::uint16_t port, const char* locking) {
      return output_of(dump_tool(flavor, port) +
                       CommandLine{locking, "--skip-dump-date", "--routines", "shop"});
    };
    const std::string direct = dump(shop.database.port(), "--lock-tables");
    BOOST_TEST((mentions(direct, "kettle") && mentions(direct, "counted") && mentions(direct, "shelves")));
    for (const char* locking : {"--lock-tables", "--single-transaction", "--skip-lock-tables"}) {
      BOOST_TEST(dump(shop.proxy.port(), locking) == direct);
    }

    Client app = shop.proxy.connect({.schema = "shop"});
    app.query("DELETE FROM products");
    BOOST_TEST(app.text("SELECT * FROM cheap") == "");
    const TempFolder folder;
    const std::string file = folder.write("shop.sql", direct);
    output_of(CommandLine{"sh", "-c", R"(exec "$@" < "$0")", file} + shell(flavor, shop.proxy.port()) +
              CommandLine{"shop"});
    BOOST_TEST(app.text("SELECT * FROM cheap") == ";spade");
  }
}
