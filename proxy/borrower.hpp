// Gets a pooled client a server connection when it needs one, and gives that back as soon as it can.
#pragma once

#include "backend/lease.hpp"
#include "proxy/worker.hpp"

namespace rowstash::proxy {

/// The command in hand fails with this, and has not been sent.
struct NoConnection : std::runtime_error {
  explicit NoConnection(wire::Error why) : std::runtime_error(why.message), error(std::move(why)) {}
  wire::Error error;
};

class Borrower {
 public:
  Borrower(Worker& worker, session::Session& session, backend::ServerConnection& server,
           KillSwitches::Switch& kill_switch, std::unique_ptr<backend::Lease> lease);
  Borrower(const Borrower&) = delete;
  ~Borrower();

  const backend::PoolPtr& pool() const { return lease_->pool(); }
  const engine::ConnectionKind& kind() const { return lease_->kind(); }
  bool holds() const { return lease_->connection() != nullptr; }
  /// Whether it keeps a connection that the client would miss.
  bool is_tied() const { return binds(tie_); }

  /// Before anything is sent. Throws NoConnection.
  io::Task<> borrow();
  /// After a command, while its bytes are in place.
  void after_command();
  /// Between commands, while it holds a connection: gives that back, unless it is better kept.
  io::Task<> settle();
  /// The client is leaving, and is not in the middle of a command. Afterwards it holds nothing.
  io::Task<> finish();
  /// Closes the connection, whatever is under way on it.
  void drop();

  /// The connection was lost, between commands or in one that the client has heard nothing of. Gives whether
  /// the client can go on without it. `in_transaction`: it had one open before the command.
  bool outlive(bool in_command, bool in_transaction);
  bool owes_error() const { return owed_error_.has_value(); }
  /// What the client must be told of such a loss, in answer to the command in hand. After a loss between
  /// commands, that is its next statement but ROLLBACK.
  std::optional<wire::Error> take_owed_error(bool for_any_command);

  /// Call it now and then. Gives whether settle() is due, or the connection has ended.
  bool keep_house(cache::Time now);
  /// Whether a server would have closed the client's connection by now.
  bool has_idled_out(cache::Time now) const;

 private:
  io::Task<> arrive(const session::Session::Wish& wish);
  io::Task<bool> fetch_what_is_left();
  io::Task<> give_back();
  void let_go();
  void set_tie(session::Tie tie);

  Worker& worker_;
  session::Session& session_;
  backend::ServerConnection& server_;
  KillSwitches::Switch& kill_switch_;
  const std::unique_ptr<backend::Lease> lease_;
  session::Tie tie_ = session::Tie::none;       ///< As it was after the last command.
  cache::Time answered_ = cache::Clock::now();  ///< The end of the last command that had a connection.
  bool is_checked_ = false;  ///< The connection was seen to be open, for the command in hand.
  std::optional<wire::Error> owed_error_;
};

}  // namespace rowstash::proxy
