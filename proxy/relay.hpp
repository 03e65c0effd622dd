// Sends a client's command to the server and the reply back, as an engine::Forwarding directs.
#pragma once

#include "engine/forwarding.hpp"
#include "proxy/client_connection.hpp"
#include "proxy/own_queries.hpp"
#include "proxy/passed_statements.hpp"

namespace rowstash::proxy {

/// For the command in hand, once it is understood.
class Relay {
 public:
  /// What a command passes between.
  struct Ends {
    Services& services;
    session::Session& session;
    ClientConnection& client;
    backend::ServerConnection& server;
    PassedStatements& passed;
    OwnQueries& own;
  };
  explicit Relay(const Ends& ends);

  struct Held {
    std::optional<wire::ResultSet> result;    ///< If the reply is one result, and whole.
    const session::Reason* let_go = nullptr;  ///< Why it could not be held whole.
  };
  /// Sends the command, and holds up to `limit` bytes of its reply back from the client.
  io::Task<Held> hold(std::size_t limit);
  /// Frees the server connection for other commands, once the whole reply is held.
  const std::string& set_aside();
  /// Does all that is left to do.
  io::Task<wire::Outcome> finish();
  /// Once the whole reply is held.
  const wire::Outcome& outcome() const { return reply_.tracker.outcome(); }
  /// What the server took over the command, once its reply has ended.
  io::Clock::duration server_time() const { return server_time_; }

 private:
  using Next = engine::Forwarding::Next;
  enum class Stage : std::uint8_t { unsent, under_way, ended };

  io::Task<> obey(Next next);
  io::Task<> advance(std::optional<std::size_t> limit);
  io::Task<> exchange(std::optional<std::size_t> limit);
  io::Task<> pass_part();
  io::Task<> pass_from_client(std::size_t last_is_under, std::uint8_t sequence);
  io::Task<> abandon(std::exception_ptr cause);
  void pass_on_kill();

  Services& services_;
  session::Session& session_;
  ClientConnection& client_;
  backend::ServerConnection& server_;
  PassedStatements& passed_;
  OwnQueries& own_;
  engine::Forwarding forwarding_;
  backend::IncomingReply reply_;
  engine::ReplyBudget::Claim claim_;
  Stage stage_ = Stage::unsent;
  std::string set_aside_;
  io::Clock::duration server_time_{};
};

}  // namespace rowstash::proxy
