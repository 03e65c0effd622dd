// The follower of the binary log goes on through whatever happens to that log.
#include <boost/test/unit_test.hpp>
#include <thread>

#include "stage.hpp"

namespace rowstash::test {
namespace {

void kill_dumps(Client& admin) {
  const auto dumps =
      admin.query("SELECT ID FROM information_schema.PROCESSLIST WHERE COMMAND = 'Binlog Dump'");
  BOOST_TEST(!dumps.rows.empty());
  for (const auto& row : dumps.rows) admin.error_of("KILL " + row[0]);
}

/// How a test looks for a write that went straight to the server.
enum class Look : std::uint8_t {
  at_once,     ///< After a later write through the proxy, whose OK vouches for all that came before it.
  at_max_lag,  ///< With nothing to prompt the proxy.
};

/// Three rows are cached, something happens, and a write to row 1 must show.
struct FollowedServer {
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::seconds max_lag{1};
  static constexpr const char* value_of_three = "SELECT v FROM t WHERE id = 3";

  explicit FollowedServer(Flavor flavor) : database(shared_database(flavor)) {
    connect_app(proxy).query("INSERT INTO t VALUES (3, 0)");
    BOOST_REQUIRE(is_cached_as(proxy, value_of_two, "0"));
    await_hits();
  }

  void write() {
    admin.query("UPDATE t SET v = " + std::to_string(++value) + " WHERE id = 1");
    written = Clock::now();
  }

  void check(Look look) {
    BOOST_TEST_INFO_SCOPE(database.flavor() << (look == Look::at_once ? ", at once" : ", at max_lag"));
    Client app = connect_app(proxy);
    if (look == Look::at_once) {
      app.query("UPDATE t SET v = " + std::to_string(++own_value) + " WHERE id = 3");
      BOOST_TEST(app.value(value_of_three) == std::to_string(own_value));
    } else {
      // What these reads fill while the follower recovers must not outlast it.
      for (; Clock::now() < written + max_lag; std::this_thread::sleep_for(std::chrono::milliseconds(5)))
        app.query(value_of_one);
    }
    BOOST_TEST(app.value(value_of_one) == std::to_string(value));
    await_hits();
  }

  /// Every read on the way must be right.
  void await_hits() const {
    BOOST_TEST(eventually([&] {
      return is_hit(proxy, value_of_one, std::to_string(value)) &&
             is_hit(proxy, value_of_three, std::to_string(own_value));
    }));
  }

  void reset_log() {
    const bool mysql = database.flavor() == Flavor::mysql;
    // MariaDB refuses while the log is being read.
    BOOST_REQUIRE(eventually([&] {
      if (admin.error_of(mysql ? "RESET BINARY LOGS AND GTIDS" : "RESET MASTER") == 0) return true;
      kill_dumps(admin);
      return false;
    }));
  }

  Database& database;
  Client admin = make_two_rows(database);
  RedisServer redis;
  Proxy proxy{database, lasting_cache(&redis)};
  int value = 0, own_value = 0;
  Clock::time_point written;
};

std::string kernels_account(const Proxy& proxy, const std::string& name) {
  return read_file("/proc/" + std::to_string(proxy.process().pid()) + "/" + name);
}

long peak_kilobytes(const Proxy& proxy) {
  const auto status = kernels_account(proxy, "status");
  return std::stol(status.substr(status.find("VmHWM:") + 6));
}

/// A sanitizer shadows memory, and keeps what is freed aside.
bool is_sanitized(const Proxy& proxy) {
  return kernels_account(proxy, "maps").find("san.so") != std::string::npos;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(follower)

BOOST_AUTO_TEST_CASE(rotation_and_a_killed_connection_lose_nothing) {
  for (const auto flavor : flavors()) {
    FollowedServer server(flavor);
    server.admin.query("FLUSH BINARY LOGS");
    server.write();
    server.check(Look::at_once);
    for (const Look look : {Look::at_once, Look::at_max_lag}) {
      kill_dumps(server.admin);
      server.write();
      server.check(look);
    }
    BOOST_TEST(is_hit(server.proxy, value_of_two, "0"));
  }
}

// On a busy machine the stamp may not come in time, and then the transaction has waited as long as it may.
BOOST_AUTO_TEST_CASE(a_transaction_that_begins_just_after_ddl_waits_so_that_it_can_hit) {
  constexpr std::chrono::milliseconds longest_wait(149);
  for (const auto flavor : flavors()) {
    const FollowedServer server(flavor);
    Client app = connect_app(server.proxy);
    const auto hits = server.proxy.metric("rowstash_hits_total");
    const auto reads_and_hits = [&] {
      BOOST_TEST(app.text(value_of_two) == "0");
      return server.proxy.metric("rowstash_hits_total") > hits;
    };
    app.query("CREATE TABLE other AS SELECT 1 v");
    const auto began = FollowedServer::Clock::now();
    app.query("BEGIN");
    BOOST_TEST(app.text(value_of_two) == "0");
    const bool waited_in_vain = FollowedServer::Clock::now() - began >= longest_wait;
    BOOST_TEST((waited_in_vain || eventually(reads_and_hits)), flavor);
  }
}

BOOST_AUTO_TEST_CASE(a_write_in_a_purged_file_is_not_missed) {
  for (const auto flavor : flavors()) {
    FollowedServer server(flavor);
    for (const Look look : {Look::at_once, Look::at_max_lag}) {
      server.proxy.process().freeze();
      kill_dumps(server.admin);
      server.write();
      purge_logs(server.database);
      server.proxy.process().thaw();
      server.check(look);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_reset_begins_a_life_even_if_the_log_grows_back_alike) {
  for (const auto flavor : flavors()) {
    FollowedServer server(flavor);
    for (const Look look : {Look::at_once, Look::at_max_lag, Look::at_once}) {
      server.reset_log();
      server.write();
      server.check(look);
    }
    server.proxy.kill();
    server.reset_log();
    server.write();
    server.proxy.start();
    BOOST_TEST(!is_hit(server.proxy, value_of_one, std::to_string(server.value)));
  }
}

BOOST_AUTO_TEST_CASE(a_restart_begins_a_life) {
  for (const auto flavor : flavors()) {
    FollowedServer server(flavor);
    server.admin.query("SET sql_log_bin = 0");
    server.write();
    server.database.kill();
    server.database.start();
    server.admin = server.database.admin("fresh");
    server.check(Look::at_max_lag);
    server.write();
    server.check(Look::at_once);
  }
}

BOOST_AUTO_TEST_CASE(a_restart_is_noticed_without_a_binary_log) {
  auto& database = shared_database(Flavor::mariadb, false);
  auto admin = make_two_rows(database);
  const Proxy proxy(database, lasting_cache());
  BOOST_TEST(is_cached_as(proxy, value_of_one, "0"));
  admin.query("UPDATE t SET v = 1");
  database.kill();
  database.start();
  BOOST_TEST(is_cached_as(proxy, value_of_one, "1"));
}

// ROWSTASH_FRESHNESS_ROWS sets the size. Each row takes 200 bytes of the log.
BOOST_AUTO_TEST_CASE(a_huge_transaction_takes_little_memory) {
  const auto hundreds = std::stol(environment("ROWSTASH_FRESHNESS_ROWS", "50000")) / 100;
  for (const auto flavor : flavors()) {
    FollowedServer server(flavor);
    auto& admin = server.admin;
    admin.query(
        "CREATE TABLE hundred (n INT); CREATE TABLE huge (id INT AUTO_INCREMENT PRIMARY KEY, b CHAR(200))");
    for (int n = 0; n < 100; ++n) admin.query("INSERT INTO hundred VALUES (" + std::to_string(n) + ")");
    const auto last = "SELECT COUNT(*) FROM huge WHERE id = 5000";
    BOOST_TEST(is_cached_as(server.proxy, last, "0"));
    const auto before = peak_kilobytes(server.proxy);
    admin.query(
        "INSERT INTO huge (b) SELECT REPEAT('x', 200) FROM hundred, (SELECT 1 FROM hundred a, hundred b, "
        "hundred c LIMIT " +
        std::to_string(hundreds) + ") many");
    connect_app(server.proxy).query("UPDATE t SET v = 5 WHERE id = 1");
    BOOST_TEST(connect_app(server.proxy).value(value_of_one) == "5");
    BOOST_TEST(is_cached_as(server.proxy, last, "1"));
    const auto growth = peak_kilobytes(server.proxy) - before;
    BOOST_TEST_MESSAGE(flavor << ": " << hundreds * 100 << " rows took " << growth << " kB");
    if (!is_sanitized(server.proxy)) BOOST_TEST(growth < 4096);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::test
