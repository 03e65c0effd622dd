// The server's side of logins.
#pragma once

#include "backend/server_connection.hpp"
#include "engine/contact.hpp"
#include "policy/config.hpp"
#include "wire/account_login.hpp"

namespace rowstash::backend {

/// Nothing if the stream ends, or the frame is too large for a login.
io::Task<std::optional<wire::Frame>> take_login_frame(io::Stream& stream);
/// Whether the account has no REQUIRE clause. A comment or a password that looks like one counts as one.
io::Task<bool> account_may_be_plain(ServerConnection& server);

/// Where and how to connect.
struct Destination {
  policy::Address address;
  io::TlsContext tls;
  policy::Duration login_timeout{};
  bool proxy_protocol = false;
};

/// For what is refused at once, since the server is known to be down.
inline wire::Error server_is_down() {
  return {.message =
              "Rowstash: cannot reach the server; until it is back, only cached reads that if_down allows "
              "are answered"};
}

/// Without its schema, a pool's client would get nothing but such an error.
inline bool denies_schema(const wire::Error& error) {
  constexpr std::uint16_t schema_denied = 1044, unknown_schema = 1049;
  return error.code == schema_denied || error.code == unknown_schema;
}

/// Until the result is dropped, the stream is closed if the server comes to count as down.
std::shared_ptr<void> close_when_down(io::Stream& stream, const engine::Contact& contact);

struct LoginEnd {
  std::string reply;     ///< The payload of an OK or of an error.
  bool reached = false;  ///< If not, the error is the proxy's own.

  bool accepted() const { return reply.starts_with(wire::marker::ok); }
};

/// As the pool's account, with no schema and for no client in particular.
wire::AccountLogin plain_login(const policy::PoolSettings& pool, wire::Login::Use tls);
/// Connects a new stream, and logs in with a password that the proxy has.
io::Task<LoginEnd> log_in_as(io::Stream& stream, wire::AccountLogin& login, const Destination& destination);
/// The same on a stream of its own, only to learn the outcome.
io::Task<LoginEnd> try_login(wire::AccountLogin& login, const Destination& destination);
/// Goes on with a login from this step.
io::Task<LoginEnd> follow_login(io::Stream& stream, wire::AccountLogin& login, wire::AccountLogin::Step step,
                                const Destination& destination);
/// Says goodbye, which spares the server's log a warning.
io::Task<> quit(io::Stream& stream);

}  // namespace rowstash::backend
