// A client's connection and its own one to the server, and the ways that packets move between them.
#pragma once

#include "io/event.hpp"
#include "io/stream.hpp"
#include "wire/reply_codec.hpp"
#include "wire/reply_tracker.hpp"

namespace rowstash::proxy {

/// Ends a connection. Its message is the reason, for the log.
struct Disconnect : std::runtime_error {
  enum class Cause : std::uint8_t { ordinary, fault };

  Disconnect(Cause why, const std::string& reason) : std::runtime_error(reason), cause(why) {}
  Cause cause;
};

/// A reply as it comes.
struct Exchange {
  wire::ReplyTracker tracker;
  std::size_t held = 0;  ///< Bytes of it at the start of the server's input, not yet passed on.
};

/// Its coroutines throw Disconnect when they cannot go on.
class Link {
 public:
  /// The most of a cached result that is copied for one client at a time.
  static constexpr std::size_t piece_size = 32 << 10;

  explicit Link(int descriptor);

  io::Stream client, server;
  wire::Capabilities capabilities = 0;

  /// Adds a command, or the first frame of a long one, to what the next flush() sends to the server.
  void queue(std::string_view payload) { wire::put_frame(to_server_, 0, payload); }
  /// A failure shows in receive(), after anything that the server said before it left.
  io::Task<> flush();
  /// Passes the client's frames to the server, up to and with the first that is shorter than `size`.
  io::Task<> pass_frames_until(std::size_t size);

  /// Reads until the reply ends or asks for a file, or until more than `hold` bytes are held.
  io::Task<> receive(Exchange& exchange, std::size_t hold);
  std::string_view held(const Exchange& exchange) const { return server.input().substr(0, exchange.held); }
  void drop(Exchange& exchange) { server.consume(std::exchange(exchange.held, 0)); }

  struct Answer {
    wire::Outcome outcome;
    std::optional<wire::ResultSet> result;  ///< If the reply was one result of at most `limit` bytes.
    std::optional<wire::Error> error;       ///< If that is all the reply was.
  };
  /// Runs a command of the proxy's own. The client sees nothing of it.
  io::Task<Answer> ask(std::string payload, std::size_t limit = 1 << 20);

  /// Sends a result of at most piece_size as far as that takes no waiting, and gives what is left.
  std::string send_at_once(const wire::ResultSet& result, std::uint16_t status, std::string& scratch);
  io::Task<> send_result(const wire::ResultSet& result, std::uint16_t status);
  /// Answers a command with one packet.
  io::Task<> send_packet(std::string payload, std::uint8_t sequence = 1);
  io::Task<> send_error(const wire::Error& error, std::uint8_t sequence = 1);

  /// Whether the server has closed or spoken unasked, which ends the connection.
  bool server_left() const { return !server.is_open() || !server.input().empty(); }
  /// While this is set, wake_if_idle() and the server's leaving interrupt the client's fill().
  bool idle = false;
  void wake_if_idle();
  /// The server's leaving also sets this.
  std::weak_ptr<io::Event> waiting;
  /// Lets the server see that a silent client has gone, even in mid-statement. Call it now and then.
  void pass_on_hang_up();

 private:
  std::string to_server_;
  bool receiving_ = false;
};

}  // namespace rowstash::proxy
