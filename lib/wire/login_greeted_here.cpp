// The half of Login for a client that the proxy has greeted itself.
#include <fmt/format.h>

#include "wire/login.hpp"
#include "wire/password_proof.hpp"

namespace rowstash::wire {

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
