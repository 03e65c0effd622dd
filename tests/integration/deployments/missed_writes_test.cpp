// Changes that the binary log lacks, or has late or under another name.
#include <span>

#include "shop.hpp"

namespace rowstash::test {

BOOST_AUTO_TEST_SUITE(missed_writes)

BOOST_AUTO_TEST_CASE(each_shows_and_leaves_other_tables_cached) {
  for (const Flavor flavor : flavors()) {
    const Database& database = shared_database(flavor);
    Client admin = make_shop(database);
    admin.query(
        "CREATE TABLE part (v INT) ENGINE = MyISAM; INSERT INTO part VALUES (0);"
        "CREATE TABLE whole (v INT) ENGINE = MERGE UNION = (part);"
        "CREATE PROCEDURE mysql.stop_logging() SET sql_log_bin = 0");
    const Proxy proxy(database, hour_long());
    Client app = proxy.connect(shopper);
    const auto shows = [&](Client& writer, const std::string& sql) {
      const char* const read = "SELECT v FROM part";
      for (const char* each : {first_price, second_price, read}) cached(proxy, app, each);
      const std::string before = admin.text(read);
      writer.query(sql);
      if (&writer == &admin) await_log(app);
      BOOST_TEST((app.text(read) == admin.text(read) && admin.text(read) != before), flavor << ": " << sql);
      BOOST_TEST(prices_stayed(proxy, app), flavor << ": " << sql);
    };
    shows(admin, "UPDATE whole SET v = v + 1");

    for (const std::string format : {"STATEMENT", "MIXED", "ROW"}) {
      Client writer = proxy.connect(shopper);
      writer.query("SET binlog_format = " + format);
      writer.query("BEGIN");
      writer.query("UPDATE ticks SET n = n + 1");
      shows(writer, "UPDATE part SET v = v + 1 /* " + format + " */");
      writer.query("COMMIT");
    }

    Client writer = proxy.connect(shopper);
    writer.query("CALL mysql.stop_logging()");
    shows(writer, "UPDATE part SET v = v + 1 /* after the call */");
    admin.query("DROP PROCEDURE mysql.stop_logging");
  }
}

BOOST_AUTO_TEST_CASE(a_write_through_a_temporary_merge_table_shows) {
  std::vector<const Database*> databases{&shared_database(Flavor::mariadb, false)};
  for (const Flavor flavor : flavors()) databases.push_back(&shared_database(flavor));
  for (const Database* each_server : databases) {
    const Database& database = *each_server;
    const Flavor flavor = database.flavor();
    Client admin = make_shop(database);
    admin.query(
        "CREATE TABLE part (v INT) ENGINE = MyISAM; INSERT INTO part VALUES (0); CREATE TABLE hidden (v INT);"
        "CREATE TABLE whole (v INT) ENGINE = MERGE UNION = (part);"
        "CREATE PROCEDURE merges() BEGIN CREATE TEMPORARY TABLE own LIKE whole; UPDATE own SET v = v + 1; "
        "END");
    const Proxy proxy(database, hour_long());
    Client app = proxy.connect(shopper);
    const char* const read = "SELECT v FROM part";
    // The last statement of each writes.
    const std::vector<std::string> scripts[] = {
        {"CREATE TEMPORARY TABLE own (v INT) ENGINE = MERGE UNION = (part)", "UPDATE own SET v = v + 1"},
        {"CREATE TEMPORARY TABLE hidden LIKE whole", "SELECT v FROM hidden", "UPDATE hidden SET v = v + 1"},
        {"CREATE TEMPORARY TABLE own (v INT)", "ALTER TABLE own ENGINE = MERGE UNION = (part)", "BEGIN",
         "UPDATE own SET v = v + 1"},
        {"CALL merges()"},
        {"CREATE TEMPORARY TABLE own LIKE whole", "TRUNCATE own"}};
    for (const auto& script : scripts) {
      Client writer = proxy.connect(shopper);
      for (const std::string& sql : std::span(script).first(script.size() - 1)) writer.query(sql);
      for (const char* each : {first_price, second_price}) cached(proxy, app, each);
      const std::string before = cached(proxy, app, read);
      writer.query(script.back());
      BOOST_TEST((app.text(read) == admin.text(read) && admin.text(read) != before),
                 flavor << ": " << script.front());
      // Without a binary log, a write to a table that the catalog lacks evicts everything.
      if (each_server != databases.front())
        BOOST_TEST(prices_stayed(proxy, app), flavor << ": " << script.front());
    }
  }
}

BOOST_AUTO_TEST_CASE(init_connect_may_turn_the_log_off) {
  const Database& database = shared_database();
  Client admin = make_shop(database);
  const Proxy proxy(database, hour_long());
  Client app = proxy.connect(shopper);
  admin.query(
      "CREATE USER quiet IDENTIFIED BY 'secret'; GRANT ALL ON shop.* TO quiet; GRANT BINLOG ADMIN ON *.* TO "
      "quiet;"
      "SET GLOBAL init_connect = \"IF USER() LIKE 'quiet@%' THEN SET sql_log_bin = 0; END IF\"");
  await_log(app);
  BOOST_TEST(cached(proxy, app) == "0");
  Client quiet = proxy.connect({.user = "quiet", .schema = "shop"});
  quiet.query("UPDATE t SET v = 1");
  BOOST_TEST(app.text(first_price) == "1");
  BOOST_TEST(quiet.value("SELECT @@sql_log_bin + 0") == "0");
  admin.query("SET GLOBAL init_connect = ''; DROP USER quiet");
}

BOOST_AUTO_TEST_CASE(a_local_flush_and_a_global_setting_count) {
  for (const Flavor flavor : flavors()) {
    const Database& database = shared_database(flavor);
    Client admin = make_shop(database);
    admin.query("GRANT SELECT ON t TO other; DELETE FROM mysql.tables_priv WHERE User = 'other'");
    const Proxy proxy(database, hour_long());
    Client app = proxy.connect(shopper);
    Client other = proxy.connect({.user = "other", .schema = "shop"});
    BOOST_TEST(cached(proxy, other) == "0");
    app.query("FLUSH LOCAL PRIVILEGES");
    BOOST_TEST(other.error_of(first_price) == 1142U);

    for (const char* read : {first_price, second_price}) cached(proxy, app, read);
    app.query(R"(SET GLOBAL ft_boolean_syntax = '- +><()~*:""&|')");
    BOOST_TEST(!prices_stayed(proxy, app));
    admin.query("SET GLOBAL ft_boolean_syntax = DEFAULT");
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::test
