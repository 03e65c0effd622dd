// Addresses that move or balance, replicas, and servers as hosting services set them up.
#include <csignal>
#include <filesystem>
#include <thread>

#include "shop.hpp"
#include "support/forwarder.hpp"
#include "support/needs.hpp"

namespace rowstash::test {
namespace {

using namespace std::chrono_literals;

/// A read is cached, shows a write straight to the server, and is cached again.
void check_follows(const Proxy& proxy, Client& admin) {
  Client app = proxy.connect(shopper);
  BOOST_TEST(cached(proxy, app) == admin.text(first_price));
  admin.query("UPDATE t SET v = v + 1");
  BOOST_TEST(eventually([&] { return app.text(first_price) == admin.text(first_price); }, 10s));
  BOOST_TEST(cached(proxy, app) == admin.text(first_price));
}

bool has_key_plugin() {
  const std::string installed = shared_database().admin().value("SELECT @@plugin_dir");
  return std::filesystem::exists(environment("ROWSTASH_MARIADB_PLUGINS", installed) +
                                 "/file_key_management.so");
}

}  // namespace

BOOST_AUTO_TEST_SUITE(servers)

BOOST_AUTO_TEST_CASE(a_switchover_is_followed_and_a_balancer_is_not) {
  const RedisServer redis;
  const Database second;
  const Database second_without_log({.binlog = false});
  for (const auto& [binlog, shared] : {std::pair{true, true}, {false, true}, {false, false}}) {
    BOOST_TEST_CONTEXT("binary log " << binlog << ", Redis " << shared) {
      const Database& old = shared_database(Flavor::mariadb, binlog);
      const Database& promoted = binlog ? second : second_without_log;
      Client on_old = make_shop(old);
      Client on_promoted = make_shop(promoted);
      on_promoted.query("UPDATE t SET v = 7; CREATE TABLE only_here AS SELECT 1 v");
      Forwarder address({old.port()});
      const Proxy proxy(address.url(), hour_long(shared ? &redis : nullptr));
      Client before = proxy.connect(shopper);
      BOOST_TEST(cached(proxy, before) == "0");

      address.lead_to({promoted.port()});
      Client after = proxy.connect(shopper);
      // A new connection's server is checked with the first statement that it sends.
      after.query("DO 1");
      BOOST_TEST(after.text(first_price) == "7");
      // It takes about half a second, and the promise is two. This leaves room for a sanitizer.
      BOOST_TEST(cached(proxy, after, first_price, 4s) == "7");
      BOOST_TEST(cached(proxy, after, "SELECT v FROM only_here") == "1");
      if (binlog) check_follows(proxy, on_promoted);
      BOOST_TEST(before.error_of(first_price) == 1053);
      BOOST_TEST(proxy.metric("rowstash_server_moves_total") == 1);
      BOOST_TEST(proxy.metric("rowstash_cache_flushes_total", "server_move") >= 1);
      if (!binlog) continue;

      on_old.query("UPDATE t SET v = 2");
      address.lead_to({old.port(), old.port(), promoted.port()});
      const auto stays_right = [&] {
        Client client = proxy.connect(shopper);
        const bool is_old = client.value("SELECT @@port") == std::to_string(old.port());
        return client.text(first_price) == (is_old ? "2" : "8") &&
               proxy.metric("rowstash_server_moves_total") == 1;
      };
      BOOST_TEST(!eventually(std::not_fn(stays_right), 2s));
      BOOST_TEST(proxy.metric("rowstash_misses_total", "other_server") >= 1);
      BOOST_TEST(cached(proxy, after) == "8");
    }
  }
}

BOOST_AUTO_TEST_CASE(what_a_replica_applied_unlogged_shows_once_it_stops) {
  const Database& source = shared_database();
  const Database replica;
  Client on_source = make_shop(source);
  Client on_replica = make_shop(replica);
  const Proxy proxy(replica, hour_long());
  Client app = proxy.connect(shopper);
  const Row start = on_source.query("SHOW MASTER STATUS").rows.at(0);
  on_replica.query(
      "CHANGE MASTER TO MASTER_HOST = '127.0.0.1', MASTER_USER = 'admin', MASTER_PASSWORD = 'secret', "
      "MASTER_PORT = " +
      std::to_string(source.port()) + ", MASTER_LOG_FILE = '" + start[0] + "', MASTER_LOG_POS = " + start[1]);
  // The first stretch is too short for the proxy to see replication running, and the second is not.
  for (const bool is_seen : {false, true}) {
    cached(proxy, app);
    on_source.query("UPDATE t SET v = v + 1");
    on_replica.query("START SLAVE");
    BOOST_TEST(eventually([&] { return on_replica.text(first_price) == on_source.text(first_price); }));
    if (is_seen) BOOST_TEST(proxy.logs("does not log what it applies"));
    on_replica.query("STOP SLAVE");
    std::this_thread::sleep_for(1100ms);
    BOOST_TEST(cached(proxy, app) == on_source.text(first_price));
  }
}

BOOST_AUTO_TEST_CASE(an_encrypted_log_is_followed_under_a_disguised_version,
                     *needs("MariaDB's file_key_management.so", has_key_plugin)) {
  const TempFolder folder;
  CommandLine flags = {"--version=8.0.36", "--encrypt-binlog", "--plugin-load-add=file_key_management",
                       "--file-key-management-filename=" + folder.write("keys", "1;" + std::string(64, 'a'))};
  if (const std::string plugins = environment("ROWSTASH_MARIADB_PLUGINS"); !plugins.empty())
    flags.push_back("--plugin-dir=" + plugins);
  const Database database({.flags = flags});
  Client admin = make_shop(database);
  const Proxy proxy(database, hour_long());
  BOOST_TEST(proxy.logs("following the binary log"));
  check_follows(proxy, admin);
  admin.query("FLUSH BINARY LOGS");
  check_follows(proxy, admin);
}

BOOST_AUTO_TEST_CASE(the_system_schemas_may_be_withheld, *needs_mysql()) {
  const Database& database = shared_database(Flavor::mysql);
  Client admin = make_shop(database);
  admin.query(
      "SET GLOBAL partial_revokes = ON; REVOKE SELECT ON mysql.* FROM rowstash; REVOKE SELECT ON sys.* FROM "
      "rowstash;"
      "CREATE ROLE seller; CREATE ROLE clerk; GRANT SELECT ON t TO seller; GRANT seller TO clerk; GRANT "
      "clerk TO other");
  const Proxy proxy(database, hour_long());
  check_follows(proxy, admin);
  Client app = proxy.connect(shopper);
  Client other = proxy.connect({.user = "other"});
  other.query("SET ROLE clerk");
  cached(proxy, other, "SELECT v FROM shop.t");
  for (const char* read : {first_price, second_price}) cached(proxy, app, read);
  app.query("REVOKE SELECT ON t FROM seller");
  BOOST_TEST(other.error_of("SELECT v FROM shop.t") == 1142U);
  BOOST_TEST(prices_stayed(proxy, app));
  admin.query("DROP ROLE seller, clerk; GRANT SELECT ON *.* TO rowstash; SET GLOBAL partial_revokes = OFF");
}

BOOST_AUTO_TEST_CASE(a_galera_node_shows_what_it_applies_and_gives_no_hits_without_a_quorum,
                     *needs_variable("ROWSTASH_GALERA")) {
  const std::uint16_t first_port = free_port();
  const Database first({.flags = galera_flags(first_port)});
  Client on_first = first.admin();
  // It has the same data, and is told so: a joiner without a state would wait for one.
  const auto status = [&](const std::string& name) {
    return on_first.query("SHOW STATUS LIKE '" + name + "'").rows.at(0).at(1);
  };
  Database second;
  second.stop();
  second.process().folder().write(
      "data/grastate.dat", "version: 2.1\nuuid: " + status("wsrep_cluster_state_uuid") +
                               "\nseqno: " + status("wsrep_last_committed") + "\nsafe_to_bootstrap: 0\n");
  second.options().flags = galera_flags(free_port(), first_port);
  second.start();
  Client on_second = make_shop(second);
  on_first.query("SET wsrep_sync_wait = 1; SELECT * FROM shop.ticks");
  const Proxy proxy(first, hour_long());
  BOOST_TEST(proxy.logs("following the binary log"));
  check_follows(proxy, on_second);

  Client app = proxy.connect(shopper);
  cached(proxy, app);
  second.process().signal(SIGKILL);
  BOOST_TEST(eventually([&] { return on_first.error_of("SELECT * FROM shop.ticks") == 1047; }));
  BOOST_TEST(eventually([&] { return app.error_of(first_price) == 1047; }, 2s));
  on_first.query("SET GLOBAL wsrep_provider_options = 'pc.bootstrap = yes'");
  BOOST_TEST(eventually([&] { return app.error_of(first_price) == 0; }));
  on_first.use("shop");
  check_follows(proxy, on_first);
}

BOOST_AUTO_TEST_CASE(a_read_under_the_time_limit_of_jdbc_is_cached) {
  const Database& database = shared_database();
  Client admin = make_shop(database);
  const Proxy proxy(database, hour_long(nullptr, "[[rule]]\ntables = ['shop.t']\npaging = true"));
  Client app = proxy.connect(shopper);
  const std::string limit = "SET STATEMENT max_statement_time=5 FOR ";
  BOOST_TEST(cached(proxy, app, limit + first_price) == "0");
  app.query("UPDATE t SET v = 7 WHERE id = 2");
  BOOST_TEST(hits_now(proxy, app, limit + first_price));
  app.query("UPDATE t SET v = 3 WHERE id = 1");
  BOOST_TEST(app.text(limit + first_price) == "3");
  for (const char* page : {"v LIMIT 1", "v LIMIT 1, 1", "v DESC LIMIT 1"}) {
    const std::string read = limit + "SELECT id, v FROM t ORDER BY " + page;
    BOOST_TEST(cached(proxy, app, read) == admin.text(read));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::test
