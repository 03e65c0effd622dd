#include <thread>

#include "service.hpp"
#include "sql/quote.hpp"
#include "support/certificates.hpp"
#include "support/eventually.hpp"

using namespace rowstash;
using namespace std::string_literals;
using test::failure_of;
using test::mentions;
using test::url_of;

BOOST_AUTO_TEST_CASE(values_names_and_literals_stay_data) {
  test::on_each_server([](test::Database& database) {
    database.fresh_schema("conn");
    mysql::Connection connection(url_of(database, "admin"), {});
    const std::string table = sql::quote_name(sql::TableName{"conn", "odd`; name"});
    connection.query("CREATE TABLE " + table + " (t LONGTEXT, n INT) CHARSET utf8mb4");
    const std::string text = "'\"\\ 😀\0?"s + std::string(100'000, 'x');
    const std::string row = "(" + connection.quote(text) + ", NULL)";
    BOOST_TEST(connection.query("INSERT INTO " + table + " VALUES " + row + ", " + row).affected_rows == 2U);
    BOOST_TEST(connection.query("UPDATE " + table + " SET n = NULL").affected_rows == 0U);
    BOOST_CHECK(connection.query("SELECT * FROM " + table).rows ==
                std::vector(2, mysql::Row{text, std::nullopt}));

    for (const char* mode : {"''", "'ANSI_QUOTES,NO_BACKSLASH_ESCAPES'"}) {
      connection.query("SET sql_mode = "s + mode);
      BOOST_CHECK(connection.value("SELECT " + connection.quote(text)) == text);
    }
  });
}

BOOST_AUTO_TEST_CASE(the_servers_global_settings_do_not_cut_results_short) {
  const test::Database& database = test::shared_database();
  test::Client admin = database.admin();
  admin.query("SET GLOBAL sql_select_limit = 1, GLOBAL autocommit = 0");
  mysql::Connection connection(url_of(database), {});
  admin.query("SET GLOBAL sql_select_limit = DEFAULT, GLOBAL autocommit = 1");
  BOOST_CHECK(connection.query("SELECT @@autocommit UNION SELECT 2").rows ==
              std::vector<mysql::Row>({{"1"}, {"2"}}));
}

BOOST_AUTO_TEST_CASE(a_stream_ends_with_its_rows_or_an_error) {
  mysql::Connection connection(url_of(test::shared_database(), "admin"), {});
  std::size_t rows = 0;
  const auto count = [&rows](mysql::RowView row) { rows += row[0] == std::to_string(rows + 1) ? 1 : 0; };
  connection.stream("SELECT seq FROM mysql.seq_1_to_5000", count);
  BOOST_TEST(rows == 5000U);

  rows = 0;
  const char* const fails_midway =
      "SELECT IF(seq < 4000, seq, 9223372036854775807 * seq) FROM mysql.seq_1_to_5000";
  const mysql::QueryError error = failure_of([&] { connection.stream(fails_midway, count); });
  BOOST_CHECK(error.code == 1690 && error.state == "22003" && !error.lost() && rows == 3999);

  const auto give_up = [](mysql::RowView) { throw std::length_error("enough"); };
  BOOST_CHECK_THROW(connection.stream("SELECT seq FROM mysql.seq_1_to_99999999999", give_up),
                    std::length_error);
  BOOST_TEST(failure_of([&] { connection.query("DO 1"); }).lost());
}

BOOST_AUTO_TEST_CASE(a_wait_ends_by_interrupt_timeout_or_kill) {
  test::on_each_server([](test::Database& database) {
    test::Client admin = database.admin();
    admin.query("DO GET_LOCK('held', 0)");
    const char* const blocked = "DO GET_LOCK('held', 600)";

    mysql::Connection waiting(url_of(database), {}, {.read = {}});
    bool lost = false;
    std::thread waiter([&] { lost = failure_of([&] { waiting.query(blocked); }).lost(); });
    BOOST_TEST(test::eventually([&] {
      return admin.value("SELECT COUNT(*) FROM information_schema.PROCESSLIST WHERE STATE = 'User lock'") ==
             "1";
    }));
    waiting.interrupt();
    waiter.join();
    BOOST_TEST(lost);

    BOOST_TEST(failure_of([&] {
                 mysql::Connection(url_of(database), {}, {.read = std::chrono::seconds(1)}).query(blocked);
               }).lost());

    mysql::Connection killed(url_of(database), {});
    admin.query("KILL " + killed.value("SELECT CONNECTION_ID()").value_or(""));
    BOOST_TEST(failure_of([&] { killed.query(blocked); }).lost());
  });
}

BOOST_AUTO_TEST_CASE(a_refused_login_names_the_account_and_not_the_password) {
  policy::MysqlUrl url = url_of(test::shared_database());
  url.address.host = "localhost";  // The library would take this name for a Unix socket.
  url.credentials = {test::service_account, "hunter2"};
  const mysql::QueryError error = failure_of([&] { mysql::Connection(url, {}); });
  BOOST_TEST(error.code == 1045U);
  BOOST_TEST(mentions(error, "as rowstash: Access denied"));
  BOOST_TEST(!mentions(error, "hunter2"));
}

BOOST_AUTO_TEST_CASE(tls_follows_the_settings) {
  using policy::ServerTls;
  const policy::MysqlUrl plain = url_of(test::shared_database());
  BOOST_TEST(!mysql::Connection(plain, {}).is_tls());
  BOOST_TEST(mentions(failure_of([&] { mysql::Connection(plain, {.server = ServerTls::required}); }),
                      "does not offer TLS"));

  const test::Database database({.binlog = false, .tls = true});
  const policy::MysqlUrl url = url_of(database);
  BOOST_TEST(mysql::Connection(url, {}).is_tls());
  BOOST_TEST(!mysql::Connection(url, {.server = ServerTls::off}).is_tls());
  BOOST_TEST(mysql::Connection(url, {.server_ca = test::server_certificates().ca, .server_check_host = true})
                 .is_tls());
  const test::Certificates stranger;
  BOOST_TEST(failure_of([&] { mysql::Connection(url, {.server_ca = stranger.ca}); }).code == 2026U);
}
