// What the proxy itself runs on a client's server connection.
#pragma once

#include "proxy/server_link.hpp"

namespace rowstash::proxy {

class OwnQueries {
 public:
  using Effect = session::Transaction::Own;

  OwnQueries(Worker& worker, session::Session& session, backend::ServerConnection& server,
             const std::unique_ptr<ServerLink>& link)
      : worker_(worker), session_(session), server_(server), link_(link) {}

  /// Valid until the coroutine next suspends.
  const policy::Config& config() const { return worker_.config(); }
  /// Null without a pool.
  const backend::Lease* lease() const { return link_->lease(); }

  /// Analyses the command in hand, and asks the server whatever the session needs to know for that.
  io::Task<> understand();
  /// Gets the client a connection if it has none, and pays what it owes the server. Whatever uses the server
  /// connection calls this first. Throws NotSent.
  io::Task<> level(session::Need need);
  /// After a command that has been answered, so that a failure only leaves them unknown.
  io::Task<> read_settings();
  /// Keeps the connection from being idle, and changes nothing that the client could see.
  io::Task<wire::Outcome> ping();
  /// The flags for a reply of the proxy's own. The server is asked if its last reply was an error.
  io::Task<std::uint16_t> status();
  /// Runs a command in the client's place, and tells the session.
  io::Task<backend::OwnReply> run(std::string payload, Effect effect,
                                  std::size_t limit = backend::ServerConnection::own_reply_limit);
  /// The same for a query, which is marked and counted as a probe.
  io::Task<backend::OwnReply> probe(std::string_view sql, Effect effect,
                                    std::size_t limit = backend::ServerConnection::own_reply_limit);
  /// Runs a read that is not the command in hand.
  io::Task<backend::OwnReply> read(const engine::Read& read);
  /// The server's error, if it will not prepare the statement.
  io::Task<std::optional<wire::Error>> try_preparing(std::string text);

 private:
  io::Task<> close_statement(std::uint32_t id);

  Worker& worker_;
  session::Session& session_;
  backend::ServerConnection& server_;
  const std::unique_ptr<ServerLink>& link_;
};

}  // namespace rowstash::proxy
