// The proxy's two sides of a login with a known password, played against each other.
#include <boost/test/unit_test.hpp>

#include "samples.hpp"
#include "wire/account_login.hpp"
#include "wire/password_cipher.hpp"
#include "wire/password_proof.hpp"

namespace rowstash::wire {
namespace {

constexpr Capabilities with_plugins = classic | capability::secure_connection | capability::plugin_auth |
                                      capability::with_schema | capability::not_mariadb;
const std::string server_nonce = "ABCDEFGHIJKLMNOPQRST";

std::string greeting_by(std::string_view plugin, Capabilities capabilities = with_plugins) {
  std::string out = "\n8.4.2\0\x2A\0\0\0"s + server_nonce.substr(0, 8) + '\0';
  put_fixed(out, capabilities, 2);
  out += "\x2D\2\0"s;
  put_fixed(out, capabilities >> 16, 2);
  put_fixed(out, 21, 7);
  put_fixed(out, 0, 4);
  return out + server_nonce.substr(8) + '\0' + std::string(plugin) + '\0';
}

Frame only_frame(const std::string& bytes) {
  const Frame frame = first_frame(bytes).value();
  BOOST_TEST(frame.size() == bytes.size());
  return frame;
}

/// A client with this password, and a proxy that has greeted it and has its answer.
struct GreetedHere {
  GreetedHere(std::string_view plugin, const std::string& password)
      : client({.capabilities = classic, .user = "app", .schema = "shop"}, password, Login::Use::never) {
    const Login::Step greeted = proxy.greet(greeting_by(plugin), 7);
    BOOST_CHECK(answer(greeted) == Login::Next::choose_account);
  }
  Login::Next answer(const Login::Step& step) {
    return proxy.on_client(only_frame(client.on_server(only_frame(step.to_client)).to_server)).next;
  }

  AccountLogin client;
  Login proxy{{}};
};

}  // namespace

BOOST_AUTO_TEST_SUITE(own_logins)

BOOST_AUTO_TEST_CASE(a_password_is_checked_here_by_either_plugin) {
  for (const std::string_view plugin : {native_password, caching_sha2}) {
    for (const std::string password : {"secret", ""}) {
      GreetedHere login(plugin, password);
      BOOST_TEST(login.client.greeting().connection_id == 7U);
      BOOST_TEST(login.client.greeting().nonce != server_nonce);
      BOOST_CHECK(login.proxy.take_proof().next == Login::Next::check_password);
      for (const std::string_view guess : {"secret", "secreT", "secre", ""})
        BOOST_TEST(login.proxy.has_proved(guess) == (guess == password));
      const bool says_fast = plugin == caching_sha2 && !password.empty();
      BOOST_TEST(login.proxy.conclude(ok_packet()).to_client ==
                 (says_fast ? framed({"\1\3", ok_packet()}, 2) : framed({ok_packet()}, 2)));
    }
  }
}

BOOST_AUTO_TEST_CASE(a_denial_reads_like_the_servers) {
  GreetedHere login(native_password, "wrong");
  BOOST_TEST(login.proxy.deny("10.0.0.1").to_client ==
             framed({"\xFF\x15\x04#28000Access denied for user 'app'@'10.0.0.1' (using password: YES)"}, 2));
}

BOOST_AUTO_TEST_CASE(a_change_of_user_needs_a_new_proof) {
  GreetedHere login(caching_sha2, "secret");
  const AccountLogin::Step change = login.client.change_user("other", "secret");
  BOOST_CHECK(login.proxy.change_user(only_frame(change.to_server)).next == Login::Next::choose_account);
  const Login::Step asked = login.proxy.take_proof();
  BOOST_TEST(!login.proxy.has_proved("secret"));
  BOOST_CHECK(login.answer(asked) == Login::Next::check_password);
  BOOST_TEST((login.proxy.has_proved("secret") && login.proxy.hello().schema == "other"));
}

BOOST_AUTO_TEST_CASE(another_account_is_passed_on_with_the_servers_own_switch) {
  GreetedHere login(caching_sha2, "secret");
  BOOST_CHECK(login.proxy.pass_on(false).next == Login::Next::connect_server);
  const Login::Step sent = login.proxy.on_server({0, greeting_by(caching_sha2)});
  const Hello hello = parse_hello(only_frame(sent.to_server).payload).value();
  BOOST_TEST((hello.user == "app" && hello.schema == "shop" && hello.collation == 0x2D));
  BOOST_TEST((hello.proof.empty() && !has_password_proof(hello.plugin) && login.proxy.server_id() == 42));

  const std::string request = "\xFE" + std::string(native_password) + '\0' + server_nonce + '\0';
  const Login::Step passed = login.proxy.on_server({2, request});
  const AccountLogin::Step proof = login.client.on_server(only_frame(passed.to_client));
  BOOST_TEST(login.proxy.on_client(only_frame(proof.to_server)).to_server ==
             framed({password_proof(native_password, "secret", server_nonce)}, 3));
  BOOST_CHECK(login.proxy.on_server({4, ok_packet()}).next == Login::Next::accepted);
}

BOOST_AUTO_TEST_CASE(the_proxys_password_goes_in_clear_only_under_tls) {
  for (const Login::Use tls : {Login::Use::never, Login::Use::always}) {
    AccountLogin login({.capabilities = classic, .user = "app"}, "secret", tls);
    const AccountLogin::Step first =
        login.on_server({0, greeting_by(caching_sha2, with_plugins | capability::tls)});
    BOOST_TEST((first.next == AccountLogin::Next::start_tls) == (tls == Login::Use::always));
    AccountLogin::Step step = login.on_server({2, full_auth_needed});
    if (tls == Login::Use::always) {
      BOOST_TEST(step.to_server == framed({"secret\0"s}, 3));
      continue;
    }
    BOOST_TEST(step.to_server == framed({"\2"}, 3));
    step = login.on_server({4, "\1" + own_public_key()});
    BOOST_TEST(decrypt_password(only_frame(step.to_server).payload, server_nonce).value() == "secret\0"s);
    step = login.on_server({6, "\xFEmysql_clear_password\0"s});
    BOOST_TEST((step.next == AccountLogin::Next::failed && step.to_server.empty()));
  }
  AccountLogin login({.capabilities = classic, .user = "app"}, "secret", Login::Use::always);
  const AccountLogin::Step step = login.on_server({0, greeting_by(caching_sha2)});
  BOOST_TEST((step.next == AccountLogin::Next::failed && step.to_server.empty()));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::wire
