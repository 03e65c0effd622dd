// The client's side of a login, for an account whose password the proxy has.
#pragma once

#include "wire/login.hpp"

namespace rowstash::wire {

/// Starts by waiting for the server's greeting.
class AccountLogin {
 public:
  enum class Next : std::uint8_t {
    read,       ///< Then call on_server().
    start_tls,  ///< Do the handshake, then call on_secured().
    accepted,   ///< `text` is the server's OK.
    denied,     ///< `text` is the server's error.
    failed,     ///< `text` says why.
  };
  struct Step {
    Next next = Next::failed;
    std::string to_server;
    std::string text;
  };

  /// `hello` has the user, the schema, and the collation and the capabilities that commands will have. A wide
  /// collation takes a change of user, which then follows the login at once.
  AccountLogin(Hello hello, std::string password, Login::Use tls)
      : hello_(std::move(hello)), password_(std::move(password)), tls_(tls) {}

  Step on_server(const Frame& frame);
  Step on_secured();
  /// Starts a new session on a connection that is logged in.
  Step change_user(std::string schema, std::string password);

  /// As it came. Empty until then.
  const std::string& greeting_payload() const { return greeting_payload_; }
  const Greeting& greeting() const { return greeting_; }
  bool is_tls() const { return (hello_.capabilities & capability::tls) != 0; }

 private:
  Step on_greeting(std::string_view payload);
  Step on_switch(Reader in);
  Step on_more(std::string_view payload);
  Step send(std::string_view payload, Next next = Next::read);

  Hello hello_;
  std::string password_;
  Login::Use tls_;
  std::string greeting_payload_;
  Greeting greeting_;
  std::string nonce_;
  bool awaits_key_ = false, has_changed_user_ = false;
  std::uint8_t sequence_ = 0;
};

}  // namespace rowstash::wire
