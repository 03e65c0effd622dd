// Carries out a login between a client and the server.
#pragma once

#include "backend/server_connection.hpp"
#include "proxy/client_connection.hpp"
#include "proxy/services.hpp"
#include "wire/login.hpp"

namespace rowstash::proxy {

wire::Login::Options login_options(const policy::Tls& tls);

/// Connects to the server and passes the login through, within login_timeout. Gives whether the server
/// accepted it. Throws Disconnect once the client has been told of any other end.
io::Task<bool> log_in(ClientConnection& client, backend::ServerConnection& server, wire::Login& login,
                      SetupPtr setup);
/// The same for a change of user, whose frame is at the start of the client's input.
io::Task<bool> change_user(ClientConnection& client, backend::ServerConnection& server, wire::Login& login,
                           SetupPtr setup);

}  // namespace rowstash::proxy
