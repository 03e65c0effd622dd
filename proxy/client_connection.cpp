#include "proxy/client_connection.hpp"

namespace rowstash::proxy {

io::Task<> ClientConnection::pass_frames_until(std::size_t size, std::uint8_t sequence, io::Stream& server) {
  end_command();
  std::size_t left = 0;  // Of the frame in hand.
  bool last = false;
  while (server.is_open() && !(last && left == 0)) {
    const std::string_view input = stream.input();
    if (left == 0 && input.size() >= wire::header_size) {
      last = wire::payload_size(input) < size;
      left = wire::header_size + wire::payload_size(input);
      if (stream.is_compressed()) {
        // Such a client numbers its frames after the compressed packets, which the server knows nothing of.
        const std::string header = std::string(input.substr(0, 3)) + static_cast<char>(sequence++);
        stream.consume(header.size());
        left -= header.size();
        co_await server.write(header);
        continue;
      }
    }
    const std::size_t count = std::min(left, input.size());
    if (count == 0) {
      const bool more = co_await stream.fill();
      // The server may have run some of it, and its reply says so.
      if (!more) co_return server.end_output();
    } else {
      co_await server.write(input.substr(0, count));
      stream.consume(count);
      left -= count;
    }
  }
}

io::Task<std::uint8_t> ClientConnection::skip_long_command() {
  std::uint8_t sequence = 1;
  for (bool is_full = true; is_full && stream.is_open();) {
    end_command();
    const auto frame = wire::first_frame(stream.input());
    if (!frame) {
      co_await stream.fill();
      continue;
    }
    begin_command(*frame);
    is_full = frame->payload.size() == wire::full_frame;
    ++sequence;
  }
  co_return sequence;
}

std::string ClientConnection::send_at_once(const wire::ResultSet& result, std::uint16_t status,
                                           std::string& scratch) {
  scratch.clear();
  wire::ReplyWriter(result, capabilities, status).write(scratch, piece_size);
  std::string_view rest = scratch;
  return stream.write_now(rest) ? std::string() : std::string(rest);
}

io::Task<> ClientConnection::send_result(const wire::ResultSet& result, std::uint16_t status) {
  constexpr unsigned pieces_in_a_turn = 8;
  wire::ReplyWriter writer(result, capabilities, status);
  std::string piece;
  for (unsigned sent = 1; stream.is_open(); ++sent) {
    piece.clear();
    const bool more = writer.write(piece, piece_size);
    co_await stream.write(piece);
    if (!more) break;
    if (sent % pieces_in_a_turn == 0) co_await io::yield();
  }
}

io::Task<> ClientConnection::send_packet(std::string payload, std::uint8_t sequence) {
  std::string frame;
  wire::put_frame(frame, sequence, payload);
  co_await stream.write(frame);
}

io::Task<> ClientConnection::send_error(const wire::Error& error, std::uint8_t sequence) {
  return send_packet(wire::encode_error(error, capabilities), sequence);
}

io::Task<> ClientConnection::send_interrupted() {
  return send_error(wire::interrupted());
}

}  // namespace rowstash::proxy
