#include "wire/account_login.hpp"

#include <fmt/format.h>

#include <utility>

#include "wire/password_cipher.hpp"
#include "wire/password_proof.hpp"

namespace rowstash::wire {

AccountLogin::Step AccountLogin::on_server(const Frame& frame) {
  const std::string_view payload = frame.payload;
  sequence_ = frame.sequence + 1;
  if (payload.starts_with(marker::error)) return {Next::denied, {}, std::string(payload)};
  if (greeting_payload_.empty()) return on_greeting(payload);
  if (payload.starts_with(marker::ok) && parse_ok(payload, hello_.capabilities))
    return hello_.has_wide_collation() && !has_changed_user_ ? change_user(hello_.schema, password_)
                                                             : Step{Next::accepted, {}, std::string(payload)};
  if (payload.starts_with(marker::eof)) return on_switch(Reader(payload.substr(1)));
  return on_more(payload);
}

AccountLogin::Step AccountLogin::on_secured() {
  return send(encode_hello(hello_));
}

AccountLogin::Step AccountLogin::change_user(std::string schema, std::string password) {
  password_ = std::move(password);
  hello_.schema = std::move(schema);
  hello_.proof = password_proof(hello_.plugin, password_, nonce_);
  sequence_ = 0;
  has_changed_user_ = true;
  return send(encode_change_user(hello_));
}

AccountLogin::Step AccountLogin::on_greeting(std::string_view payload) {
  auto greeting = parse_greeting(payload);
  if (!greeting) return {.text = "its greeting is not MySQL's"};
  greeting_ = std::move(*greeting);
  greeting_payload_ = payload;
  const bool offers_tls = (greeting_.capabilities & capability::tls) != 0;
  if (tls_ == Login::Use::always && !offers_tls) return {.text = "TLS is required, but it does not offer it"};
  if ((hello_.capabilities & ~greeting_.capabilities) != 0)
    return {.text = "it lacks capabilities that this client was offered; connect again"};

  hello_.capabilities |= capability::secure_connection | capability::plugin_auth |
                         (greeting_.capabilities & capability::not_mariadb) |
                         (offers_tls && tls_ != Login::Use::never ? capability::tls : 0);
  if (hello_.collation == 0) hello_.collation = greeting_.collation;
  nonce_ = greeting_.nonce;
  hello_.plugin = has_password_proof(greeting_.plugin) ? greeting_.plugin : native_password;
  hello_.proof = password_proof(hello_.plugin, password_, nonce_);
  const std::string answer = encode_hello(hello_);
  return is_tls() ? send(answer.substr(0, hello_prefix_size), Next::start_tls) : send(answer);
}

AccountLogin::Step AccountLogin::on_switch(Reader in) {
  const std::string_view plugin = in.nul_string();
  if (!has_password_proof(plugin))
    return {.text = fmt::format("the account has the plugin {:?}, and a pool needs {} or {}", plugin,
                                native_password, caching_sha2)};
  hello_.plugin = plugin;
  nonce_ = in.rest().substr(0, nonce_size);
  return send(password_proof(plugin, password_, nonce_));
}

AccountLogin::Step AccountLogin::on_more(std::string_view payload) {
  if (hello_.plugin != caching_sha2 || !payload.starts_with(marker::more_auth))
    return {.text = "a packet of its login is malformed"};
  if (std::exchange(awaits_key_, false)) {
    const auto cipher = encrypt_password(password_ + '\0', nonce_, payload.substr(1));
    return cipher ? send(*cipher) : Step{.text = "the password could not be encrypted with its key"};
  }
  if (payload != full_auth_needed) return {Next::read};
  awaits_key_ = !is_tls();
  return awaits_key_ ? send(key_request) : send(password_ + '\0');
}

AccountLogin::Step AccountLogin::send(std::string_view payload, Next next) {
  Step step{next};
  put_frame(step.to_server, sequence_++, payload);
  return step;
}

}  // namespace rowstash::wire
