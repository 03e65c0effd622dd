#include <mysql.h>

#include <future>

#include "site.hpp"

using namespace rowstash::test;

BOOST_AUTO_TEST_CASE(packets_around_sixteen_megabytes_pass_both_ways) {
  const Site site;
  Client client = site.connect();
  for (const std::size_t size : {0xFFFFFFU - 18, 0xFFFFFFU - 4, 17'000'000U}) {
    BOOST_TEST_INFO_SCOPE(size);
    const std::string text(size, 'x');
    BOOST_TEST((client.value("SELECT REPEAT('x', " + std::to_string(size) + ") FROM t LIMIT 1") == text));
    BOOST_TEST(client.value("SELECT LENGTH('" + text + "')x") == std::to_string(size));
  }
  BOOST_TEST(client.execute("SELECT LENGTH(?)", {std::string(17'000'000, 'y')}).value() == "17000000");
}

BOOST_AUTO_TEST_CASE(several_results_and_files_are_relayed_and_their_writes_are_seen) {
  for (const Flavor flavor : flavors()) {
    BOOST_TEST_INFO_SCOPE(flavor);
    Site site(flavor, {}, flavor == Flavor::mysql);
    site.admin.query("SET GLOBAL local_infile = 1");
    site.admin.query("CREATE PROCEDURE p() BEGIN SELECT 1; UPDATE t SET v = v + 1; SELECT 2; END");
    ReadLog reads(site.database);
    Client reader = site.connect();
    Client writer = site.proxy.connect({.schema = "site", .flags = CLIENT_LOCAL_FILES});
    const auto cache_sum = [&](const char* sum) {
      BOOST_TEST(reads.becomes_hit([&] { BOOST_TEST(reader.value("SELECT SUM(v) FROM t") == sum); }));
    };
    cache_sum("60");
    BOOST_TEST(writer.query_all("CALL p()").at(1).value() == "2");
    cache_sum("63");
    BOOST_TEST(writer.error_of("DELETE FROM t WHERE id = 3; SELECT * FROM nowhere; DELETE FROM t") == 1146U);
    cache_sum("32");

    std::string lines;
    for (int id = 10; id < 20'010; ++id) lines += std::to_string(id) + "\t1\n";
    const TempFolder folder;
    const std::string file = folder.write("rows", lines);
    BOOST_TEST(writer.query("LOAD DATA LOCAL INFILE '" + file + "' INTO TABLE t").affected == 20'000U);
    cache_sum("20032");
  }
}

BOOST_AUTO_TEST_CASE(a_write_is_seen_once_its_own_ok_has_come_though_the_command_goes_on) {
  Site site(Flavor::mariadb, {}, false);
  ReadLog reads(site.database);
  Client reader = site.connect();
  Client writer = site.connect();
  BOOST_TEST(reads.becomes_hit([&] { reader.query("SELECT v FROM t WHERE id = 1"); }));
  site.admin.query("DO GET_LOCK('gate', 0)");
  // The server flushes a result once it outgrows its buffer.
  BOOST_REQUIRE(mysql_query(writer.handle(),
                            "UPDATE t SET v = 11 WHERE id = 1; SELECT REPEAT('x', 100000); "
                            "DO GET_LOCK('gate', 60)") == 0);
  BOOST_TEST(reader.value("SELECT v FROM t WHERE id = 1") == "11");
}

BOOST_AUTO_TEST_CASE(pipelined_commands_are_answered_in_order) {
  Site site(Flavor::mariadb, {}, false);
  site.admin.query("CREATE USER IF NOT EXISTS piper; GRANT ALL ON site.* TO piper");
  const Socket socket(site.proxy.port());
  log_in_by_hand(socket, "piper");
  const std::string read = packet("\x03SELECT v FROM site.t WHERE id = 1");
  const std::string write = packet("\x03UPDATE site.t SET v = v + 1 WHERE id = 1");
  std::string all;
  for (int i = 0; i < 50; ++i) all.append(read).append(read).append(read).append(write);
  socket.send(all);
  for (int value = 10; value < 60; ++value) {
    for (int i = 0; i < 3; ++i) {
      for (int skipped = 0; skipped < 3; ++skipped) next_payload(socket);
      BOOST_REQUIRE(next_payload(socket) == "\x02" + std::to_string(value));
      next_payload(socket);
    }
    BOOST_REQUIRE(next_payload(socket).starts_with('\0'));
  }
}

BOOST_AUTO_TEST_CASE(cursors_and_long_data_reach_the_server) {
  for (const Flavor flavor : flavors()) {
    BOOST_TEST_INFO_SCOPE(flavor);
    const Site site(flavor);
    ReadLog reads(site.database);
    Client client = site.connect();
    Statement rows = client.prepare("SELECT v FROM t WHERE id > ? ORDER BY id");
    BOOST_TEST(reads.becomes_hit([&] { rows.execute({1}); }));
    const unsigned long cursor = CURSOR_TYPE_READ_ONLY;
    mysql_stmt_attr_set(rows.handle(), STMT_ATTR_CURSOR_TYPE, &cursor);
    // Older MySQL leaves an execute that opens a cursor out of its general log.
    Client admin = site.database.admin();
    const std::string executes = admin.text("SHOW GLOBAL STATUS LIKE 'Com_stmt_execute'");
    BOOST_TEST(rows.execute({1}).text() == "20;30");
    BOOST_TEST(admin.text("SHOW GLOBAL STATUS LIKE 'Com_stmt_execute'") != executes);

    Statement count = client.prepare("SELECT COUNT(*) FROM t WHERE LENGTH(?) > id");
    for (const char* data : {"ab", "abc", "ab"}) {
      MYSQL_BIND parameter{.buffer_type = MYSQL_TYPE_BLOB};
      int found = 0;
      MYSQL_BIND column{.buffer = &found, .buffer_type = MYSQL_TYPE_LONG};
      mysql_stmt_bind_param(count.handle(), &parameter);
      mysql_stmt_send_long_data(count.handle(), 0, data, std::strlen(data));
      BOOST_REQUIRE(mysql_stmt_execute(count.handle()) == 0);
      mysql_stmt_bind_result(count.handle(), &column);
      while (mysql_stmt_fetch(count.handle()) == 0)
        BOOST_TEST(found + 1 == static_cast<int>(std::strlen(data)));
    }
  }
}

BOOST_AUTO_TEST_CASE(kill_reaches_a_running_statement_and_an_idle_connection) {
  for (const Flavor flavor : flavors()) {
    BOOST_TEST_INFO_SCOPE(flavor);
    Site site(flavor);
    Client victim = site.connect();
    Client killer = site.connect();
    auto slept = std::async([&] { return victim.error_of("SELECT * FROM t WHERE SLEEP(60)"); });
    BOOST_REQUIRE(site.runs("SLEEP(60)"));
    killer.query("KILL QUERY " + std::to_string(victim.id()));
    BOOST_TEST(slept.get() == 1317U);

    ReadLog reads(site.database);
    BOOST_TEST(reads.becomes_hit([&] { victim.query("SELECT * FROM t"); }));
    killer.query("KILL " + std::to_string(victim.id()));
    BOOST_TEST(eventually([&] { return victim.error_of("SELECT * FROM t") != 0; }));
  }
}

BOOST_AUTO_TEST_CASE(the_server_sees_a_client_leave_in_the_middle_of_a_statement) {
  Site site;
  site.admin.query("CREATE USER IF NOT EXISTS bare; DO GET_LOCK('held', 0)");
  {
    const Socket socket(site.proxy.port());
    log_in_by_hand(socket, "bare");
    socket.send(packet("\x03SELECT GET_LOCK('held', 600)"));
    BOOST_REQUIRE(site.runs("600)"));
  }
  BOOST_TEST(site.runs("600)", 0));
}

BOOST_AUTO_TEST_CASE(a_connection_that_only_hits_is_not_closed_as_idle) {
  const Site site;
  Client client = site.connect();
  client.query("SET wait_timeout = 2");
  const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(3);
  while (std::chrono::steady_clock::now() < end) {
    BOOST_REQUIRE(client.value("SELECT v FROM t WHERE id = 1") == "10");
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  BOOST_TEST(client.value("SELECT @@wait_timeout") == "2");
}
