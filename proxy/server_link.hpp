// How a client comes by a server connection: it has its own, or it borrows a pool's.
#pragma once

#include "backend/lease.hpp"
#include "engine/refusals.hpp"
#include "proxy/worker.hpp"
#include "session/debts.hpp"

namespace rowstash::proxy {

/// The command in hand fails with this, and has not been sent.
struct NotSent : std::runtime_error {
  explicit NotSent(wire::Error why, bool is_final = false)
      : std::runtime_error(why.message), error(std::move(why)), ends_connection(is_final) {}

  wire::Error error;
  bool ends_connection;
};

/// The command loop is the same for both kinds.
class ServerLink {
 public:
  struct Ends {
    Worker& worker;
    session::Session& session;
    backend::ServerConnection& server;
    io::Stream& client;
  };
  enum class Activity : std::uint8_t { idle, in_command, in_between };

  explicit ServerLink(const Ends& ends)
      : worker_(ends.worker), session_(ends.session), server_(ends.server), client_(ends.client) {}
  ServerLink(const ServerLink&) = delete;
  virtual ~ServerLink() = default;

  /// Null without a pool.
  virtual const backend::Lease* lease() const { return nullptr; }
  /// Before the client hears that it is logged in.
  virtual io::Task<> begin() { co_return; }
  /// Once a command is opened. Gives the error that ends the connection, or throws Disconnect, if the client
  /// cannot go on.
  virtual std::optional<wire::Error> before_command() { return std::nullopt; }
  /// Gets the client a connection, if it has none. Throws NotSent.
  virtual io::Task<> acquire() = 0;
  /// Sends what is owed for the need on the connection that it has. Throws NotSent.
  io::Task<> pay(session::Need need);
  /// After a command that was no quick hit, while its bytes are in place.
  virtual void after_command() {}

  /// Whether there is anything to do between commands, and doing it.
  virtual bool is_settled() const { return true; }
  virtual io::Task<> settle() { co_return; }
  /// Whether the client would miss the connection that it has, so that its end must be noticed at once.
  virtual bool is_bound() const { return true; }
  /// Call it now and then. It may close either stream. Gives whether the loop should take a turn.
  virtual bool keep_house(Activity activity, cache::Time now) = 0;

  /// The connection has ended. Gives whether the client can go on, once Refusals::on_lost() has been told.
  virtual io::Task<bool> outlive(const engine::ServerLoss& loss) = 0;
  /// The client has quit with this command.
  virtual io::Task<> quit(std::string_view /*payload*/) { co_return; }
  /// The client is leaving or changing its user, and is not in the middle of a command.
  virtual io::Task<> finish() { co_return; }
  /// The client has gone, whatever was under way.
  virtual void drop() {}

 protected:
  Worker& worker_;
  session::Session& session_;
  backend::ServerConnection& server_;
  io::Stream& client_;
};

}  // namespace rowstash::proxy
