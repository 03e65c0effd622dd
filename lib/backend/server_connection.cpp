#include "backend/server_connection.hpp"

#include "wire/commands.hpp"

namespace rowstash::backend {

io::Task<> ServerConnection::flush() {
  constexpr std::size_t kept_capacity = 2048;
  flushed_ = io::Clock::now();
  co_await stream.write(queued_);
  queued_.clear();
  if (queued_.capacity() > kept_capacity) queued_.shrink_to_fit();
}

io::Task<> ServerConnection::receive(IncomingReply& reply, std::size_t hold) {
  wire::ReplyTracker& tracker = reply.tracker;
  for (;;) {
    reply.held += tracker.feed(stream.input().substr(reply.held), hidden);
    for (const auto& [frame, shown] : tracker.take_replacements()) {
      stream.shorten_input(frame, shown);
      reply.held -= frame.size() - shown.size();
    }
    if (tracker.malformed()) throw Disconnect(Disconnect::Cause::fault, "the server's reply is malformed");
    if (tracker.done() || tracker.wants_file() || reply.held > hold) co_return;
    receiving_ = true;
    // The server may have done its work while the command was still being sent, if they share a core.
    if (flushed_) last_wait_ = {};
    const io::Time began = flushed_ ? *std::exchange(flushed_, std::nullopt) : io::Clock::now();
    const bool more = co_await stream.fill();
    const auto wait = io::Clock::now() - began;
    last_wait_ += wait;
    waited_ += wait;
    receiving_ = false;
    if (!more) throw Disconnect(Disconnect::Cause::lost_server, "lost the server: " + stream.error());
  }
}

io::Task<OwnReply> ServerConnection::ask(std::string payload, std::size_t limit) {
  queue(payload);
  co_await flush();
  co_return co_await reply_to(payload, limit);
}

io::Task<OwnReply> ServerConnection::reply_to(std::string_view payload, std::size_t limit) {
  IncomingReply reply{wire::ReplyTracker(payload, capabilities)};
  co_await receive(reply, limit);
  OwnReply own;
  if (reply.tracker.done() && reply.held <= limit) {
    const bool binary = wire::command_of(payload) == wire::Command::execute;
    const auto first = wire::first_frame(held(reply));
    if (first && first->payload.starts_with(wire::marker::error))
      own.error = wire::parse_error(first->payload);
    else if (reply.tracker.outcome().results == 1)
      own.result = wire::parse_result(held(reply), capabilities, binary);
  }
  for (drop(reply); !reply.tracker.done(); drop(reply)) {
    if (reply.tracker.wants_file())
      throw Disconnect(Disconnect::Cause::fault, "the server asked for a file after a read");
    co_await receive(reply, 0);
  }
  own.outcome = reply.tracker.outcome();
  co_return own;
}

}  // namespace rowstash::backend
