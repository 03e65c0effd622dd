#include "proxy/link.hpp"

#include "wire/commands.hpp"

namespace rowstash::proxy {

Link::Link(int descriptor) : client(descriptor) {
  server.on_unawaited([this] {
    wake_if_idle();
    if (const auto event = waiting.lock()) event->set();
  });
}

io::Task<> Link::flush() {
  constexpr std::size_t kept_capacity = 2048;
  co_await server.write(to_server_);
  to_server_.clear();
  if (to_server_.capacity() > kept_capacity) to_server_.shrink_to_fit();
}

io::Task<> Link::pass_frames_until(std::size_t size) {
  std::size_t left = 0;  // Of the frame in hand.
  bool last = false;
  while (server.is_open() && !(last && left == 0)) {
    const std::string_view input = client.input();
    if (left == 0 && input.size() >= wire::header_size) {
      last = wire::payload_size(input) < size;
      left = wire::header_size + wire::payload_size(input);
    }
    const std::size_t count = std::min(left, input.size());
    if (count == 0) {
      const bool more = co_await client.fill();
      // The server may have run some of it, and its reply says so.
      if (!more) co_return server.end_output();
    } else {
      co_await server.write(input.substr(0, count));
      client.consume(count);
      left -= count;
    }
  }
}

io::Task<> Link::receive(Exchange& exchange, std::size_t hold) {
  wire::ReplyTracker& tracker = exchange.tracker;
  for (;;) {
    exchange.held += tracker.feed(server.input().substr(exchange.held));
    if (tracker.malformed()) throw Disconnect(Disconnect::Cause::fault, "the server's reply is malformed");
    if (tracker.done() || tracker.wants_file() || exchange.held > hold) co_return;
    receiving_ = true;
    const bool more = co_await server.fill();
    receiving_ = false;
    if (!more) throw Disconnect(Disconnect::Cause::fault, "lost the server: " + server.error());
  }
}

io::Task<Link::Answer> Link::ask(std::string payload, std::size_t limit) {
  Exchange exchange{wire::ReplyTracker(payload, capabilities)};
  queue(payload);
  co_await flush();
  co_await receive(exchange, limit);
  Answer answer;
  if (exchange.tracker.done() && exchange.held <= limit) {
    const bool binary = wire::command_of(payload) == wire::Command::execute;
    const auto first = wire::first_frame(held(exchange));
    if (first && first->payload.starts_with(wire::marker::error))
      answer.error = wire::parse_error(first->payload);
    else if (exchange.tracker.outcome().results == 1)
      answer.result = wire::parse_result(held(exchange), capabilities, binary);
  }
  for (drop(exchange); !exchange.tracker.done(); drop(exchange)) {
    if (exchange.tracker.wants_file())
      throw Disconnect(Disconnect::Cause::fault, "the server asked for a file after a read");
    co_await receive(exchange, 0);
  }
  answer.outcome = exchange.tracker.outcome();
  co_return answer;
}

std::string Link::send_at_once(const wire::ResultSet& result, std::uint16_t status, std::string& scratch) {
  scratch.clear();
  wire::ReplyWriter(result, capabilities, status).write(scratch, piece_size);
  std::string_view rest = scratch;
  return client.write_now(rest) ? std::string() : std::string(rest);
}

io::Task<> Link::send_result(const wire::ResultSet& result, std::uint16_t status) {
  constexpr unsigned pieces_in_a_turn = 8;
  wire::ReplyWriter writer(result, capabilities, status);
  std::string piece;
  for (unsigned sent = 1; client.is_open(); ++sent) {
    piece.clear();
    const bool more = writer.write(piece, piece_size);
    co_await client.write(piece);
    if (!more) break;
    if (sent % pieces_in_a_turn == 0) co_await io::yield();
  }
}

io::Task<> Link::send_packet(std::string payload, std::uint8_t sequence) {
  std::string frame;
  wire::put_frame(frame, sequence, payload);
  co_await client.write(frame);
}

io::Task<> Link::send_error(const wire::Error& error, std::uint8_t sequence) {
  return send_packet(wire::encode_error(error, capabilities), sequence);
}

void Link::wake_if_idle() {
  if (idle) client.interrupt();
}

void Link::pass_on_hang_up() {
  if (idle) client.notice_close();
  if (receiving_ && client.peer_left()) server.end_output();
}

}  // namespace rowstash::proxy
