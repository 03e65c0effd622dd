// A connection to the server that runs clients' commands.
#pragma once

#include "backend/disconnect.hpp"
#include "io/stream.hpp"
#include "wire/own_reply.hpp"
#include "wire/reply_codec.hpp"

namespace rowstash::backend {

/// A reply as it comes.
struct IncomingReply {
  wire::ReplyTracker tracker;
  std::size_t held = 0;  ///< Bytes of it at the start of the connection's input, not yet passed on.
};

using wire::OwnReply;

/// Its coroutines throw Disconnect when they cannot go on.
class ServerConnection {
 public:
  static constexpr std::size_t own_reply_limit = 1 << 20;

  io::Stream stream;
  wire::Capabilities capabilities = 0;
  wire::HiddenTracking hidden;  ///< receive() takes it out of each reply.
  std::uint64_t moves = 0;      ///< How often the proxy had moved to another server when this was connected.
  std::string origin;           ///< The client's address if the server was told of it, and else empty.
  std::uint16_t unnamed_collation = 0;  ///< The client's, if the login had no room for it.

  /// Adds a command, or the first frame of a long one, to what the next flush() sends.
  void queue(std::string_view payload) { wire::put_frame(queued_, 0, payload); }
  /// A failure shows in receive(), after anything that the server said before it left.
  io::Task<> flush();

  /// Reads until the reply ends or asks for a file, or until more than `hold` bytes are held.
  io::Task<> receive(IncomingReply& reply, std::size_t hold);
  std::string_view held(const IncomingReply& reply) const { return stream.input().substr(0, reply.held); }
  void drop(IncomingReply& reply) { stream.consume(std::exchange(reply.held, 0)); }
  /// Runs a command of which the client sees nothing.
  io::Task<OwnReply> ask(std::string payload, std::size_t limit = own_reply_limit);
  /// The same for one that has been sent, and that outlives the call.
  io::Task<OwnReply> reply_to(std::string_view payload, std::size_t limit = own_reply_limit);

  /// Whether the server has closed or spoken unasked, which ends the connection.
  bool has_left() const { return !stream.is_open() || !stream.input().empty(); }
  bool is_receiving() const { return receiving_; }
  /// How long it has waited for the server for the reply to the last command that had one.
  io::Clock::duration last_wait() const { return last_wait_; }
  /// The same since the last call.
  io::Clock::duration take_waited() { return std::exchange(waited_, {}); }

 private:
  io::Clock::duration last_wait_{}, waited_{};
  std::optional<io::Time> flushed_;  ///< Until the wait for that begins.
  std::string queued_;
  bool receiving_ = false;
};

}  // namespace rowstash::backend
