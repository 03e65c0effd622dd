// What an operator is told: the reasons for misses, and advice that works when followed.
#include <utility>

#include "stock.hpp"
#include "support/redis_server.hpp"

namespace rowstash::test {
namespace {

using Traffic = std::function<void(const Proxy&)>;

/// Runs the traffic, and gives the setting that is then advised under this name, if any.
struct Run {
  Run(const Database& database, const std::string& config, const Traffic& traffic,
      const std::string& change) {
    Client admin = open_stock(database);
    // Held rows would answer most of these reads, whatever the other settings are.
    const std::string heading = config.starts_with("[cache]") ? "" : "\n[cache]";
    const Proxy proxy(database, {.config = with_admin + config + heading + "\nrow_memory = '0'"});
    const auto asked = [&] {
      return proxy.metric("rowstash_misses_total") + proxy.metric("rowstash_other_commands_total") +
             std::stod(admin.query("SHOW GLOBAL STATUS LIKE 'Connections'").rows.at(0).at(1));
    };
    const double before = asked();
    traffic(proxy);
    trips = asked() - before;
    const Result advice = ask_admin(proxy, "ADVISE");
    for (const Row& row : advice.rows)
      if (row[0] == change && !cell(advice, row, "gives_up").empty()) setting = cell(advice, row, "setting");
  }

  double trips = 0;
  std::string setting;
};

void follow(const std::string& change, const std::string& config, const Traffic& traffic) {
  const Run before(shared_database(), config, traffic, change);
  BOOST_TEST_REQUIRE(!before.setting.empty(), "no advice on " << change);
  std::string setting = before.setting;
  if (const auto at = setting.find("PASSWORD"); at != std::string::npos)
    setting.replace(at, 8, account_password);
  if (!setting.starts_with('[')) setting.insert(0, "[cache]\n");
  const Run after(shared_database(), setting, traffic, change);
  BOOST_TEST(after.trips < 0.7 * before.trips, change << ": from " << before.trips << " to " << after.trips);
  BOOST_TEST(after.setting.empty(), after.setting);
}

/// Reads that take longer than a write, and that the writes leave alone.
void harmless_writes(const Proxy& proxy) {
  Client app = shopper(proxy);
  for (int round = 0; round < 12; ++round) {
    app.query("UPDATE stock SET n = n + 1 WHERE id > 190");
    rest(30);
    for (int i = 1; i <= 8; ++i)
      app.query("SELECT SUM(n) FROM stock WHERE id + 0 < " + std::to_string(i) + " AND id < 99");
  }
}

}  // namespace

BOOST_AUTO_TEST_SUITE(advice)

BOOST_AUTO_TEST_CASE(a_longer_ttl) {
  follow("ttl", "[cache]\nttl = '50ms'", [](const Proxy& proxy) {
    Client app = shopper(proxy);
    for (int round = 0; round < 6; ++round, rest(60))
      for (int id = 1; id <= 10; ++id) app.query("SELECT n FROM stock WHERE id = " + std::to_string(id));
  });
}

BOOST_AUTO_TEST_CASE(more_memory) {
  follow("memory", "[cache]\nmemory = '64KB'", [](const Proxy& proxy) {
    Client app = shopper(proxy);
    for (int i = 0; i < 800; ++i)
      app.query("SELECT pad FROM stock WHERE id = " + std::to_string(1 + i % 200));
  });
}

BOOST_AUTO_TEST_CASE(more_history) {
  follow("history", "[cache]\nhistory = '0'", harmless_writes);
}

BOOST_AUTO_TEST_CASE(a_binary_log_in_row_format) {
  const Database statements({.flags = {"--binlog-format=STATEMENT"}});
  const Run after(shared_database(), "", harmless_writes, "binary_log");
  BOOST_TEST(after.setting.empty());
  for (const Database* database : {&statements, &std::as_const(shared_database(Flavor::mariadb, false))}) {
    const Run before(*database, "", harmless_writes, "binary_log");
    BOOST_TEST(has(before.setting, "binlog_format = ROW"));
    BOOST_TEST((before.setting.find("log_bin") == std::string::npos) == (database == &statements));
    BOOST_TEST(after.trips < 0.7 * before.trips);
  }
}

BOOST_AUTO_TEST_CASE(relaxed_transactions) {
  follow("relaxed", "", [](const Proxy& proxy) {
    Client app = shopper(proxy);
    for (int i = 0; i < 40; ++i)
      for (const char* sql : {"BEGIN", "SELECT n FROM stock WHERE id = 1", "COMMIT"}) app.query(sql);
  });
}

BOOST_AUTO_TEST_CASE(max_stale_for_a_result_that_really_changes_and_for_the_clock) {
  follow("max_stale", "", [](const Proxy& proxy) {
    Client app = shopper(proxy), writer = shared_database().admin("shop");
    for (int i = 0; i < 30; ++i, rest(25)) {
      writer.query("UPDATE stock SET n = n + 1 WHERE id = 1");
      app.query("SELECT SUM(n) FROM stock");
    }
  });
  follow("max_stale", "[[rule]]\nusers = 'app'\nmatch = '\\bNOW'\nttl = '5m'", [](const Proxy& proxy) {
    Client app = shopper(proxy);
    for (int i = 0; i < 30; ++i) app.query("SELECT COUNT(*) FROM stock WHERE n < YEAR(NOW())");
  });
}

BOOST_AUTO_TEST_CASE(a_pool) {
  follow("pool", "", [](const Proxy& proxy) {
    for (int i = 0; i < 100; ++i) shopper(proxy).query("SELECT n FROM stock WHERE id = 1");
  });
}

BOOST_AUTO_TEST_CASE(each_shape_has_its_own_counts_and_every_reason) {
  const RedisServer redis;
  open_stock(shared_database());
  const Proxy proxy(
      shared_database(),
      {.redis = redis.url(), .config = with_admin + "redis_timeout = '2s'\n[cache]\nrow_memory = '0'"});
  std::array apps{shopper(proxy), shopper(proxy)};
  for (int i = 0; i < 10; ++i, rest(25)) {
    apps.at(i % 2).query("UPDATE stock SET n = n + 1 WHERE id = 1");
    apps.at(i % 2).query("SELECT MAX(n) FROM stock WHERE id = 1");
  }
  auto evicted = shape_with(proxy, "MAX(n)"), write = shape_with(proxy, "UPDATE");
  BOOST_TEST(evicted["reasons"] == "changed 90%, absent 10%");
  BOOST_TEST(has(evicted["advice"], "its own connection writes"));
  BOOST_TEST(write["misses"] + ' ' + write["other_runs"] == "0 10");

  std::string start = "SELECT id";
  while (start.size() < 2100) start += ", id";
  for (const char* end : {" FROM stock", " FROM products"}) apps[0].query(start + end);
  const Result top = ask_admin(proxy, "TOP SPENT 100");
  BOOST_TEST(std::ranges::count_if(
                 top.rows, [](const Row& row) { return row[5].starts_with("SELECT id, id, ... 52"); }) == 2);

  redis.freeze();
  apps[0].query("SELECT MIN(n) FROM stock");
  BOOST_TEST(std::stod(shape_with(proxy, "MIN(n)").at("spent_seconds")) < 1.5);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::test
