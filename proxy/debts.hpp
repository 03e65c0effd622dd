// Sends the server what a client owes it.
#pragma once

#include "backend/server_connection.hpp"
#include "proxy/worker.hpp"

namespace rowstash::proxy {

/// The client has a connection. Throws Disconnect if the server refuses what the client was told it had done.
io::Task<> pay_debts(Worker& worker, session::Session& session, backend::ServerConnection& server,
                     session::Need need);

}  // namespace rowstash::proxy
