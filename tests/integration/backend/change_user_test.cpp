// A change of user has two bytes for its collation, and a first login has one.
#include <boost/test/unit_test.hpp>

#include "backend/logins.hpp"
#include "support/eventually.hpp"
#include "support/proxy.hpp"
#include "wire/commands.hpp"

namespace rowstash::backend {
namespace {

/// Logs in as `from`, changes to `to`, and gives the row of the character sets that the session then has, and
/// the rows after each of two resets.
io::Task<std::string> sets_after_change(std::uint16_t port, std::string from, std::string to,
                                        std::uint16_t collation) {
  ServerConnection server;
  server.capabilities = wire::capability::protocol_41;
  const Destination destination{.address = {"127.0.0.1", port}, .login_timeout = test::patience};
  const auto as = [&](const std::string& user, std::uint16_t named) {
    return wire::AccountLogin({.capabilities = server.capabilities, .user = user, .collation = named},
                              test::account_password, wire::Login::Use::never);
  };
  wire::AccountLogin first = as(from, 0), second = as(to, collation);
  LoginEnd end = co_await log_in_as(server.stream, first, destination);
  BOOST_TEST_REQUIRE(end.accepted(), end.reply);
  second.on_server({.payload = first.greeting_payload()});
  wire::AccountLogin::Step change = second.change_user("", test::account_password);
  end = co_await follow_login(server.stream, second, std::move(change), destination);
  BOOST_TEST_REQUIRE(end.accepted(), end.reply);
  const std::string query = wire::encode_query(
      "SELECT @@character_set_client, @@character_set_results, @@collation_connection, 'a' = 'a '",
      server.capabilities);
  const std::string reset(1, static_cast<char>(wire::Command::reset_connection));
  std::string rows;
  for (int i = 0; i < 3; ++i) {
    if (i > 0) co_await server.ask(reset);
    const OwnReply reply = co_await server.ask(query);
    BOOST_TEST_REQUIRE(reply.result.has_value());
    rows += reply.result->rows;
  }
  co_await quit(server.stream);
  co_return rows;
}

}  // namespace

BOOST_AUTO_TEST_CASE(a_change_of_user_keeps_a_collation_of_two_bytes) {
  for (const test::Flavor flavor : test::flavors()) {
    const test::Database& database = test::shared_database(flavor);
    const bool is_mysql = flavor == test::Flavor::mysql;
    const std::uint16_t collation = is_mysql ? 309 : 1071;
    const test::Proxy plain(database),
        pooled(database, {.config = "[[pool]]\nuser = 'app'\npassword = 'secret'"});
    io::Loop loop;
    const std::string direct = loop.block_on(sets_after_change(database.port(), "admin", "app", collation));
    BOOST_TEST(direct.find(is_mysql ? "utf8mb4_0900_bin" : "latin1_nopad_bin") != std::string::npos, direct);
    for (const test::Proxy* proxy : {&plain, &pooled}) {
      for (const std::string from : {"app", "admin"}) {
        for (const std::string to : {"app", "admin"}) {
          BOOST_TEST_INFO_SCOPE(flavor << ", pooled " << (proxy == &pooled) << ": " << from << " to " << to);
          BOOST_TEST(loop.block_on(sets_after_change(proxy->port(), from, to, collation)) == direct);
        }
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(a_reset_returns_to_the_clients_own_login) {
  for (const test::Flavor flavor : test::flavors()) {
    const test::Database& database = test::shared_database(flavor);
    const test::Proxy plain(database),
        pooled(database, {.config = "[[pool]]\nuser = 'app'\npassword = 'secret'"});
    const auto sets_after_resets = [](std::uint16_t port) {
      std::string sets;
      for (const char* charset : {"latin1", "latin1", "latin1", "utf8mb4", "cp1251", "latin1"}) {
        test::Client client(port, {.charset = charset});
        client.query("SET NAMES utf8mb4");
        client.reset();
        sets += client.text("SELECT @@character_set_client, @@collation_connection") + ' ';
      }
      return sets;
    };
    const std::string direct = sets_after_resets(database.port());
    BOOST_TEST(sets_after_resets(plain.port()) == direct);
    BOOST_TEST(sets_after_resets(pooled.port()) == direct);
  }
}

}  // namespace rowstash::backend
