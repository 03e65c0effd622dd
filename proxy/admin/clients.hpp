// What each client is doing: ROWSTASH CLIENTS, and the line for a slow statement.
#pragma once

#include "proxy/services.hpp"
#include "session/tie.hpp"
#include "session/waits.hpp"

namespace rowstash::proxy::admin {

struct ClientReport {
  std::uint32_t id = 0;  ///< That it was greeted with, which KILL takes.
  std::string address, account;
  std::uint32_t server_connection = 0;  ///< Zero if it has none.
  bool is_running = false, in_transaction = false, is_at_server = false;
  session::Waits waits;
  session::Tie tie = session::Tie::none;
  cache::Clock::duration time{};  ///< Since its last command came.
  session::ShapeNamePtr shape;    ///< Null unless it runs a statement.
};

/// Those that are running come first, the longest first.
io::Task<shortcut::Report> clients_report(Services& services);
/// For a command that has just ended. It holds none of the statement's values.
std::string slow_line(const ClientReport& client, cache::Clock::duration at_server);

}  // namespace rowstash::proxy::admin
