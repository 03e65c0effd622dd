// One logged-in client's commands, from the first to the end of its connection.
#pragma once

#include "proxy/reads.hpp"
#include "wire/login.hpp"

namespace rowstash::proxy {

/// Logs the client in and serves it. Owns the socket, and takes it off Services::connections at the end.
io::Task<> serve_client(Worker& worker, int descriptor);

class Conversation {
 public:
  Conversation(Worker& worker, ClientConnection& client, backend::ServerConnection& server,
               wire::Login& login, cache::Moment login_began);
  Conversation(const Conversation&) = delete;
  ~Conversation();

  /// Throws backend::Disconnect, unless the client quits.
  io::Task<> run();

  /// Ends its wait for a command, so that it sees Services::draining or that the server has left.
  void wake_if_idle();
  /// Lets the server see that a silent client has gone, even in mid-statement. Call it now and then.
  void pass_on_hang_up(cache::Time quiet_since);

 private:
  io::Task<> take_commands();
  io::Task<> answer_command();
  io::Task<> switch_user();
  io::Task<> end_unasked();

  Worker& worker_;
  ClientConnection& client_;
  backend::ServerConnection& server_;
  wire::Login& login_;
  bool idle_ = false;
  PassedStatements passed_;
  session::Session session_;
  KillSwitches::Switch kill_switch_;
  OwnQueries own_;
  const Relay::Ends ends_;
  LookupRunner lookups_;
  Reads reads_;
};

}  // namespace rowstash::proxy
