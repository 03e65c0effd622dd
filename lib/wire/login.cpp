#include "wire/login.hpp"

#include <fmt/format.h>

#include <utility>

#include "wire/password_cipher.hpp"
#include "wire/password_proof.hpp"

namespace rowstash::wire {

Login::Step Login::on_server(const Frame& frame) {
  server_sequence_ = frame.sequence + 1;
  if (frame.payload.starts_with(marker::error)) {
    Error error = parse_error(frame.payload);
    if (error.code != access_denied || !options_.needs_certificate ||
        !options_.needs_certificate(hello_.user))
      return tell_client(frame.payload, Next::denied);
    error.message +=
        "; Rowstash: an account with REQUIRE X509, ISSUER or SUBJECT cannot log in through a proxy, which "
        "cannot pass on a client's certificate";
    return tell_client(encode_error(error, hello_.capabilities), Next::denied);
  }
  if (state_ == State::greeting) return on_greeting(frame.payload);
  if (state_ == State::late_greeting) return on_late_greeting(frame.payload);
  if (state_ == State::server_key) return on_server_key(frame.payload);
  return on_exchange(frame.payload);
}

Login::Step Login::on_client(const Frame& frame) {
  const bool in_order = frame.sequence == client_sequence_;
  client_sequence_ = frame.sequence + 1;
  if (!in_order) return refuse(bad_handshake, "a packet of the login is out of order");
  switch (state_) {
    case State::hello:
      return on_hello(frame.payload);
    case State::proof:
      hello_.proof = frame.payload;
      return {Next::check_password};
    case State::unwanted_proof:
      state_ = State::exchange;
      return tell_client(std::exchange(held_, {}), Next::read_client);
    case State::clear_password:
      return on_clear_password(frame.payload);
    case State::local_password:
      return on_local_password(frame.payload);
    case State::encrypted_password:
      return on_encrypted_password(frame.payload);
    default:
      return tell_server(frame.payload);
  }
}

Login::Step Login::on_secured() {
  if (state_ == State::hello) return {Next::read_client};
  state_ = State::exchange;
  return tell_server(std::exchange(held_, {}));
}

Login::Step Login::on_checked(bool may_be_plain) {
  if (!may_be_plain) return refuse(access_denied, "this account must connect with TLS");
  return tell_client(std::exchange(held_, {}), Next::accepted);
}

Login::Step Login::change_user(const Frame& frame) {
  client_sequence_ = frame.sequence + 1;
  server_sequence_ = 0;
  state_ = State::exchange;
  auto hello = parse_change_user(frame.payload, hello_.capabilities);
  if (!hello) return refuse(bad_handshake, "the change of user is malformed");
  hello_ = std::move(*hello);
  changes_user_ = true;
  if (greeted_here_) return {Next::choose_account};
  return plugin_is_safe() ? tell_server(frame.payload) : refuse_plugin();
}

Login::Step Login::on_greeting(std::string_view payload) {
  auto greeting = parse_greeting(payload);
  if (!greeting) return refuse(bad_handshake, "the server's greeting is not MySQL's");
  greeting_ = std::move(*greeting);
  if (options_.server_tls == Use::always && (greeting_.capabilities & capability::tls) == 0)
    return refuse(bad_handshake, "TLS to the server is required, but the server does not offer it");
  kept_nonce_ = nonce_ = greeting_.nonce;
  server_id_ = greeted_here_ ? 0 : greeting_.connection_id;
  offered_ = greeting_.capabilities & capability::handled & ~capability::tls;
  if (options_.client_tls != Use::never) offered_ |= capability::tls;
  state_ = State::hello;
  return tell_client(with_server_capabilities(payload, offered_ | capability::compress | capability::zstd),
                     Next::read_client);
}

Login::Step Login::on_hello(std::string_view payload) {
  const Capabilities asked = client_capabilities(payload);
  hello_.capabilities = asked & offered_;
  if ((hello_.capabilities & capability::protocol_41) == 0)
    return refuse(bad_handshake, "the login is malformed, or older than protocol 4.1");
  if ((asked & capability::tls) != 0 && !client_tls_) {
    if ((offered_ & capability::tls) == 0) return refuse(bad_handshake, "TLS is turned off here");
    client_tls_ = true;
    return {Next::client_tls};
  }
  if (options_.client_tls == Use::always && !client_tls_)
    return refuse(access_denied, "connections must use TLS");

  if ((asked & (capability::compress | capability::zstd)) != 0)
    compression_ =
        (asked & capability::compress) != 0 ? CompressionAlgorithm::zlib : CompressionAlgorithm::zstd;
  server_tls_ = tls_to_server() != Use::never && (greeting_.capabilities & capability::tls) != 0;
  const Capabilities passed = (hello_.capabilities & ~capability::tls) | (asked & capability::not_mariadb) |
                              (server_tls_ ? capability::tls : 0);
  std::string answer = with_client_capabilities(payload, passed);
  auto hello = parse_hello(answer);
  if (!hello) return refuse(bad_handshake, "the login is malformed");
  hello_ = std::move(*hello);
  if (greeted_here_) return {Next::choose_account};
  return plugin_is_safe() ? send_hello(std::move(answer)) : refuse_plugin();
}

Login::Step Login::send_hello(std::string answer) {
  state_ = server_tls_ ? State::securing_server : State::exchange;
  if (!server_tls_) return tell_server(answer);
  held_ = std::move(answer);
  return tell_server(std::string_view(held_).substr(0, hello_prefix_size), Next::server_tls);
}

Login::Step Login::on_exchange(std::string_view payload) {
  if (payload.starts_with(marker::ok)) {
    const auto ok = parse_ok(payload, hello_.capabilities);
    if (!ok) return refuse(bad_handshake, "the server's OK is malformed");
    status_ = ok->status;
    if (client_tls_ || !server_tls_) return tell_client(payload, Next::accepted);
    // The server saw TLS, so it has not applied the account's REQUIRE clause to this client.
    held_ = payload;
    return {Next::check_account};
  }
  if (payload.starts_with(marker::eof)) {
    Reader in(payload.substr(1));
    hello_.plugin = in.nul_string();
    nonce_ = in.rest().substr(0, greeting_.nonce.size());
    return plugin_is_safe() ? pass_on_switch(payload) : refuse_plugin();
  }
  if (hello_.plugin == caching_sha2 && payload == fast_auth_done)
    return tell_client(payload, Next::read_server);
  if (hello_.plugin == caching_sha2 && payload == full_auth_needed) {
    if (options_.client_is_local && !client_tls_)
      state_ = State::local_password;
    else if (client_tls_ != server_tls_)
      state_ = client_tls_ ? State::clear_password : State::encrypted_password;
  }
  return tell_client(payload, Next::read_client);
}

Login::Step Login::on_clear_password(std::string_view payload) {
  held_ = payload;
  state_ = State::server_key;
  return tell_server(key_request);
}

Login::Step Login::on_local_password(std::string_view payload) {
  const bool is_clear = payload.find('\0') + 1 == payload.size();
  if (is_clear && !server_tls_) return on_clear_password(payload);
  state_ = !is_clear && server_tls_ ? State::encrypted_password : State::exchange;
  return state_ == State::exchange ? tell_server(payload) : on_encrypted_password(payload);
}

Login::Step Login::on_encrypted_password(std::string_view payload) {
  if (payload == key_request) return tell_client(marker::more_auth + own_public_key(), Next::read_client);
  const auto password = decrypt_password(payload, nonce_);
  if (!password)
    return refuse(access_denied,
                  "the password was not encrypted with the proxy's key: request that key, or use TLS");
  state_ = State::exchange;
  return tell_server(*password);
}

Login::Step Login::on_server_key(std::string_view payload) {
  const std::string password = std::exchange(held_, {});
  const auto cipher = encrypt_password(password, nonce_, payload.substr(payload.empty() ? 0 : 1));
  if (!cipher) return refuse(access_denied, "the password could not be encrypted with the server's key");
  state_ = State::exchange;
  return tell_server(*cipher);
}

bool Login::plugin_is_safe() const {
  const std::string& plugin = hello_.plugin;
  if (client_tls_ && server_tls_) return true;
  if (plugin == "sha256_password") return client_tls_ == server_tls_;
  return plugin.empty() || plugin == caching_sha2 || plugin == native_password ||
         plugin == "client_ed25519" || plugin == "parsec";
}

Login::Step Login::refuse_plugin() {
  return refuse(unsupported_auth, fmt::format("the plugin {:?} may send a password in clear, so it needs TLS "
                                              "both to the proxy and from there to the server",
                                              hello_.plugin));
}

Login::Step Login::tell_client(std::string_view payload, Next next) {
  Step step{next};
  put_frame(step.to_client, client_sequence_++, payload);
  return step;
}

Login::Step Login::tell_server(std::string_view payload, Next next) {
  Step step{next};
  put_frame(step.to_server, server_sequence_++, payload);
  return step;
}

Login::Step Login::refuse(std::uint16_t code, std::string reason) {
  const Error error{code, code == access_denied ? "28000" : "08S01", "Rowstash: " + reason};
  Step step = tell_client(encode_error(error, hello_.capabilities), Next::refused);
  step.reason = std::move(reason);
  return step;
}

Login::Step Login::greet(std::string_view real_greeting, std::uint32_t id) {
  greeted_here_ = true;
  return on_greeting(with_id_and_nonce(real_greeting, id, make_nonce()));
}

// The client's proof is for the proxy's nonce. Named a plugin that it does not have, the server asks for a
// switch to the account's own, with its own nonce. A switch of the proxy's could need a second one, which
// most drivers do not follow.
Login::Step Login::pass_on(bool is_connected) {
  if ((hello_.capabilities & capability::plugin_auth) == 0)
    return refuse(unsupported_auth, "with pools, an account that has none needs a client that has plugins");
  hello_.plugin = "rowstash_switch";
  hello_.proof.clear();
  state_ = is_connected ? State::exchange : State::late_greeting;
  return is_connected ? tell_server(encode_change_user(hello_)) : Step{Next::connect_server};
}

Login::Step Login::on_late_greeting(std::string_view payload) {
  const auto real = parse_greeting(payload);
  if (!real) return refuse(bad_handshake, "the server's greeting is not MySQL's");
  server_greeting_ = payload;
  server_id_ = real->connection_id;
  const Capabilities used = hello_.capabilities & ~capability::tls & ~capability::not_mariadb;
  if ((used & ~real->capabilities) != 0)
    return refuse(bad_handshake, "the server lacks capabilities that it had a moment ago; connect again");
  const bool offers_tls = (real->capabilities & capability::tls) != 0;
  if (options_.server_tls == Use::always && !offers_tls)
    return refuse(bad_handshake, "TLS to the server is required, but the server does not offer it");
  server_tls_ = offers_tls && tls_to_server() != Use::never;
  Hello passed = hello_;
  passed.capabilities = used | capability::secure_connection |
                        (real->capabilities & capability::not_mariadb) | (server_tls_ ? capability::tls : 0);
  return send_hello(encode_hello(passed));
}

// In a change of user, some clients ignore the nonce in a switch to this plugin, and use the one that they
// have.
bool Login::reuses_nonce() const {
  return changes_user_ && hello_.plugin == native_password;
}

// MariaDB's C library is one of those, so for a new server connection's nonce it is first switched to the
// other plugin. Unlike most, it follows a second switch.
Login::Step Login::pass_on_switch(std::string_view payload) {
  const bool lacks_nonce = greeted_here_ && reuses_nonce() && nonce_ != kept_nonce_ &&
                           hello_.attributes.find("libmariadb") != std::string::npos;
  if (lacks_nonce || !reuses_nonce()) kept_nonce_ = nonce_;
  if (!lacks_nonce) return tell_client(payload, Next::read_client);
  held_ = payload;
  state_ = State::unwanted_proof;
  return tell_client(marker::eof + std::string(caching_sha2) + '\0' + nonce_ + '\0', Next::read_client);
}

Login::Use Login::tls_to_server() const {
  return options_.server_tls == Use::if_possible && !client_tls_ ? Use::never : options_.server_tls;
}

Login::Step Login::take_proof() {
  const bool has_plugins = (hello_.capabilities & capability::plugin_auth) != 0;
  // A client with another plugin than the greeting's sends no proof, and one that changes its user may have
  // either of two nonces in mind.
  if (has_plugins &&
      (changes_user_ || hello_.plugin != greeting_.plugin || !has_password_proof(hello_.plugin))) {
    if (!has_password_proof(hello_.plugin))
      hello_.plugin = has_password_proof(greeting_.plugin) ? greeting_.plugin : native_password;
    nonce_ = make_nonce();
    if (!reuses_nonce()) kept_nonce_ = nonce_;
    state_ = State::proof;
    return tell_client(marker::eof + hello_.plugin + '\0' + nonce_ + '\0', Next::read_client);
  }
  if (!has_plugins) hello_.plugin = native_password;
  return {Next::check_password};
}

bool Login::has_proved(std::string_view password) const {
  return proves_password(hello_.proof, hello_.plugin, password, nonce_) ||
         (reuses_nonce() && proves_password(hello_.proof, hello_.plugin, password, kept_nonce_));
}

Login::Step Login::deny(std::string_view address) {
  const std::string message = fmt::format("Access denied for user '{}'@'{}' (using password: {})",
                                          hello_.user, address, hello_.proof.size() > 1 ? "YES" : "NO");
  return tell_client(encode_error({access_denied, "28000", message}, hello_.capabilities), Next::denied);
}

Login::Step Login::conclude(std::string_view reply) {
  const auto ok = reply.starts_with(marker::ok) ? parse_ok(reply, hello_.capabilities) : std::nullopt;
  if (!ok) return tell_client(encode_error(parse_error(reply), hello_.capabilities), Next::denied);
  status_ = ok->status;
  std::string before;
  if (hello_.plugin == caching_sha2 && hello_.proof.size() > 1)
    put_frame(before, client_sequence_++, fast_auth_done);
  Step step = tell_client(reply, Next::accepted);
  step.to_client.insert(0, before);
  return step;
}

}  // namespace rowstash::wire
