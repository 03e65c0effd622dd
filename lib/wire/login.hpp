// Passes a login between a client and the server, when each leg may be plain or TLS.
#pragma once

#include <functional>

#include <utility>

#include "wire/compression.hpp"
#include "wire/handshake.hpp"
#include "wire/packets.hpp"

namespace rowstash::wire {

/// Starts by waiting for the server's greeting, or with greet(). It holds a password only while re-encrypting
/// it.
class Login {
 public:
  enum class Use : std::uint8_t { never, if_possible, always };
  struct Options {
    Use client_tls = Use::if_possible;
    Use server_tls = Use::if_possible;  ///< if_possible: where the client uses it and the server offers it.
    /// Whether an account of this user name must show a certificate, which cannot pass through a proxy.
    std::function<bool(std::string_view user)> needs_certificate;
    bool client_is_local = false;  ///< On a Unix socket, where drivers send a password as they do under TLS.
  };

  enum class Next : std::uint8_t {
    read_client,     ///< Then call on_client().
    read_server,     ///< Then call on_server().
    client_tls,      ///< Do the handshake, then call on_secured().
    server_tls,      ///< The same.
    check_account,   ///< Find out whether the account may do without TLS, then call on_checked().
    choose_account,  ///< After greet(). Call pass_on(), or take_proof() if the proxy has the user's password.
    connect_server,  ///< Then call on_server().
    check_password,  ///< Ask has_proved(), then call deny() or conclude().
    accepted,
    denied,   ///< By the server, or in its place. After a change of user, the connection may go on.
    refused,  ///< By the proxy, for `reason`. The connection must end.
  };

  /// Frames to send, and what to do after that.
  struct Step {
    Next next = Next::refused;
    std::string to_client, to_server;
    std::string reason;
  };

  explicit Login(Options options) : options_(std::move(options)) {}

  Step on_server(const Frame& frame);
  Step on_client(const Frame& frame);
  Step on_secured();
  Step on_checked(bool may_be_plain);
  /// Starts again, on a connection that is logged in.
  Step change_user(const Frame& frame);

  /// Greets the client as the server once did, but with this id and a new nonce.
  Step greet(std::string_view real_greeting, std::uint32_t id);
  /// Leaves the login to the server: on a new connection, or as a change of user on the one that there is.
  Step pass_on(bool is_connected);
  Step take_proof();
  bool has_proved(std::string_view password) const;
  /// Whether pass_on() is still possible after take_proof(). Most drivers follow only one switch of plugin.
  bool can_pass_on() const {
    return (hello_.capabilities & capability::plugin_auth) != 0 && state_ != State::proof;
  }
  /// Ends it as the server would a wrong password.
  Step deny(std::string_view address);
  /// Ends it with what the server answered the proxy's own login: an OK or an error.
  Step conclude(std::string_view reply);

  /// Ends it with an error for the client.
  Step refuse(std::uint16_t code, std::string reason);

  /// That the client was sent.
  const Greeting& greeting() const { return greeting_; }
  bool greeted_here() const { return greeted_here_; }
  /// The server's id for the connection that the login was passed on to.
  std::uint32_t server_id() const { return server_id_; }
  /// That connection's greeting, after pass_on().
  std::string take_server_greeting() { return std::exchange(server_greeting_, {}); }
  bool client_has_tls() const { return client_tls_; }
  Use tls_to_server() const;
  /// Its capabilities are those that both sides set.
  const Hello& hello() const { return hello_; }
  /// What the client speaks once its first login is accepted. The server is not told.
  std::optional<CompressionAlgorithm> compression() const { return compression_; }
  /// The status flags of the OK that ended the login.
  std::uint16_t status() const { return status_; }

 private:
  static constexpr std::uint16_t bad_handshake = 1043, access_denied = 1045, unsupported_auth = 1251;

  enum class State : std::uint8_t {
    greeting,
    hello,
    proof,           ///< Due from the client, after the proxy's own switch of plugin.
    unwanted_proof,  ///< Due from the client, after a switch that only gave it the nonce.
    late_greeting,   ///< Due from the server, for a client that has been greeted.
    securing_server,
    exchange,
    clear_password,      ///< Due from a TLS client, for a plain server.
    local_password,      ///< Due from a plain client on a Unix socket, which may ask for a key instead.
    server_key,          ///< Due from that server.
    encrypted_password,  ///< Due from a plain client, for a TLS server.
  };

  Step on_greeting(std::string_view payload);
  Step on_hello(std::string_view payload);
  Step on_late_greeting(std::string_view payload);
  Step send_hello(std::string answer);
  Step on_exchange(std::string_view payload);
  Step on_clear_password(std::string_view payload);
  Step on_local_password(std::string_view payload);
  Step on_encrypted_password(std::string_view payload);
  Step on_server_key(std::string_view payload);
  Step pass_on_switch(std::string_view payload);
  bool reuses_nonce() const;
  bool plugin_is_safe() const;
  Step refuse_plugin();

  Step tell_client(std::string_view payload, Next next);
  Step tell_server(std::string_view payload, Next next = Next::read_server);

  Options options_;
  State state_ = State::greeting;
  Greeting greeting_;
  Hello hello_;
  Capabilities offered_ = 0;
  std::optional<CompressionAlgorithm> compression_;
  bool client_tls_ = false, server_tls_ = false;
  bool greeted_here_ = false, changes_user_ = false;
  std::uint32_t server_id_ = 0;
  std::string server_greeting_;
  std::uint8_t client_sequence_ = 0, server_sequence_ = 0;  ///< The next on each leg.
  std::uint16_t status_ = 0;
  std::string nonce_;
  std::string kept_nonce_;  ///< The last that the client got while not reuses_nonce().
  std::string held_;        ///< The packet that waits for a handshake, a key or a check.
};

}  // namespace rowstash::wire
