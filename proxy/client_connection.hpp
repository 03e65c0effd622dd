// A client's connection, and the ways that replies go out on it.
#pragma once

#include "io/stream.hpp"
#include "wire/reply_codec.hpp"

namespace rowstash::proxy {

class ClientConnection {
 public:
  /// The most of a cached result that is copied for one client at a time.
  static constexpr std::size_t piece_size = 32 << 10;

  explicit ClientConnection(int descriptor) : stream(descriptor) {}

  io::Stream stream;
  wire::Capabilities capabilities = 0;

  /// The frame at the start of the input is the command in hand, until the first end_command().
  void begin_command(const wire::Frame& frame) { command_size_ = frame.size(); }
  void end_command() { stream.consume(std::exchange(command_size_, 0)); }
  /// Passes on the frames that follow it, up to and with the first that is shorter than `size`. The server
  /// expects them to be numbered from `sequence`.
  io::Task<> pass_frames_until(std::size_t size, std::uint8_t sequence, io::Stream& server);
  /// Drops the rest of a command of more than one frame. Gives the sequence id for its reply.
  io::Task<std::uint8_t> skip_long_command();

  /// Sends a result of at most piece_size as far as that takes no waiting, and gives what is left.
  std::string send_at_once(const wire::ResultSet& result, std::uint16_t status, std::string& scratch);
  io::Task<> send_result(const wire::ResultSet& result, std::uint16_t status);
  /// Answers a command with one packet.
  io::Task<> send_packet(std::string payload, std::uint8_t sequence = 1);
  io::Task<> send_error(const wire::Error& error, std::uint8_t sequence = 1);
  /// Sends what the server answers a statement that was killed.
  io::Task<> send_interrupted();

 private:
  std::size_t command_size_ = 0;
};

}  // namespace rowstash::proxy
