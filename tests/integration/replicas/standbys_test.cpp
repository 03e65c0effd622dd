// Hosts that could not take over, clients that are left behind, and what /readyz says.
#include "cluster.hpp"

namespace rowstash::test {
namespace {

bool has_words(const std::string& text, const std::string& words) {
  return text.find(words) != std::string::npos;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(standbys)

BOOST_DATA_TEST_CASE(one_that_could_not_take_over_is_named_by_the_check_and_the_log, each_flavor(), flavor) {
  Cluster cluster(flavor, 1);
  const auto check = [&] { return run({proxy_binary(), "--check", "--mysql", cluster.url()}); };
  BOOST_TEST(check().status == 0);
  cluster.start_proxy("", "");
  BOOST_TEST(cluster.comes_to_say(1, "can_take_over", "yes"));
  cluster.on(1, "SET sql_log_bin = 0; REVOKE TRIGGER ON *.* FROM rowstash");
  BOOST_TEST(check().status == 1);
  BOOST_TEST(has_words(check().output, "TRIGGER"));
  BOOST_TEST(cluster.comes_to_say(1, "can_take_over", "TRIGGER"));
  BOOST_TEST(cluster.proxy->logs("could not take over"));

  cluster.on(1, "SET sql_log_bin = 0; GRANT TRIGGER ON *.* TO rowstash; STOP SLAVE; RESET SLAVE ALL");
  cluster.hosts[1].options() = {.flavor = flavor, .binlog = false, .flags = {"--read-only"}};
  cluster.hosts[1].restart();
  BOOST_TEST(has_words(check().output, "FAULT    standby " + loopback(cluster.hosts[1].port()) +
                                           ": the server has no binary log"));
  cluster.on(0, "SET GLOBAL read_only = 1");
  cluster.on(1, "SET GLOBAL read_only = 0");
  BOOST_TEST(cluster.proxy->logs("will retry: the server has no binary log"));
}

BOOST_DATA_TEST_CASE(a_client_on_a_demoted_primary_is_closed_between_transactions, each_flavor(), flavor) {
  Cluster cluster(flavor, 1);
  cluster.start_proxy("", "");
  Client idle = cluster.connect(), busy = cluster.connect();
  const std::string read = "SELECT v FROM t WHERE id = 1";
  for (int i = 0; i < 3; ++i) idle.query(read);
  busy.query("BEGIN");
  busy.query(read);
  cluster.on(0, "SET GLOBAL read_only = 1");
  cluster.on(1, "STOP SLAVE; RESET SLAVE ALL; SET GLOBAL read_only = 0");
  BOOST_TEST_REQUIRE(cluster.proxy->logs("moving to"));
  BOOST_TEST_REQUIRE(eventually([&] { return cluster.connect().error_of("UPDATE t SET v = 7") == 0; }));
  BOOST_TEST(idle.error_of(read) == 1053U);
  BOOST_TEST(idle.error_of(read) >= 2000U);
  BOOST_TEST(busy.value(read) == "0");
  busy.query("COMMIT");
  BOOST_TEST(busy.error_of(read) == 1053U);
}

BOOST_DATA_TEST_CASE(a_proxy_is_not_ready_on_a_stopped_replica_nor_with_a_pool_that_is_refused, each_flavor(),
                     flavor) {
  Cluster cluster(flavor, 1);
  const Proxy proxy(cluster.hosts[1], {.config = Cluster::pooled});
  const auto comes_to_be = [&](int status, const std::string& words) {
    return eventually(
        [&] { return proxy.get("/readyz").status == status && has_words(proxy.get("/readyz").body, words); });
  };
  BOOST_TEST(comes_to_be(200, "replication is running"));
  BOOST_TEST(proxy.metric("rowstash_host_lag_seconds") == (flavor == Flavor::mysql ? 0 : -1));
  cluster.on(1, "STOP SLAVE");
  BOOST_TEST(comes_to_be(503, "replication is stopped"));
  BOOST_TEST(proxy.metric("rowstash_host_replication", "stopped") == 1);
  cluster.on(1, "START SLAVE");
  BOOST_TEST(comes_to_be(200, "ready"));
  cluster.on(0, "ALTER USER app IDENTIFIED BY 'another'");
  BOOST_TEST(comes_to_be(503, "refuses the pool of \"app\""));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::test
