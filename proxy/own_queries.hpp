// What the proxy itself runs on a client's server connection.
#pragma once

#include "proxy/borrower.hpp"

namespace rowstash::proxy {

class OwnQueries {
 public:
  OwnQueries(Worker& worker, session::Session& session, backend::ServerConnection& server,
             const std::unique_ptr<Borrower>& borrower)
      : worker_(worker), session_(session), server_(server), borrower_(borrower) {}

  /// Valid until the coroutine next suspends.
  const policy::Config& config() const { return worker_.config(); }
  /// Null without a pool.
  const Borrower* borrower() const { return borrower_.get(); }
  /// A client without a pool has lost its connection in an outage, and can never have another.
  void cut_off() { is_cut_off_ = true; }
  bool is_cut_off() const { return is_cut_off_; }

  /// Analyses the command in hand, and asks the server whatever the session needs to know for that.
  io::Task<> understand();
  /// Borrows a connection if the client has none, and pays what it owes the server. Whatever uses the server
  /// connection calls this first. Throws NoConnection.
  io::Task<> level(session::Need need);
  /// Keeps the connection from being idle, and changes nothing that the client could see.
  io::Task<wire::Outcome> ping();
  /// Runs a command in the client's place, and tells the session.
  io::Task<backend::OwnReply> run(std::string payload,
                                  std::size_t limit = backend::ServerConnection::own_reply_limit);
  /// Runs a shortcut's read, in the protocol of the client's statement.
  io::Task<backend::OwnReply> read(const engine::Read& read);
  /// The server's error, if it will not prepare the statement.
  io::Task<std::optional<wire::Error>> try_preparing(std::string text);

 private:
  io::Task<> close_statement(std::uint32_t id);

  Worker& worker_;
  session::Session& session_;
  backend::ServerConnection& server_;
  const std::unique_ptr<Borrower>& borrower_;  ///< Null without a pool.
  bool is_cut_off_ = false;
};

}  // namespace rowstash::proxy
