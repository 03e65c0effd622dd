// Other tests prove a hit by the absence of a read, so the means of seeing reads is itself tested.
#include <boost/test/unit_test.hpp>
#include <csignal>
#include <thread>

#include "support/read_log.hpp"
#include "support/redis_server.hpp"

using namespace rowstash::test;

BOOST_AUTO_TEST_CASE(the_read_log_sees_the_reads_of_apps_only) {
  for (const Flavor flavor : flavors()) {
    BOOST_TEST_INFO_SCOPE(flavor);
    const Database& database = shared_database(flavor);
    database.fresh_schema("seen").query(
        "CREATE TABLE t (a INT, b TEXT); INSERT INTO t VALUES (1, 'x'), (2, NULL)");
    Client app = database.connect({.schema = "seen"});
    Client early = database.connect({.user = service_account});
    ReadLog reads(database);
    Client late = database.connect({.user = service_account});

    BOOST_TEST(reads.reached([&] { BOOST_TEST(app.text("/* a */\nselect * FROM t") == "1,x;2,NULL"); }));
    BOOST_TEST(reads.reached(
        [&] { BOOST_TEST(app.execute("SELECT * FROM t WHERE a > ?", {0}).text() == "1,x;2,NULL"); }));
    BOOST_TEST(!reads.reached([&] {
      app.prepare("SELECT 1");
      app.query("SELECT 1\n/* rowstash probe */");
      early.query("SELECT 1");
      late.query("SELECT 1");
    }));
    BOOST_TEST(late.error_of("DELETE FROM seen.t") == 1142U);
  }
}

BOOST_AUTO_TEST_CASE(a_killed_database_returns_with_its_commits_and_new_options) {
  Database& database = shared_database();
  database.fresh_schema("kept").query("CREATE TABLE t (a INT); INSERT INTO t VALUES (7)");
  database.kill();
  BOOST_CHECK_THROW(database.connect(), SqlError);
  database.options().tls = true;
  database.start();
  Client client = database.connect({.tls = true});
  BOOST_TEST(client.encrypted());
  BOOST_TEST(client.value("SELECT a FROM kept.t") == "7");
}

BOOST_AUTO_TEST_CASE(redis_returns_with_its_last_snapshot) {
  RedisServer redis({.password = "word", .tls = true});
  redis.command({"SET", "old", "1"});
  redis.command({"SAVE"});
  redis.command({"SET", "new", "1"});
  redis.freeze();
  redis.restart();
  BOOST_TEST(redis.keys() == CommandLine{"old"});
}

BOOST_AUTO_TEST_CASE(a_process_outlives_the_thread_that_started_it) {
  Process process;
  std::thread([&] { process.start({"sleep", "600"}); }).join();
  BOOST_TEST(run({"sh", "-c", "exit 3"}).status == 3);
  BOOST_TEST(process.stop() == 128 + SIGTERM);
}
