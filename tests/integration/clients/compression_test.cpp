// Clients that speak the compressed protocol, which the server's leg never does.
#include <mysql.h>
#include <unistd.h>

#include <boost/test/unit_test.hpp>
#include <random>

#include "drivers.hpp"
#include "support/needs.hpp"
#include "support/proxy.hpp"
#include "support/read_log.hpp"

using namespace rowstash::test;

namespace {

/// Hexadecimal digits, which shrink by about half.
std::string noise(std::size_t size) {
  std::mt19937 random(3);
  std::string text(size, '0');
  for (char& digit : text) digit = "0123456789abcdef"[random() % 16];
  return text;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(compression)

BOOST_AUTO_TEST_CASE(every_kind_of_exchange_works_and_reads_hit) {
  for (const Flavor flavor : flavors()) {
    const Database& database = shared_database(flavor);
    Client admin = database.fresh_schema("shop");
    admin.query("SET GLOBAL local_infile = 1; CREATE TABLE notes (id INT PRIMARY KEY, body LONGTEXT)");
    const Proxy proxy(database);
    for (const bool tls : {true, false}) {
      BOOST_TEST_INFO_SCOPE(flavor << (tls ? ", with TLS" : ""));
      const Login login{.schema = "shop", .tls = tls, .flags = CLIENT_COMPRESS | CLIENT_LOCAL_FILES};
      Client app = proxy.connect(login);
      BOOST_TEST_REQUIRE(app.handle()->net.compress != 0);

      // The file's packets are numbered from the compressed packets before them, which are several here.
      const TempFolder folder;
      const std::string body = noise(100'000), file = folder.write("rows", "1\t" + body + "\n2\tshort\n");
      BOOST_TEST(app.query_all("DELETE FROM notes; SELECT 1; SELECT 2").size() == 3U);
      app.query("LOAD DATA LOCAL INFILE '" + file + "' INTO TABLE notes /* " + body + " */");
      BOOST_TEST(ReadLog(database).becomes_hit([&] {
        BOOST_TEST((app.text("SELECT body FROM notes ORDER BY id") == body + ";short"));
        BOOST_TEST(app.execute("SELECT body FROM notes WHERE id = ?", {2}).value() == "short");
      }));
      BOOST_TEST(app.error_of("SELECT * FROM nowhere") == 1146U);
      app.change_user(login);
      const std::string huge(tls ? 1 << 20 : 17 << 20, 'x');
      BOOST_TEST((app.value("SELECT '" + huge + "' AS echo") == huge));
      app.ping();
    }
  }
}

BOOST_AUTO_TEST_CASE(mysqls_client_may_insist_on_either_algorithm, *needs_mysql()) {
  for (const Flavor flavor : flavors()) {
    const Database& database = shared_database(flavor);
    const Proxy proxy(database);
    const CommandLine read{"-e",
                           "SELECT REPEAT('ab', 100000) AS first; SELECT '" + noise(50'000) + "' AS second"};
    const std::string direct = output_of(shell(Flavor::mysql, database.port()) + read);
    for (const std::string algorithm : {"zlib", "zstd"})
      BOOST_TEST((output_of(shell(Flavor::mysql, proxy.port()) +
                            CommandLine{"--compression-algorithms=" + algorithm} + read) == direct),
                 algorithm << " on " << flavor);
  }
}

BOOST_AUTO_TEST_CASE(a_damaged_packet_ends_only_its_own_connection) {
  const Proxy proxy(shared_database(), {.config = "log_level = 'debug'"});
  Client app = proxy.connect({.flags = CLIENT_COMPRESS}), other = proxy.connect({.flags = CLIENT_COMPRESS});
  const std::string damaged("\3\0\0\0\x40\0\0abc", 10);
  BOOST_TEST_REQUIRE(write(mysql_get_socket(app.handle()), damaged.data(), damaged.size()) == 10);
  BOOST_TEST(proxy.logs("a compressed packet is damaged"));
  BOOST_TEST(app.error_of("DO 1") != 0U);
  BOOST_TEST(other.value("SELECT 1") == "1");
}

BOOST_AUTO_TEST_SUITE_END()
