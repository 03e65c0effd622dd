// When a command gets an error without being sent: after the loss of a connection, and in an outage.
#pragma once

#include "engine/state.hpp"
#include "session/session.hpp"

namespace rowstash::engine {

/// A server connection has ended, between commands or in one that the client has heard nothing of.
struct ServerLoss {
  bool in_command = false;
  bool in_transaction = false;  ///< The client had one open before that command.
  std::string why;
};

/// Whether a pool's client could go on with another connection.
bool can_move_on(const session::Session& session);
/// Whether a client without a pool could stay for hits, if the server turns out to be down.
bool can_stay_for_hits(const session::Session& session, const ServerLoss& loss, const policy::Config& config);
/// Whether a command that has failed could be answered after all, if an outage had only just begun.
bool may_retry_in_outage(const session::Session& session, bool had_transaction, const policy::Config& config);

/// The errors that one client has yet to be given.
class Refusals {
 public:
  /// The server does not count the statements of a client that has no connection.
  static constexpr std::size_t max_pooled_statements = 16382;

  /// The client goes on without the connection. Gives the error for the command in hand, if there is one.
  std::optional<wire::Error> on_lost(session::Session& session, const ServerLoss& loss);
  /// If so, the next command must not be answered without a look at it.
  bool any() const { return owed_.has_value(); }
  /// The error that the opened request gets in place of any other answer. After a loss between commands, that
  /// is the next statement but ROLLBACK.
  std::optional<wire::Error> take(session::Session& session, session::Shapes& shapes);

 private:
  std::optional<wire::Error> owed_;
};

}  // namespace rowstash::engine
