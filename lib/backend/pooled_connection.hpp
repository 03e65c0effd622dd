// A server connection that belongs to a pool.
#pragma once

#include "backend/logins.hpp"
#include "engine/lending.hpp"
#include "session/state.hpp"

namespace rowstash::backend {

/// Only the thread of `home` may use or destroy it, or any thread while it is parked.
struct PooledConnection final : engine::Lendable {
  explicit PooledConnection(wire::AccountLogin own_login) : login(std::move(own_login)) {}

  bool holds_statement(std::string_view key) const override { return state.shelf.has(key); }
  /// Frees an idle connection of its loop.
  void park();
  /// Makes the calling thread's loop the home of a parked connection.
  void unpark();

  wire::AccountLogin login;
  /// While it is lent, the connection is in the borrower's stream, and this is an empty one.
  std::unique_ptr<io::Stream> stream = std::make_unique<io::Stream>();
  io::Loop* home = &io::Loop::current();  ///< Null while it is parked.
  std::shared_ptr<io::ParkedStream> parked;

  session::ServerState state;         ///< Its borrower has this until it gives the connection back.
  cache::Time asked, answered;        ///< Of the login or the change of user that began its session.
  std::uint64_t privilege_epoch = 0;  ///< At which its privileges were last known to be the latest.
  bool is_outdated = false;           ///< They are not, but no new connection could be had.
  cache::Time kept_until;             ///< Before that is tried again.
  cache::Time returned;
};

using PooledConnectionPtr = std::unique_ptr<PooledConnection>;

/// Closes a connection of this thread's, or a parked one, without waiting. It may be null.
void dismiss(std::unique_ptr<engine::Lendable> connection);

}  // namespace rowstash::backend
