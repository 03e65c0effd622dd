// Connections in memory, in place of lib/io's stream.cpp and tls.cpp. They have no TLS and no compression,
// and a write never has to wait. Each method of Stream needs a definition here, or else the linker silently
// takes the real one, which expects another State.
#include <stdexcept>

#include "io/stream.hpp"
#include "scheduler.hpp"

namespace rowstash::io {
namespace {

using test::Scheduler;

/// What the kernel would hold for one end of a connection.
struct End {
  std::weak_ptr<End> other;
  std::string received;
  bool is_over = false;  ///< Nothing comes after `received`.
  std::function<void()> on_news;

  End() = default;
  End(const End&) = delete;
  ~End() { send({}, true); }

  void send(std::string_view bytes, bool is_last) const {
    const std::shared_ptr<End> peer = other.lock();
    if (!peer || peer->is_over) return;
    peer->received += bytes;
    peer->is_over = is_last;
    if (peer->on_news) peer->on_news();
  }
};

/// By descriptor, until a stream takes them over.
std::map<int, std::shared_ptr<End>> accepted_ends;
int last_descriptor = 0;

}  // namespace

struct ParkedStream {
  std::shared_ptr<End> end;
};

struct Stream::State : std::enable_shared_from_this<State> {
  Loop& loop = Loop::current();
  const std::size_t number = ++Scheduler::current().streams_made;
  std::shared_ptr<End> end;
  std::string bytes, why_closed;
  std::size_t consumed = 0;
  std::coroutine_handle<> waiter;
  std::function<void()> unawaited;
  Time closes_at = never;
  bool is_reading = false, has_new_input = false, has_ended_output = false;

  void attach(std::shared_ptr<End> to) {
    end = std::move(to);
    end->on_news = [this] { read_soon(); };
  }

  std::shared_ptr<End> detach(std::string_view reason) {
    if (why_closed.empty()) why_closed = reason;
    if (end) end->on_news = nullptr;
    read_soon();
    return std::move(end);
  }

  void read_soon() {
    if (!is_reading) return;
    const auto finish = [weak = weak_from_this()] {
      if (const auto self = weak.lock()) self->finish_read();
    };
    Scheduler::current().post(loop, finish, number);
  }

  // It takes only what fits, as the input must stay in place.
  void finish_read() {
    if (!is_reading || (end && end->received.empty() && !end->is_over)) return;
    is_reading = false;
    has_new_input = end && !end->received.empty();
    if (has_new_input) {
      const std::size_t room = bytes.capacity() - bytes.size();
      bytes.append(end->received, 0, room);
      end->received.erase(0, room);
    } else {
      detach("closed by the other end");
    }
    if (waiter)
      std::exchange(waiter, nullptr).resume();
    else if (unawaited)
      unawaited();
  }
};

Stream::Stream() : state_(std::make_shared<State>()) {}

Stream::Stream(int descriptor) : Stream() {
  state_->attach(std::move(accepted_ends.extract(descriptor).mapped()));
}

Stream::Stream(ParkedStream& parked) : Stream() {
  state_->attach(std::move(parked.end));
}

Stream::~Stream() {
  state_->is_reading = false;
  state_->waiter = nullptr;
  state_->detach("closed");
}

bool Stream::is_idle() const {
  return state_->end && !state_->is_reading && !state_->has_ended_output && input().empty();
}

std::shared_ptr<ParkedStream> Stream::park() {
  return std::make_shared<ParkedStream>(ParkedStream{state_->detach("parked")});
}

void Stream::swap(Stream& other) {
  state_.swap(other.state_);
  state_->unawaited.swap(other.state_->unawaited);
}

Task<bool> Stream::connect(std::string /*host*/, std::uint16_t port) {
  if (!is_open()) co_return false;
  state_->attach(std::make_shared<End>());
  const auto& far = accepted_ends[++last_descriptor] = std::make_shared<End>();
  far->other = state_->end;
  state_->end->other = far;
  Scheduler::current().listeners.at(port)(last_descriptor);
  co_await yield();
  co_return is_open();
}

Task<bool> Stream::start_tls(TlsContext /*context*/, std::string /*host*/) {
  close("the model has no TLS");
  co_return false;
}

void Stream::start_compression(wire::CompressionAlgorithm /*algorithm*/) {
  throw std::logic_error("the model has no compression");
}

bool Stream::is_compressed() const {
  return false;
}

std::string_view Stream::input() const {
  return std::string_view(state_->bytes).substr(state_->consumed);
}

void Stream::consume(std::size_t count) {
  state_->consumed += count;
}

void Stream::shorten_input(std::string_view part, std::string_view by) {
  const auto before = static_cast<std::size_t>(part.data() - input().data());
  const std::string front = std::string(input().substr(0, before)).append(by);
  consume(part.size() - by.size());
  front.copy(&state_->bytes[state_->consumed], front.size());
}

bool Stream::start_fill(bool quick) {
  constexpr std::size_t room = 1024;
  Scheduler::current().quick_fills += quick ? 1 : 0;
  if (state_->has_new_input || !state_->end) return false;
  if (std::exchange(state_->is_reading, true)) return true;
  state_->bytes.erase(0, std::exchange(state_->consumed, 0));
  state_->bytes.reserve(state_->bytes.size() + room);
  if (peer_stirred()) state_->read_soon();
  return true;
}

void Stream::set_reader(std::coroutine_handle<> reader) {
  state_->waiter = reader;
}

bool Stream::end_fill() {
  return std::exchange(state_->has_new_input, false);
}

void Stream::watch() {
  start_fill(false);
}

// No close is ever overlooked here.
void Stream::notice_close() {}

void Stream::set_sleep(std::size_t /*bytes*/) {}

void Stream::on_unawaited(std::function<void()> handler) {
  state_->unawaited = std::move(handler);
}

void Stream::interrupt() {
  if (const auto waiter = std::exchange(state_->waiter, nullptr))
    Scheduler::current().post(state_->loop, waiter, state_->number);
}

bool Stream::write_now(std::string_view& bytes) {
  if (!is_open() || bytes.empty()) return true;
  ++writes_;
  if (state_->end) state_->end->send(bytes, false);
  bytes = {};
  return true;
}

bool Stream::write_later(std::string_view /*bytes*/, std::coroutine_handle<> /*writer*/) {
  return false;
}

bool Stream::peer_left() const {
  return !is_open() || (state_->end && state_->end->is_over);
}

bool Stream::peer_stirred() const {
  return peer_left() || (state_->end && !state_->end->received.empty());
}

void Stream::end_output() {
  state_->has_ended_output = true;
  if (state_->end) state_->end->send({}, true);
}

void Stream::close_at(Time deadline) {
  state_->closes_at = deadline;
  if (deadline == never) return;
  Scheduler::current().post_at(deadline, state_->loop, [weak = std::weak_ptr(state_), deadline] {
    if (const auto state = weak.lock(); state && state->closes_at == deadline) state->detach("timed out");
  });
}

void Stream::close(std::string_view reason) {
  state_->detach(reason);
}

bool Stream::is_open() const {
  return state_->why_closed.empty();
}

const std::string& Stream::error() const {
  return state_->why_closed;
}

std::string Stream::peer() const {
  return "127.0.0.1:" + std::to_string(state_->number);
}

bool Stream::is_local() const {
  return false;
}

bool Stream::is_loopback() const {
  return true;
}

std::string Stream::proxy_header() const {
  throw std::logic_error("the model has no PROXY protocol");
}

TlsContext TlsContext::for_accepting(const std::string& /*certificate_file*/,
                                     const std::string& /*key_file*/) {
  return {};
}

TlsContext TlsContext::for_connecting(Check /*check*/, const std::string& /*authority_file*/) {
  return {};
}

}  // namespace rowstash::io
