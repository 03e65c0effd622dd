// What an operator looks at when something is wrong.
#include <csignal>
#include <future>
#include <regex>

#include "stock.hpp"
#include "support/redis_server.hpp"

namespace rowstash::test {
namespace {

const std::string pool_of_one = "[[pool]]\nuser = 'app'\npassword = 'secret'\nsize = 1\nmax_wait = '60s'\n";

/// One cell of the client's row in ROWSTASH CLIENTS.
std::string shown(Client& admin, unsigned long id, const std::string& column) {
  const Result all = admin.query("ROWSTASH CLIENTS");
  for (const Row& row : all.rows)
    if (row[0] == std::to_string(id)) return cell(all, row, column);
  return "absent";
}

}  // namespace

BOOST_AUTO_TEST_SUITE(incident)

BOOST_AUTO_TEST_CASE(clients_and_the_slow_log_show_who_waits_for_what) {
  Shop shop({.config = with_admin + "slow_log = '200ms'\n" + pool_of_one});
  Client second = shopper(shop.proxy);
  const unsigned long holder = shop.app.id(), waiter = second.id();
  shop.app.query("BEGIN");
  shop.app.query("UPDATE products SET name = 'mate'");
  auto waiting = std::async(std::launch::async,
                            [&] { second.query("UPDATE secrets SET pin = 987654 WHERE id IN (1, 2)"); });
  BOOST_TEST(eventually([&] { return shown(shop.admin, waiter, "state") == "waiting: pool"; }));
  BOOST_TEST(eventually([&] { return std::stod(shown(shop.admin, waiter, "seconds")) > 0.3; }));
  BOOST_TEST(shown(shop.admin, waiter, "statement") == "UPDATE secrets SET pin = ? WHERE id IN (...)");
  BOOST_TEST(shown(shop.admin, waiter, "server_connection") == "");
  BOOST_TEST(shown(shop.admin, holder, "state") + ", " + shown(shop.admin, holder, "tie") ==
             "idle in transaction, transaction");
  BOOST_TEST(shown(shop.admin, holder, "account") == "app@%");
  BOOST_TEST(shown(shop.admin, holder, "address").starts_with("127.0.0.1:"));
  BOOST_TEST(shop.direct.value(
                 "SELECT trx_mysql_thread_id FROM information_schema.innodb_trx WHERE trx_rows_modified") ==
             shown(shop.admin, holder, "server_connection"));
  shop.app.query("COMMIT");
  waiting.get();
  BOOST_TEST(shop.proxy.logs("\"UPDATE secrets SET pin = ? WHERE id IN (...)\""));
  BOOST_TEST(std::regex_search(
      shop.proxy.log(), std::regex(R"(slow: [0-9.]+ s \(server [0-9.]+, pool [0-9.]+.*UPDATE secrets)")));

  shop.app.query("SELECT SLEEP(0.3), 'private'");
  BOOST_TEST(shop.proxy.logs("\"SELECT SLEEP(?), '?'\""));
  BOOST_TEST(!has(shop.proxy.log(), "987654"));
  BOOST_TEST(!has(shop.proxy.log(), "private"));
  BOOST_TEST(shop.app.error_of("ROWSTASH CLIENTS") == 1227U);

  shop.proxy.write_config(with_admin + "slow_log = '0s'\n" + pool_of_one);
  shop.admin.query("ROWSTASH RELOAD");
  shop.app.query("DO SLEEP(0.3)");
  shop.app.query("DO 0");
  BOOST_TEST(!has(shop.proxy.log(), "DO SLEEP"));
  const std::string own = shop.admin.text("ROWSTASH TOP OWN");
  for (const char* job : {",probes,", ",binlog-poller,"}) BOOST_TEST(has(own, job));
}

BOOST_AUTO_TEST_CASE(whatever_empties_the_cache_is_logged_and_counted) {
  for (const bool binlog : {true, false}) {
    BOOST_TEST_INFO_SCOPE("binary log: " << binlog);
    Shop shop({.config = with_admin}, shared_database(Flavor::mariadb, binlog));
    BOOST_TEST(shop.proxy.metric("rowstash_cache_flushes_total") == 0);
    std::vector<std::pair<std::string, std::string>> events{{"ROWSTASH PURGE", "purge"},
                                                            {"FLUSH PRIVILEGES", "privileges"}};
    if (binlog) events.emplace_back("RESET MASTER", "log_gap");
    for (const auto& event : events) {
      (event.second == "log_gap" ? shop.direct : shop.admin).query(event.first);
      BOOST_TEST(shop.proxy.logs("emptied the cache (" + event.second + ')'), shop.proxy.log());
      BOOST_TEST(shop.proxy.metric("rowstash_cache_flushes_total", event.second) >= 1);
    }
  }
}

BOOST_AUTO_TEST_CASE(metrics_tell_the_version_a_failed_reload_and_a_dead_server) {
  Database database;
  const Proxy proxy(database);
  BOOST_TEST(proxy.metric("rowstash_build_info", output_of({proxy_binary(), "--version"}).substr(9, 5)) == 1);
  for (const bool is_good : {false, true}) {
    proxy.write_config(is_good ? "" : "unknown = 1");
    proxy.signal(SIGHUP);
    BOOST_TEST(eventually([&] { return (proxy.metric("rowstash_last_reload_ok") == 1) == is_good; }));
    BOOST_TEST(proxy.metric("rowstash_reload_failures_total") == 1);
  }
  BOOST_TEST(eventually([&] { return proxy.metric("rowstash_server_up") == 1; }));
  database.kill();
  BOOST_TEST(eventually([&] { return proxy.metric("rowstash_server_up") == 0; }));
  database.start();
  BOOST_TEST(eventually([&] { return proxy.metric("rowstash_server_up") == 1; }));
}

BOOST_AUTO_TEST_CASE(the_alerts_and_the_grafana_dashboard_use_metrics_that_exist) {
  const RedisServer redis({.flags = {"--appendonly", "yes"}});
  const Shop shop({.redis = redis.url(),
                   .config = pool_of_one + "[write_behind]\ntables = ['shop.products']\nmysql = '" +
                             shared_database().url("admin") + "/shop'"});
  const std::string served = shop.proxy.get("/metrics").body;
  const std::regex name("rowstash_\\w+");
  for (const std::string file : {"alerts.yml", "grafana.json"}) {
    const std::string text = read_file(source_path("packaging/monitoring/" + file));
    int count = 0;
    for (std::sregex_iterator used(text.begin(), text.end(), name); used != std::sregex_iterator();
         ++used, ++count)
      BOOST_TEST((has(served, '\n' + used->str() + ' ') || has(served, '\n' + used->str() + '{')),
                 used->str());
    BOOST_TEST(count >= 10);
  }
}

BOOST_AUTO_TEST_CASE(the_kubernetes_manifests_hold_settings_that_are_taken) {
  const Database& database = shared_database();
  for (const std::string file : {"sidecar.yaml", "tier.yaml"}) {
    std::string settings;
    bool is_inside = false;
    for (const std::string& line : split_lines(read_file(source_path("packaging/kubernetes/" + file)))) {
      if (is_inside && line.starts_with("    ")) settings += line + '\n';
      is_inside = line == "  rowstash.toml: |" || (is_inside && line != "---");
    }
    const TempFolder folder;
    const std::string password = folder.write("password", account_password);
    settings = std::regex_replace(settings, std::regex("/run/secrets/rowstash/password"), password);
    const Outcome checked =
        run({"env", "ROWSTASH_CONFIG=" + folder.write("rowstash.toml", settings),
             "ROWSTASH_MYSQL=mysql://rowstash@" + loopback(database.port()), proxy_binary(), "--check"});
    BOOST_TEST(checked.status == 0, checked.output);
    BOOST_TEST(static_cast<bool>(has(settings, "strict = true")) == (file == "tier.yaml"));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::test
