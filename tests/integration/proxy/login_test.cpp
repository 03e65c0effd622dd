#include "site.hpp"
#include "support/certificates.hpp"
#include "support/needs.hpp"

using namespace rowstash::test;

namespace {

bool server_leg_is_tls(Client& client) {
  return !client.query("SHOW SESSION STATUS LIKE 'Ssl_cipher'").rows.at(0).at(1).empty();
}

}  // namespace

BOOST_AUTO_TEST_CASE(the_server_decides_who_logs_in) {
  for (const Flavor flavor : flavors()) {
    BOOST_TEST_INFO_SCOPE(flavor);
    const Site site(flavor);
    BOOST_TEST(site.connect().value("SELECT CURRENT_USER()") == "app@%");
    BOOST_TEST(error_in([&] { site.proxy.connect({.password = "wrong horse"}); }) == 1045U);
    BOOST_TEST(error_in([&] { site.proxy.connect({.user = "other", .schema = "site"}); }) == 1044U);
    BOOST_TEST(!contains(site.proxy.log(), "wrong horse"));
    BOOST_TEST(!contains(site.proxy.log(), account_password));
  }
}

BOOST_AUTO_TEST_CASE(a_first_caching_sha2_login_works_in_every_mix_of_legs, *needs_mysql()) {
  for (const std::string server : {"off", "follow", "required"}) {
    Site site(Flavor::mysql, {.config = "[tls]\nserver = '" + server + "'"});
    for (const bool tls : {false, true}) {
      BOOST_TEST_INFO_SCOPE(server << ", client TLS " << tls);
      site.admin.query("FLUSH PRIVILEGES");  // Empties the server's cache of passwords.
      BOOST_TEST(error_in([&] { site.proxy.connect({.password = "wrong", .tls = tls}); }) == 1045U);
      Client client = site.proxy.connect({.tls = tls});
      BOOST_TEST(client.encrypted() == tls);
      BOOST_TEST(server_leg_is_tls(client) == (server == "required" || (server == "follow" && tls)));
      site.admin.query("FLUSH PRIVILEGES");
      client.change_user({.user = "other"});
      BOOST_TEST(client.value("SELECT CURRENT_USER()") == "other@%");
    }
  }
}

BOOST_AUTO_TEST_CASE(an_account_that_requires_tls_cannot_use_a_plain_client_leg) {
  const Database mariadb({.tls = true});
  for (const Flavor flavor : flavors()) {
    const Database& database = flavor == Flavor::mariadb ? mariadb : shared_database(flavor);
    database.admin().query("CREATE USER IF NOT EXISTS strict IDENTIFIED BY 'secret' REQUIRE SSL");
    for (const std::string server : {"follow", "required"}) {
      BOOST_TEST_INFO_SCOPE(flavor << ", " << server);
      const Proxy proxy(database, {.config = "[tls]\nserver = '" + server + "'"});
      BOOST_TEST(proxy.connect({.user = "strict", .tls = true}).value("SELECT 1") == "1");
      BOOST_TEST(error_in([&] { proxy.connect({.user = "strict"}); }) == 1045U);
      Client plain = proxy.connect();
      BOOST_TEST(error_in([&] { plain.change_user({.user = "strict"}); }) == 1045U);
    }
  }

  const Certificates& files = server_certificates();
  const Proxy checked(mariadb, {.config = "[tls]\nclients = 'required'\ncertificate = '" + files.certificate +
                                          "'\nkey = '" + files.key + "'\nserver_ca = '" + files.ca +
                                          "'\nserver_check_host = true\nserver = 'required'"});
  Client verifying = checked.connect({.ca = files.ca});
  BOOST_TEST(server_leg_is_tls(verifying));
  BOOST_TEST(error_in([&] { checked.connect(); }) == 1045U);
}

BOOST_AUTO_TEST_CASE(a_changed_user_gets_none_of_the_old_one_s_entries) {
  for (const Flavor flavor : flavors()) {
    BOOST_TEST_INFO_SCOPE(flavor);
    const Site site(flavor);
    ReadLog reads(site.database);
    Client client = site.connect();
    const std::string sql = "SELECT v FROM site.t WHERE id = 1";
    BOOST_TEST(reads.becomes_hit([&] { client.query(sql); }));
    client.change_user({.user = "other"});
    BOOST_TEST(client.error_of(sql) == 1142U);
    client.change_user({.schema = "site"});
    BOOST_TEST(!reads.reached([&] { BOOST_TEST(client.value(sql) == "10"); }));
  }
}

BOOST_AUTO_TEST_CASE(a_bad_login_or_packet_ends_only_its_connection) {
  Site site(Flavor::mariadb, {.config = "login_timeout = '2s'"});
  site.admin.query("CREATE USER IF NOT EXISTS bare");
  Client bystander = site.connect();
  const Socket stalled(site.proxy.port());

  const std::pair<std::string, const char*> logins[] = {{packet("nonsense", 1), "malformed"},
                                                        {packet(std::string(40, '\x02'), 7), "out of order"},
                                                        {"\xFF\xFF\xFF\x01", "too large"}};
  for (const auto& [bytes, reason] : logins) {
    const Socket socket(site.proxy.port());
    next_payload(socket);
    socket.send(bytes);
    BOOST_TEST(contains(socket.receive_all(), reason));
    BOOST_TEST(site.proxy.logs(reason));
  }

  const Socket disordered(site.proxy.port());
  log_in_by_hand(disordered, "bare");
  disordered.send(packet("\x03SELECT 1", 5));
  BOOST_TEST(contains(disordered.receive_all(), "out of order"));

  Client greedy = site.connect();
  BOOST_TEST(greedy.error_of("SELECT '" + std::string(70 << 20, 'x') + "'") != 0U);

  stalled.receive_all();
  BOOST_TEST(site.proxy.logs("did not finish its login: timed out"));
  BOOST_TEST(bystander.value("SELECT v FROM t WHERE id = 2") == "20");
}

BOOST_AUTO_TEST_CASE(a_client_is_told_that_the_server_is_down) {
  Database database({.binlog = false});
  const Proxy proxy(database);
  Client old = proxy.connect();
  database.kill();
  BOOST_TEST(old.error_of("SELECT 1") >= 2000U);
  BOOST_CHECK_EXCEPTION(proxy.connect(), SqlError, [&](const SqlError& error) {
    return contains(error.what(), "cannot reach the server at " + loopback(database.port()));
  });
  database.start();
  BOOST_TEST(proxy.connect().value("SELECT 1") == "1");
}
