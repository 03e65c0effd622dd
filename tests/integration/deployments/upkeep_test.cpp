// DDL, upkeep and account changes evict what they name and what depends on it, and nothing else.
#include <array>
#include <thread>

#include "shop.hpp"

namespace rowstash::test {
namespace {

enum class LogKind : std::uint8_t { binary, stream, in_process };

struct Upkept {
  Upkept(Flavor flavor, LogKind kind)
      : database(shared_database(flavor, kind == LogKind::binary)),
        admin(make_shop(database)),
        redis(kind == LogKind::stream ? std::make_unique<RedisServer>() : nullptr),
        proxy(database, hour_long(redis.get())) {}

  Database& database;
  Client admin;
  std::unique_ptr<RedisServer> redis;
  Proxy proxy;
  Client app = proxy.connect(shopper);
  Client keeper = proxy.connect({.user = "admin", .schema = "shop"});
};

void on_each_log(const std::function<void(Upkept&, LogKind)>& check) {
  std::vector<std::pair<Flavor, LogKind>> sites{{Flavor::mariadb, LogKind::stream},
                                                {Flavor::mariadb, LogKind::in_process}};
  for (const Flavor flavor : flavors()) sites.emplace_back(flavor, LogKind::binary);
  for (const auto& [flavor, kind] : sites) {
    BOOST_TEST_CONTEXT(flavor << " with log " << static_cast<int>(kind)) {
      Upkept site(flavor, kind);
      check(site, kind);
    }
  }
}

std::string rows_or_error(Client& client, const std::string& sql) {
  try {
    return client.text(sql);
  } catch (const SqlError& error) {
    return "error " + std::to_string(error.code);
  }
}

const char* const harmless_upkeep[] = {
    "CREATE TABLE w (id INT PRIMARY KEY, a INT)",
    "INSERT INTO w VALUES (1, 1), (2, 2)",
    "ALTER TABLE w ADD b INT, ADD KEY (a)",
    "DELETE FROM w WHERE id = 2",
    "CREATE INDEX b ON w (b)",
    "ANALYZE TABLE w, ticks",
    "OPTIMIZE LOCAL TABLE w",
    "FLUSH TABLES w",
    "CREATE TABLE copied AS SELECT * FROM t",
    "RENAME TABLE w TO old, copied TO w",
    "TRUNCATE w",
    "CREATE TABLE child (id INT, FOREIGN KEY (id) REFERENCES t (id) ON DELETE CASCADE)",
    "CREATE OR REPLACE VIEW prices AS SELECT v FROM t",
    "CREATE TRIGGER g AFTER INSERT ON w FOR EACH ROW BEGIN SET @a = 1; UPDATE t SET v = 0; END",
    "DROP TRIGGER g",
    "CREATE PROCEDURE p() BEGIN IF @a THEN DELETE FROM t; END IF; END",
    "DROP PROCEDURE p",
    "CREATE EVENT e ON SCHEDULE AT NOW() + INTERVAL 1 DAY DO DELETE FROM t",
    "DROP EVENT e",
    "DROP VIEW prices",
    "DROP TABLE child, w, old",
    "CREATE DATABASE annex",
    "CREATE TABLE annex.t (v INT)",
    "DROP DATABASE annex",
    "CREATE USER 'newcomer'@'%' IDENTIFIED BY 'app'",
    "GRANT SELECT ON shop.t TO newcomer",
    "RENAME USER newcomer TO leaver",
    "DROP USER leaver",
    "SET GLOBAL max_connections = 1000",
    "CREATE TEMPORARY TABLE scratch (v INT)",
    "INSERT INTO scratch VALUES (1)",
    "DROP TEMPORARY TABLE scratch",
    "CREATE TABLE mysql.heartbeat (id INT PRIMARY KEY, beat INT)",
    "INSERT INTO mysql.heartbeat VALUES (1, 0) ON DUPLICATE KEY UPDATE beat = beat + 1",
    "DROP TABLE mysql.heartbeat",
};

}  // namespace

BOOST_AUTO_TEST_SUITE(upkeep)

BOOST_AUTO_TEST_CASE(an_untouched_table_keeps_hitting) {
  on_each_log([](Upkept& site, LogKind kind) {
    const auto survives = [&](Client& sender, const std::string& sql) {
      for (const char* read : {first_price, second_price})
        BOOST_TEST_REQUIRE(cached(site.proxy, site.app, read) == "0");
      sender.query(sql);
      if (&sender == &site.admin) await_log(site.app);
      BOOST_TEST(prices_stayed(site.proxy, site.app), sql);
    };
    for (const char* sql : harmless_upkeep) survives(site.keeper, sql);
    for (int purges = 0; purges < 3; ++purges) survives(site.keeper, "ROWSTASH PURGE TABLE ticks");
    if (kind != LogKind::binary) return;
    site.admin.query("SET binlog_format = STATEMENT");
    for (const char* sql : harmless_upkeep) survives(site.admin, sql);
  });
}

BOOST_AUTO_TEST_CASE(what_depends_on_a_definition_follows_it) {
  const std::pair<const char*, const char*> changes[] = {
      {"SELECT * FROM u", "ALTER TABLE u ADD b INT DEFAULT 5"},
      {"SELECT * FROM outer_view", "CREATE OR REPLACE VIEW inner_view AS SELECT v + 1 AS n FROM t"},
      {"SELECT * FROM outer_view", "ALTER VIEW inner_view AS SELECT a AS n FROM u"},
      {"SELECT * FROM outer_view", "UPDATE u SET a = 8"},
      {"SELECT * FROM u", "RENAME TABLE u TO spare, twin TO u, spare TO twin"},
      {"SELECT * FROM u",
       "CREATE TRIGGER g AFTER UPDATE ON twin FOR EACH ROW UPDATE u SET a = a + 1; UPDATE twin SET a = 9"},
      {"SELECT * FROM u", "RENAME TABLE twin TO moved"},
      {"SELECT * FROM u", "UPDATE moved SET a = 10"},
      {"SELECT * FROM child",
       "ALTER TABLE child ADD FOREIGN KEY (id) REFERENCES parent (id) ON DELETE CASCADE"},
      {"SELECT * FROM child", "DELETE FROM parent WHERE id = 1"},
      {"SELECT * FROM child", "RENAME TABLE parent TO elder; DELETE FROM elder WHERE id = 2"},
      {"SELECT * FROM child", "DELETE FROM elder WHERE id = 3"},
      {"SELECT * FROM outer_view", "DROP VIEW inner_view"},
      {"SELECT * FROM annex.t", "DROP DATABASE annex; CREATE DATABASE annex; CREATE TABLE annex.t (b INT)"},
      {"SELECT * FROM u", "DROP TABLE u"},
  };
  on_each_log([&](Upkept& site, LogKind kind) {
    site.keeper.query(
        "CREATE TABLE u AS SELECT 1 a; CREATE TABLE twin AS SELECT 2 a; CREATE VIEW inner_view AS SELECT v n "
        "FROM t;"
        "CREATE VIEW outer_view AS SELECT n FROM inner_view; CREATE TABLE parent (id INT PRIMARY KEY);"
        "INSERT INTO parent VALUES (1), (2), (3); CREATE TABLE child AS SELECT * FROM parent;"
        "CREATE DATABASE annex; CREATE TABLE annex.t AS SELECT 1 a");
    for (const auto& [read, change] : changes) {
      BOOST_TEST(cached(site.proxy, site.app, read) == site.admin.text(read), change);
      (kind == LogKind::binary ? site.admin : site.keeper).query(change);
      await_log(site.app);
      BOOST_TEST(rows_or_error(site.app, read) == rows_or_error(site.admin, read), change);
    }
    site.admin.query("DROP DATABASE annex");
  });
}

BOOST_AUTO_TEST_CASE(a_revoke_reaches_holders_of_a_role_and_readers_of_a_definers_view) {
  on_each_log([](Upkept& site, LogKind) {
    site.keeper.query(
        "CREATE ROLE base; CREATE ROLE middle; CREATE ROLE top; GRANT SELECT ON t TO base; GRANT base TO "
        "middle;"
        "GRANT middle TO top; CREATE USER holder IDENTIFIED BY 'secret'; GRANT top TO holder;"
        "CREATE USER author; GRANT SELECT ON t TO author;"
        "CREATE DEFINER = author@'%' VIEW lent AS SELECT v FROM t");
    Client holder = site.proxy.connect({.user = "holder"});
    holder.query("SET ROLE top");
    BOOST_TEST(cached(site.proxy, holder, "SELECT v FROM shop.t") == "0;0");
    BOOST_TEST(cached(site.proxy, site.app, "SELECT v FROM lent") == "0;0");
    for (const char* read : {first_price, second_price}) cached(site.proxy, site.app, read);

    site.keeper.query("REVOKE SELECT ON t FROM author");
    BOOST_TEST(site.app.error_of("SELECT v FROM lent") == site.admin.error_of("SELECT v FROM lent"));
    BOOST_TEST(site.app.error_of("SELECT v FROM lent") != 0U);
    BOOST_TEST(prices_stayed(site.proxy, site.app));
    BOOST_TEST(cached(site.proxy, holder, "SELECT v FROM shop.t") == "0;0");
    site.keeper.query("REVOKE SELECT ON t FROM base");
    BOOST_TEST(holder.error_of("SELECT v FROM shop.t") == 1142U);
    site.admin.query("DROP USER holder, author; DROP ROLE base, middle, top");
  });
}

BOOST_AUTO_TEST_CASE(pools_keep_hitting_and_sharing_after_any_change_of_privileges) {
  const Database& database = shared_database();
  Client admin = make_shop(database);
  const Proxy proxy(database, hour_long(nullptr, "max_lag = '300ms'"));
  Client keeper = proxy.connect({.user = "admin", .schema = "shop"});
  std::array pool{proxy.connect(shopper), proxy.connect(shopper)};
  std::this_thread::sleep_for(std::chrono::milliseconds(400));
  int number = 0;
  for (const char* event :
       {"CREATE USER unrelated", "GRANT SELECT ON elsewhere.* TO app", "ROWSTASH PURGE"}) {
    keeper.query(event);
    const auto shares = [&] {
      const std::string read = "SELECT v, " + std::to_string(++number) + " FROM t";
      for (Client& client : pool) {
        client.reset();
        client.use("shop");
      }
      return cached(proxy, pool[0], read) != "no hit" && hits_now(proxy, pool[1], read);
    };
    BOOST_TEST(eventually(shares, std::chrono::seconds(10)), event);
    // Its readings must be well before the next change, or it cannot be told which side they were on.
    std::this_thread::sleep_for(std::chrono::milliseconds(400));
  }
  admin.query("DROP USER unrelated; REVOKE SELECT ON elsewhere.* FROM app");
}

BOOST_AUTO_TEST_CASE(a_purged_table_is_stale_in_every_proxy_and_after_a_restart) {
  const Database& database = shared_database();
  Client admin = make_shop(database);
  const RedisServer redis;
  const Proxy one(database, hour_long(&redis));
  Proxy other(database, hour_long(&redis));
  Client keeper = one.connect({.user = "admin", .schema = "shop"});
  Client app = other.connect(shopper);
  admin.query("SET sql_log_bin = 0");
  const char* const ticks = "SELECT n FROM ticks";
  const char* const read_once = "SELECT n + 1 FROM ticks";
  for (const char* read : {first_price, second_price, read_once}) cached(other, app, read);
  // More often than there is room for between two transactions.
  for (int n = 1; n <= 60; ++n) {
    admin.query("UPDATE ticks SET n = " + std::to_string(n));
    keeper.query("ROWSTASH PURGE TABLE ticks");
    BOOST_TEST(keeper.text(ticks) == std::to_string(n));
    BOOST_TEST(cached(one, keeper, ticks) == std::to_string(n));
    if (n != 1) continue;
    BOOST_TEST(eventually([&] { return app.text(read_once) == "2"; }));
    cached(other, app, read_once);
    admin.query("UPDATE ticks SET n = -1");
    keeper.query("ROWSTASH PURGE TABLE ticks");
    other.kill();
    other.start();
    app = other.connect(shopper);
    BOOST_TEST(app.text(read_once) == "0");
  }
  BOOST_TEST(eventually([&] { return app.text(read_once) == "61"; }));
}

BOOST_AUTO_TEST_CASE(a_schema_that_is_altered_is_chosen_anew) {
  for (const Flavor flavor : flavors()) {
    const Database& database = shared_database(flavor);
    Client admin = make_shop(database);
    const Proxy proxy(database, hour_long());
    Client app = proxy.connect(shopper);
    for (const auto& [client, collation] :
         {std::pair{&app, "utf8mb4_bin"}, {&admin, "latin1_bin"}, {&app, "ascii_bin"}}) {
      cached(proxy, app);
      client->query(std::string("ALTER DATABASE shop COLLATE ") + collation);
      await_log(app);
      BOOST_TEST(cached(proxy, app) == "0");
      // The later ones can be given the reply that the first got.
      for (int turn = 0; turn < 3; ++turn) {
        Client visitor = proxy.connect({});
        visitor.query("SELECT 1");
        visitor.query("USE shop");
        BOOST_TEST(visitor.value("SELECT @@collation_database") == collation, flavor << ": " << collation);
      }
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::test
