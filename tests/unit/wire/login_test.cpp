#include "wire/login.hpp"

#include <boost/test/unit_test.hpp>

#include "samples.hpp"
#include "wire/password_cipher.hpp"

namespace rowstash::wire {
namespace {

using Next = Login::Next;
using Use = Login::Use;

constexpr Capabilities plain =
    classic | capability::secure_connection | capability::plugin_auth | capability::with_schema;
constexpr Capabilities secure = plain | capability::tls;
const std::string nonce = "abcdefghijklmnopqrst";
const std::string sha2 = "caching_sha2_password";

std::string greeting_packet(Capabilities capabilities) {
  std::string out =
      "\x0A"
      "10.11.0\0\x2A\0\0\0"s +
      nonce.substr(0, 8) + '\0';
  put_fixed(out, capabilities, 2);
  out += "\x2D\2\0"s;
  put_fixed(out, capabilities >> 16, 2);
  put_fixed(out, 21, 7);
  put_fixed(out, capabilities >> 32, 4);
  return out + nonce.substr(8) + '\0' + sha2 + '\0';
}

std::string hello_packet(Capabilities capabilities, const std::string& plugin = sha2) {
  std::string out;
  put_fixed(out, capabilities, 4);
  out += std::string(24, '\0');
  put_fixed(out, capabilities >> 32, 4);
  return out + "app\0\3keyshop\0"s + plugin + '\0';
}

void expect_step(const Login::Step& step, Next next, const std::string& to_client,
                 const std::string& to_server) {
  BOOST_TEST(static_cast<int>(step.next) == static_cast<int>(next), step.reason);
  BOOST_TEST(step.to_client == to_client);
  BOOST_TEST(step.to_server == to_server);
}

void expect_refusal(const Login::Step& step, std::uint16_t code, const std::string& cause) {
  BOOST_CHECK(step.next == Next::refused && step.to_server.empty());
  const Error error = parse_error(step.to_client.substr(header_size));
  BOOST_TEST(error.code == code);
  BOOST_TEST(error.message.find(cause) != std::string::npos, error.message);
}

/// A login that has greeted its client, and has secured that leg if asked to.
Login greeted(const Login::Options& options, Capabilities server, bool client_tls = false) {
  Login login(options);
  login.on_server({0, greeting_packet(server)});
  if (!client_tls) return login;
  expect_step(login.on_client({1, hello_packet(secure).substr(0, hello_prefix_size)}), Next::client_tls, "",
              "");
  expect_step(login.on_secured(), Next::read_client, "", "");
  return login;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(logging_in)

BOOST_AUTO_TEST_CASE(masks_what_the_proxy_cannot_relay) {
  const Capabilities cached_metadata = 1ULL << 36, optional_metadata = 1 << 25;
  const Capabilities kept = plain | capability::extended_metadata;
  const Capabilities all = kept | capability::compress | cached_metadata | optional_metadata;
  Login login({});
  expect_step(login.on_server({0, greeting_packet(all)}), Next::read_client,
              framed({greeting_packet(kept | capability::tls | capability::compress | capability::zstd)}, 0),
              "");
  expect_step(login.on_client({1, hello_packet(all | capability::deprecate_eof)}), Next::read_server, "",
              framed({hello_packet(kept)}));
  expect_step(login.on_server({2, "\1\3"}), Next::read_server, framed({"\1\3"}, 2), "");
  expect_step(login.on_server({3, ok_packet()}), Next::accepted, framed({ok_packet()}, 3), "");
  BOOST_TEST((login.compression() == CompressionAlgorithm::zlib));
  BOOST_TEST(
      (login.hello().user == "app" && login.hello().schema == "shop" && login.hello().capabilities == kept));
  BOOST_TEST(
      (login.greeting().connection_id == 42 && login.greeting().nonce == nonce && login.status() == 2));

  const std::string change = "\x11other\0\3keyblog\0\x2D\0"s + sha2 + '\0';
  expect_step(login.change_user({0, change}), Next::read_server, "", framed({change}, 0));
  expect_step(login.on_server({1, error_packet}), Next::denied, framed({error_packet}), "");
  BOOST_TEST((login.hello().user == "other" && login.hello().schema == "blog"));
}

BOOST_AUTO_TEST_CASE(encrypts_a_tls_clients_password_for_a_plain_server) {
  Login login = greeted({}, plain, true);
  expect_step(login.on_client({2, hello_packet(secure, "mysql_native_password")}), Next::read_server, "",
              framed({hello_packet(plain, "mysql_native_password")}));
  const std::string second_nonce(20, 'n');
  const std::string change = "\xFE" + sha2 + '\0' + second_nonce + '\0';
  expect_step(login.on_server({2, change}), Next::read_client, framed({change}, 3), "");
  expect_step(login.on_client({4, "scramble"}), Next::read_server, "", framed({"scramble"}, 3));
  expect_step(login.on_server({4, "\1\4"}), Next::read_client, framed({"\1\4"}, 5), "");
  expect_step(login.on_client({6, "secret\0"s}), Next::read_server, "", framed({"\2"}, 5));
  const Login::Step sent = login.on_server({6, '\1' + own_public_key()});
  BOOST_CHECK(decrypt_password(sent.to_server.substr(header_size), second_nonce) == "secret\0"s);
  expect_step(login.on_server({8, ok_packet()}), Next::accepted, framed({ok_packet()}, 7), "");
}

BOOST_AUTO_TEST_CASE(decrypts_a_plain_clients_password_for_a_tls_server) {
  Login login = greeted({.server_tls = Use::always}, secure);
  expect_step(login.on_client({1, hello_packet(plain)}), Next::server_tls, "",
              framed({hello_packet(secure).substr(0, hello_prefix_size)}));
  expect_step(login.on_secured(), Next::read_server, "", framed({hello_packet(secure)}, 2));
  expect_step(login.on_server({3, "\1\4"}), Next::read_client, framed({"\1\4"}, 2), "");
  expect_step(login.on_client({3, "\2"}), Next::read_client, framed({'\1' + own_public_key()}, 4), "");
  expect_refusal(Login(login).on_client({5, "not encrypted"}), 1045, "proxy's key");

  const std::string cipher = encrypt_password("secret\0"s, nonce, own_public_key()).value_or("");
  expect_step(login.on_client({5, cipher}), Next::read_server, "", framed({"secret\0"s}, 4));
  expect_step(login.on_server({5, ok_packet()}), Next::check_account, "", "");
  expect_refusal(Login(login).on_checked(false), 1045, "must connect with TLS");
  expect_step(login.on_checked(true), Next::accepted, framed({ok_packet()}, 6), "");
}

BOOST_AUTO_TEST_CASE(no_password_crosses_a_plain_leg_in_clear) {
  for (const std::string plugin : {"mysql_clear_password", "dialog", "sha256_password"}) {
    expect_refusal(greeted({}, plain, true).on_client({2, hello_packet(secure, plugin)}), 1251, plugin);
    Login switched = greeted({}, plain, true);
    switched.on_client({2, hello_packet(secure)});
    expect_refusal(switched.on_server({2, "\xFE" + plugin + '\0'}), 1251, plugin);
    BOOST_CHECK(greeted({}, secure, true).on_client({2, hello_packet(secure, plugin)}).next ==
                Next::server_tls);
  }
}

BOOST_AUTO_TEST_CASE(refusals_name_their_cause) {
  expect_refusal(Login({}).on_server({0, "SSH-2.0"}), 1043, "not MySQL's");
  expect_refusal(Login({.server_tls = Use::always}).on_server({0, greeting_packet(plain)}), 1043,
                 "does not offer");
  expect_refusal(greeted({.client_tls = Use::always}, plain).on_client({1, hello_packet(plain)}), 1045,
                 "must use TLS");
  expect_refusal(greeted({.client_tls = Use::never}, secure).on_client({1, hello_packet(secure)}), 1043,
                 "turned off");
  expect_refusal(greeted({}, plain).on_client({7, hello_packet(plain)}), 1043, "out of order");
  for (std::size_t size = 0; size < hello_prefix_size + 8; ++size)
    expect_refusal(greeted({}, plain).on_client({1, hello_packet(plain).substr(0, size)}), 1043, "malformed");
  expect_step(Login({}).on_server({0, error_packet}), Next::denied, framed({error_packet}, 0), "");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::wire
