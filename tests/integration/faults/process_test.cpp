// The server and the proxy die, and the proxy reaches its limits.
#include <sys/resource.h>

#include <boost/test/unit_test.hpp>
#include <filesystem>
#include <set>

#include "site.hpp"
#include "support/eventually.hpp"
#include "support/redis_server.hpp"

namespace rowstash::test {
namespace {

constexpr unsigned too_many_connections = 1040;

void check_only_a_lost_server_was_seen(const Load::Report& report) {
  // Shutting down, killed, cannot connect in two ways, gone away, lost.
  const std::set<unsigned> of_a_lost_server = {1053, 1927, 2002, 2003, 2006, 2013};
  BOOST_TEST((report.stale_reads == 0 && report.wrong_reads == 0));
  BOOST_TEST(!report.errors.empty());
  for (const auto& error : report.errors)
    BOOST_TEST((of_a_lost_server.contains(error.first) ||
                error.second.find("cannot reach the server") != std::string::npos),
               error.second);
}

unsigned error_of_connecting(const Proxy& proxy) {
  try {
    proxy.connect();
    return 0;
  } catch (const SqlError& error) {
    return error.code;
  }
}

/// Connects until the proxy refuses, and gives the error's code.
unsigned fill_up(const Proxy& proxy, std::vector<Client>& clients) {
  try {
    while (clients.size() < 100) clients.push_back(proxy.connect());
    return 0;
  } catch (const SqlError& error) {
    return error.code;
  }
}

void check_all_are_served(std::vector<Client>& clients) {
  for (Client& client : clients)
    BOOST_TEST(client.value("SELECT CONNECTION_ID()") == std::to_string(client.id()));
}

}  // namespace

BOOST_AUTO_TEST_SUITE(process_faults)

BOOST_AUTO_TEST_CASE(the_server_restarts) {
  for (const bool binlog : {true, false}) {
    Database& server = shared_database(Flavor::mariadb, binlog);
    const RedisServer redis;
    Site site(server, redis.url());
    Load load(site);
    for (const bool crashes : {false, true}) {
      BOOST_TEST_INFO_SCOPE("binary log " << binlog << ", crash " << crashes);
      BOOST_TEST_REQUIRE((site.hits_return() && load.advances()));
      Client idle = Site::connect(site.writer);
      idle.query(Site::read_sql(busy_tables));
      if (crashes)
        server.kill();
      else
        server.stop();
      BOOST_TEST(eventually([&] { return idle.error_of(Site::read_sql(busy_tables)) != 0; }));
      BOOST_TEST(error_of_connecting(site.writer) != 0U);
      server.start();
      BOOST_TEST_REQUIRE(load.advances(1));
      load.write_quiet_tables();
      BOOST_TEST((site.hits_return() && load.advances()));
      check_only_a_lost_server_was_seen(load.report());
    }
    load.stop();
    site.check_nothing_is_stale();
  }
}

BOOST_AUTO_TEST_CASE(the_proxy_is_killed) {
  for (const bool binlog : {true, false}) {
    BOOST_TEST_INFO_SCOPE("binary log " << binlog);
    const RedisServer redis;
    Site site(shared_database(Flavor::mariadb, binlog), redis.url());
    Load load(site);
    BOOST_TEST_REQUIRE((site.hits_return() && load.advances()));

    // One write is under way on the server when its proxy dies, and commits afterwards.
    const std::string last_write = Site::write_sql(busy_tables, 1000);
    Client blocker = site.server.admin("faults");
    blocker.query("BEGIN; " + Site::read_sql(busy_tables) + " FOR UPDATE");
    Client doomed = Site::connect(site.writer);
    unsigned lost = 0;
    std::thread sender([&] { lost = doomed.error_of(last_write); });
    BOOST_TEST(
        eventually([&] { return blocker.text("SHOW PROCESSLIST").find(last_write) != std::string::npos; }));
    site.writer.kill();
    blocker.query("ROLLBACK");
    sender.join();
    BOOST_TEST(lost == 2013U);

    BOOST_TEST(eventually([&] { return load.has_errors(); }));
    load.stop();
    check_only_a_lost_server_was_seen(load.report());
    site.check_nothing_is_stale();
    site.writer.start();
    BOOST_TEST(site.hits_return());
    site.check_nothing_is_stale();
  }
}

BOOST_AUTO_TEST_CASE(a_full_proxy_refuses_new_clients_and_keeps_the_old) {
  const ProxyOptions limits[] = {{.config = "max_connections = 5"}, {.launcher = {"prlimit", "--nofile=80"}}};
  for (const ProxyOptions& limit : limits) {
    const Proxy proxy(shared_database(), limit);
    std::vector<Client> clients;
    BOOST_TEST(
        eventually([&] { return fill_up(proxy, clients) == too_many_connections && clients.size() >= 5; }));
    BOOST_TEST((clients.size() == 5 || !limit.launcher.empty()));
    check_all_are_served(clients);
    clients.pop_back();
    BOOST_TEST(eventually([&] { return error_of_connecting(proxy) == 0; }));
  }
}

BOOST_AUTO_TEST_CASE(descriptors_run_out_unforeseen) {
  const RedisServer redis;
  const Proxy proxy(shared_database(), {.redis = redis.url()});
  const pid_t pid = proxy.process().pid();
  std::vector<Client> clients;
  clients.push_back(proxy.connect());
  rlimit usual{};
  BOOST_TEST_REQUIRE(prlimit(pid, RLIMIT_NOFILE, nullptr, &usual) == 0);
  const auto open =
      std::distance(std::filesystem::directory_iterator("/proc/" + std::to_string(pid) + "/fd"), {});

  // A client takes two, so one of these limits fails its own socket and the other that to the server.
  for (const int spare : {6, 7}) {
    const rlimit lowered{static_cast<rlim_t>(open + spare), usual.rlim_max};
    BOOST_TEST_REQUIRE(prlimit(pid, RLIMIT_NOFILE, &lowered, nullptr) == 0);
    BOOST_TEST(fill_up(proxy, clients) != 0U);
    check_all_are_served(clients);
  }
  BOOST_TEST_REQUIRE(prlimit(pid, RLIMIT_NOFILE, &usual, nullptr) == 0);
  BOOST_TEST(error_of_connecting(proxy) == 0U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::test
