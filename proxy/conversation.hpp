// One logged-in client's commands, from the first to the end of its connection.
#pragma once

#include "proxy/admin/clients.hpp"
#include "proxy/reads.hpp"
#include "session/close_habit.hpp"
#include "wire/login.hpp"

namespace rowstash::proxy {

/// Logs the client in and serves it. Owns the socket, and takes it off Services::connections at the end.
io::Task<> serve_client(Worker& worker, int descriptor);

class Conversation {
 public:
  Conversation(Worker& worker, ClientConnection& client, backend::ServerConnection& server,
               wire::Login& login, std::unique_ptr<backend::Lease> lease, cache::Moment login_began);
  Conversation(const Conversation&) = delete;
  ~Conversation();

  /// Begins by sending the end of the login. Throws backend::Disconnect, unless the client quits.
  io::Task<> run(std::string_view ok);

  /// Ends its wait for a command, so that it sees Services::draining or that the server has left.
  void wake_if_idle();
  /// Lets the server see that a silent client has gone, even in mid-statement, and ends what a pool's client
  /// has kept for too long. Call it now and then.
  void keep_house(cache::Time quiet_since, cache::Time now);
  admin::ClientReport report(cache::Time now) const;

 private:
  io::Task<> take_commands();
  void begin_session(std::unique_ptr<backend::Lease> lease);
  io::Task<> answer_or_refuse();
  io::Task<std::optional<NotSent>> try_answer();
  io::Task<> answer_command();
  io::Task<> refuse(const NotSent& refusal);
  void log_if_slow(cache::Clock::duration at_server) const;
  bool ping_is_due() const;
  engine::ServerLoss server_loss(bool in_command, bool in_transaction) const;
  io::Task<> switch_user();
  io::Task<> end_unasked();

  Worker& worker_;
  ClientConnection& client_;
  backend::ServerConnection& server_;
  wire::Login& login_;
  ServerLink::Activity activity_ = ServerLink::Activity::in_between;
  session::CloseHabit close_habit_;
  PassedStatements passed_;
  session::Session session_;
  KillSwitches::Switch kill_switch_;
  std::unique_ptr<ServerLink> link_;
  engine::Refusals refusals_;
  OwnQueries own_;
  const Relay::Ends ends_;
  Executor executor_;
  Reads reads_;
};

}  // namespace rowstash::proxy
