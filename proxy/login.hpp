// Carries out a client's login: at the server, or here for an account that has a pool.
#pragma once

#include "backend/lease.hpp"
#include "proxy/client_connection.hpp"
#include "proxy/services.hpp"
#include "wire/login.hpp"

namespace rowstash::proxy {

wire::Login::Options login_options(const policy::Tls& tls);

/// What a login passes between, and what it leaves.
struct LoginEnds {
  Services& services;
  ClientConnection& client;
  backend::ServerConnection& server;
  wire::Login& login;
  std::unique_ptr<backend::Lease>& lease;  ///< Set if the account has a pool.
  std::string& unsent_ok;  ///< The end of a login that is accepted, which is for the caller to send.
};

enum class LoginResult : std::uint8_t {
  accepted,
  denied,      ///< The connection must end.
  not_changed  ///< The server denied a change of user, and may go on with the old one.
};

/// Takes at most login_timeout. Throws Disconnect once the client has been told of any other end.
io::Task<LoginResult> log_in(LoginEnds ends, SetupPtr setup);
/// The same for a change of user, whose frame is at the start of the client's input. `is_connected`: the
/// client has a server connection of its own.
io::Task<LoginResult> change_user(LoginEnds ends, bool is_connected, SetupPtr setup);
/// Gives the session the character sets that it would have if its login had named the collation.
io::Task<> set_unnamed_collation(backend::ServerConnection& server);

}  // namespace rowstash::proxy
