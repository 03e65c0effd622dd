// Which misses go to a replica, and that a client cannot tell.
#include <fmt/format.h>

#include <csignal>
#include <future>

#include "cluster.hpp"

namespace rowstash::test {

BOOST_AUTO_TEST_SUITE(replica_reads)

BOOST_DATA_TEST_CASE(a_miss_goes_to_a_replica_unless_it_lacks_a_write_that_matters,
                     each_flavor() * boost::unit_test::data::make({false, true}), flavor, has_gtids) {
  Cluster cluster(flavor, 1, has_gtids);
  cluster.start_proxy();
  Client app = cluster.connect();
  BOOST_TEST_REQUIRE(cluster.comes_to_leave_primary(app), cluster.report(1, "answers_reads"));

  cluster.on(1, "STOP SLAVE SQL_THREAD");
  for (int value = 1; value <= 20; ++value) {
    cluster.connect().query(fmt::format("UPDATE t SET v = {} WHERE id = 1", value));
    BOOST_TEST(app.value(cluster.new_read("t")) == std::to_string(value));
  }
  cluster.hosts[0].admin("shop").query("UPDATE other SET v = 1 WHERE id = 2");
  BOOST_TEST(app.value("SELECT v FROM other WHERE id = 2") == "1");
  const double before = cluster.replica_reads();
  for (int id = 3; id < 13; ++id) app.query(fmt::format("SELECT v FROM other WHERE id = {}", id));
  BOOST_TEST(cluster.replica_reads() - before >= 8, cluster.report(1, "answers_reads"));
  BOOST_TEST(cluster.comes_to_say(1, "replication", "stopped"));
  BOOST_TEST(std::stod(cluster.report(1, "lag_seconds")) > 0);

  cluster.on(1, "START SLAVE");
  BOOST_TEST(cluster.comes_to_leave_primary(app));
  for (const char* event :
       {"FLUSH LOCAL BINARY LOGS", "ROWSTASH PURGE TABLE shop.t", "ALTER TABLE shop.t ADD w INT"}) {
    cluster.proxy->connect({.user = "admin"}).query(event);
    BOOST_TEST(cluster.comes_to_leave_primary(app), "after " << event);
  }
  app.query("BEGIN");
  BOOST_TEST(!cluster.leaves_primary(app));
  app.query("COMMIT");
  Client unpooled = cluster.proxy->connect({.user = "admin", .schema = "shop"});
  BOOST_TEST(!cluster.leaves_primary(unpooled));
  unpooled.query("SET sql_log_bin = 0");
  unpooled.query("UPDATE t SET v = 0");
  app.query("UPDATE other SET v = 0");
  BOOST_TEST(cluster.comes_to_leave_primary(app, "other"));
  BOOST_TEST(app.value(cluster.new_read("t")) == "0");
}

BOOST_DATA_TEST_CASE(a_replicas_answer_and_what_it_leaves_are_the_primarys, each_flavor(), flavor) {
  Cluster cluster(flavor, 1);
  cluster.hosts[0].admin("shop").query(
      "CREATE TABLE notes (id INT PRIMARY KEY, at TIMESTAMP, body TEXT);"
      "INSERT INTO notes SELECT id, '2025-06-01', CONCAT('Zoë ', REPEAT('x', 9000)) FROM t");
  cluster.start_proxy(std::string(Cluster::reading_replicas) + "max_result = '64KB'");
  Twin twin(cluster.hosts[0], *cluster.proxy, {.schema = "shop"});
  BOOST_TEST_REQUIRE(cluster.comes_to_leave_primary(twin.proxied, "notes n JOIN t USING (id)"));
  const std::array<std::pair<const char*, const char*>, 5> reads{
      {{"SELECT at, LEFT(body, 5), id / 3 FROM notes WHERE id < 4 AND id <> {}", "SELECT ROW_COUNT()"},
       {"SELECT body + 0 FROM notes WHERE id < 3 AND id <> {}", "SHOW WARNINGS"},
       {"SELECT SQL_CALC_FOUND_ROWS id FROM notes WHERE id <> {} ORDER BY id LIMIT 2", "SELECT FOUND_ROWS()"},
       {"SELECT id, body FROM notes WHERE id <> {} ORDER BY id", "SELECT FOUND_ROWS()"},
       {"SELECT body + 0, body FROM notes WHERE id <> {} ORDER BY id", "SHOW COUNT(*) WARNINGS"}}};
  for (const char* settings :
       {"DO 0", "SET NAMES latin1", "SET time_zone = '+05:30', div_precision_increment = 9",
        "SET NAMES utf8mb4"}) {
    twin.same(settings);
    for (const auto& [read, question] : reads) {
      for (const bool is_prepared : {false, true}) {
        const bool has_left = eventually([&, read = read, question = question] {
          const double before = cluster.replica_reads();
          if (is_prepared)
            twin.same(fmt::format(fmt::runtime(read), "?"),
                      std::vector{Parameter(std::int64_t{--cluster.unused})});
          else
            twin.same(fmt::format(fmt::runtime(read), --cluster.unused));
          twin.same(question);
          return cluster.replica_reads() > before;
        });
        BOOST_TEST(has_left, read << " after " << settings);
      }
    }
  }
  twin.same("SELECT (SELECT id FROM t) FROM other");
  const std::string read = cluster.new_read("t");
  twin.same(read);
  BOOST_TEST(twin.raises("rowstash_hits_total", read));
}

BOOST_DATA_TEST_CASE(a_read_on_a_replica_can_be_killed_and_outlives_that_replica, each_flavor(), flavor) {
  Cluster cluster(flavor, 1);
  cluster.start_proxy();
  Client app = cluster.connect();
  const std::string id = app.value("SELECT CONNECTION_ID()");
  Client locker = cluster.hosts[1].admin("shop");
  const auto waiting = [&] {
    return cluster.hosts[1].admin().value(
        "SELECT COUNT(*) FROM information_schema.PROCESSLIST WHERE INFO LIKE 'SELECT SUM%'");
  };
  const auto start_read = [&] {
    BOOST_TEST_REQUIRE(cluster.comes_to_leave_primary(app));
    locker.query("LOCK TABLES t WRITE");
    auto outcome = std::async([&app, read = cluster.new_read("t")] { return app.error_of(read); });
    BOOST_TEST(eventually([&] { return waiting() == "1"; }));
    return outcome;
  };
  auto killed = start_read();
  cluster.connect().query("KILL QUERY " + id);
  BOOST_TEST(killed.get() == 1317U);
  BOOST_TEST(eventually([&] { return waiting() == "0"; }));
  locker.query("UNLOCK TABLES");

  auto frozen = start_read();
  ::kill(cluster.hosts[1].process().pid(), SIGSTOP);
  BOOST_TEST(frozen.get() == 0U);
  ::kill(cluster.hosts[1].process().pid(), SIGCONT);
  locker.query("UNLOCK TABLES");

  auto lost = start_read();
  cluster.hosts[1].kill();
  BOOST_TEST(lost.get() == 0U);
  BOOST_TEST(cluster.comes_to_say(1, "role", "down"));
}

BOOST_DATA_TEST_CASE(a_replica_that_could_answer_otherwise_is_not_used_and_the_log_says_why, each_flavor(),
                     flavor) {
  Cluster cluster(flavor, 1);
  cluster.hosts[1].admin().query("SET GLOBAL time_zone = '+01:00'");
  cluster.start_proxy();
  Client app = cluster.connect();
  const auto is_unused_until = [&](const std::string& words, const std::string& cure) {
    BOOST_TEST(cluster.comes_to_say(1, "answers_reads", words));
    BOOST_TEST(cluster.proxy->logs(words));
    BOOST_TEST(!cluster.leaves_primary(app));
    cluster.on(1, "SET sql_log_bin = 0; " + cure);
    BOOST_TEST_REQUIRE(cluster.comes_to_leave_primary(app), cluster.report(1, "answers_reads"));
  };
  is_unused_until("time_zone", "SET GLOBAL time_zone = 'SYSTEM'");
  cluster.on(1, "SET sql_log_bin = 0; ALTER TABLE shop.other MODIFY v BIGINT");
  is_unused_until("definition of \"shop.other\"", "ALTER TABLE shop.other MODIFY v INT");
  cluster.on(1, "SET sql_log_bin = 0; GRANT SELECT ON shop.t TO other");
  is_unused_until("only there", "REVOKE SELECT ON shop.t FROM other");
  const bool is_mysql = flavor == Flavor::mysql;
  cluster.on(1, fmt::format("STOP SLAVE; {}; START SLAVE",
                            is_mysql ? "CHANGE REPLICATION FILTER REPLICATE_IGNORE_DB = (x)"
                                     : "SET GLOBAL replicate_ignore_db = 'x'"));
  is_unused_until("filters", fmt::format("STOP SLAVE; {}; START SLAVE",
                                         is_mysql ? "CHANGE REPLICATION FILTER REPLICATE_IGNORE_DB = ()"
                                                  : "SET GLOBAL replicate_ignore_db = ''"));
  cluster.on(1, "STOP SLAVE");
  BOOST_TEST(eventually([&] {
    cluster.on(1, "SET sql_log_bin = 0; UPDATE shop.t SET v = v");
    return cluster.report(1, "answers_reads") != "yes";
  }));
  is_unused_until("written to", "START SLAVE");
  cluster.on(1, "SET GLOBAL read_only = 0");
  is_unused_until("not read-only", "SET GLOBAL read_only = 1");

  Database& stranger = cluster.hosts.emplace_back(DatabaseOptions{.flavor = flavor});
  cluster.on(1, "STOP SLAVE; RESET SLAVE ALL");
  cluster.replicate(1, 2);
  stranger.admin().query("CREATE DATABASE elsewhere");
  BOOST_TEST(cluster.comes_to_say(1, "answers_reads", is_mysql ? "not replicate from" : "has not logged"));
}

BOOST_DATA_TEST_CASE(advice_loads_and_refreshes_know_of_replicas, each_flavor(), flavor) {
  Cluster cluster(flavor, 2);
  if (flavor == Flavor::mariadb) cluster.on(0, "GRANT SLAVE MONITOR ON *.* TO rowstash");
  cluster.start_proxy("row_memory = '0'");
  Client app = cluster.connect();
  BOOST_TEST(eventually([&] {
    BOOST_TEST(!cluster.leaves_primary(app));
    return cluster.proxy->connect({.user = "admin"}).text("ROWSTASH ADVISE").find("replicas = true") !=
           std::string::npos;
  }));

  cluster.start_proxy("replicas = true\nhold_rows = true\n[[rule]]\ntables = 'shop.other'\nmax_stale = '2s'");
  app = cluster.connect();
  for (const std::size_t host : {1, 2}) {
    BOOST_TEST(cluster.comes_to_say(host, "answers_reads", "yes"));
    cluster.on(host, "SET GLOBAL log_output = 'TABLE', GLOBAL general_log = 1");
  }
  BOOST_TEST(eventually(
      [&] { return app.query(cluster.new_read("t")), cluster.proxy->metric("rowstash_held_rows") == 50; }));
  const std::string loads =
      "SELECT COUNT(*) FROM mysql.general_log WHERE argument LIKE '%`shop`.`t`%LIMIT 50_'";
  BOOST_TEST(cluster.hosts[1].admin().value(loads) + cluster.hosts[2].admin().value(loads) != "00");
  BOOST_TEST(eventually([&] {
    const double before = cluster.replica_reads();
    cluster.hosts[0].admin("shop").query("UPDATE other SET v = v + 1");
    app.query("SELECT SUM(CRC32(v)) FROM other");
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    return cluster.proxy->metric("rowstash_refreshes_total") > 0 && cluster.replica_reads() > before;
  }));
  BOOST_TEST(eventually([&] {
    app.query(fmt::format("SELECT SUM(CRC32(v)) FROM t WHERE id <> -{}", ++cluster.unused));
    return cluster.report(1, "reads") != "0" && cluster.report(2, "reads") != "0";
  }));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::test
