#include "io/stream.hpp"

#include <fmt/core.h>
#include <poll.h>

#include <boost/asio/connect.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <cstring>

#include "io/event.hpp"
#include "io/input_buffer.hpp"
#include "io/listening.hpp"
#include "io/low_water.hpp"
#include "io/socket.hpp"
#include "io/tls_session.hpp"
#include "wire/proxy_header.hpp"

namespace rowstash::io {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

struct Compressing {
  wire::CompressedPackets packets;
  InputBuffer packed;  ///< What has been read and not unpacked.
};

struct Securing {
  static constexpr std::size_t most_at_once = 64 << 10;

  TlsSession session;
  InputBuffer encrypted;  ///< What has been read and not fed.
  std::string unsent;
  std::size_t unsent_for = 0;  ///< `unsent` stands for so many of the next bytes that are to be written.
};

sockaddr_storage end_of(int descriptor, int (*ask)(int, sockaddr*, socklen_t*)) {
  sockaddr_storage address{};
  socklen_t size = sizeof address;
  ask(descriptor, reinterpret_cast<sockaddr*>(&address), &size);
  return address;
}

std::string describe(const error_code& error) {
  return error == asio::error::eof ? "closed by the other end" : error.message();
}

}  // namespace

/// Shared with the handlers of unfinished operations, which may outlive the Stream.
struct Stream::State : std::enable_shared_from_this<State> {
  Socket<State> socket{Loop::current().context()};
  std::unique_ptr<Securing> tls;
  std::unique_ptr<asio::steady_timer> closer;
  std::shared_ptr<LowWater> low_water;
  InputBuffer input;
  std::unique_ptr<Compressing> compressing;
  std::coroutine_handle<> reader, writer;
  std::function<void()> on_unawaited;
  Event step_done;  ///< Of connecting.
  std::string error;
  bool is_local = false;
  bool reading = false;
  bool may_miss_close = false;
  bool output_ended = false;
  bool unreported = false;  ///< Input has come that no fill() has yet announced.

  void fail(std::string_view reason) {
    if (error.empty()) error = reason;
  }

  void close(std::string_view reason) {
    fail(reason);
    error_code ignored;
    socket.close(ignored);
    closer.reset();
    low_water.reset();
  }

  InputBuffer& received() { return compressing ? compressing->packed : input; }

  /// Gives whether a fill is over. It takes one packet at a time, which bounds what a small one can grow
  /// into, and numbers each reply after its own command.
  bool unpack() {
    for (std::string bytes; !unreported;) {
      const auto size = compressing->packets.unpack(compressing->packed.unread(), bytes);
      if (!size) close("a compressed packet is damaged");
      if (size.value_or(0) == 0) return !socket.is_open();
      compressing->packed.consume(*size);
      input.append(bytes);
      unreported = !bytes.empty();
    }
    return true;
  }

  void read(bool quick) {
    reading = true;
    may_miss_close = quick;
    socket.start_read((tls ? tls->encrypted : received()).prepare(), shared_from_this(), quick);
  }

  /// Gives how many bytes have been added to received().
  std::size_t decrypt() {
    tls->session.feed(tls->encrypted.unread());
    tls->encrypted.consume(tls->encrypted.unread().size());
    std::size_t total = 0;
    for (std::size_t count = 1; count != 0 && tls->session.has_input(); total += count) {
      const asio::mutable_buffer room = received().prepare();
      count = tls->session.decrypt({static_cast<char*>(room.data()), room.size()});
      received().commit(count);
    }
    if (!tls->session.error().empty()) close(tls->session.error());
    return total;
  }

  /// Takes from `bytes` what the socket will take now.
  void send_now(std::string_view& bytes) {
    const ssize_t count =
        ::send(socket.native_handle(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count >= 0)
      bytes.remove_prefix(static_cast<std::size_t>(count));
    else if (errno != EAGAIN)
      fail(describe({errno, boost::system::system_category()}));
  }

  void encrypt_now(std::string_view& bytes) {
    while (!bytes.empty() && error.empty()) {
      if (tls->unsent.empty()) {
        tls->unsent_for = std::min(bytes.size(), Securing::most_at_once);
        tls->session.encrypt(bytes.substr(0, tls->unsent_for));
        tls->session.take_output(tls->unsent);
        if (!tls->session.error().empty()) return fail(tls->session.error());
      }
      std::string_view rest = tls->unsent;
      send_now(rest);
      tls->unsent.erase(0, tls->unsent.size() - rest.size());
      if (!tls->unsent.empty()) return;
      bytes.remove_prefix(tls->unsent_for);
    }
  }

  /// Gives whether there is no more to do.
  bool write_now(std::string_view& bytes) {
    if (tls)
      encrypt_now(bytes);
    else
      send_now(bytes);
    return bytes.empty() || !error.empty();
  }

  /// Resumes the writer once all is sent. `owner`, if it is set, holds the bytes.
  void write_when_ready(std::string_view bytes, std::unique_ptr<std::string> owner) {
    socket.async_wait(tcp::socket::wait_write, [self = shared_from_this(), bytes,
                                                owner = std::move(owner)](const error_code& failure) mutable {
      if (failure) self->fail(describe(failure));
      if (!self->writer) return;
      if (self->error.empty() && !self->write_now(bytes))
        return self->write_when_ready(bytes, std::move(owner));
      std::exchange(self->writer, nullptr).resume();
    });
  }

  void on_read(error_code failure, std::size_t count) {
    reading = false;
    (tls ? tls->encrypted : received()).commit(count);
    if (tls && count > 0) count = decrypt();
    unreported = count > 0 && !compressing;
    if (failure) close(describe(failure));
    if (count == 0 && socket.is_open()) return read(false);
    if (compressing && reader && !unpack()) return read(false);
    if (reader)
      std::exchange(reader, nullptr).resume();
    else if (on_unawaited)
      on_unawaited();
  }

  void connect(const std::string& host, std::uint16_t port) {
    error_code not_an_address;
    const auto address = asio::ip::make_address(host, not_an_address);
    if (!not_an_address) return connect_to({tcp::endpoint(address, port)});
    auto resolver = std::make_shared<tcp::resolver>(socket.get_executor());
    resolver->async_resolve(
        host, std::to_string(port),
        [self = shared_from_this(), resolver](const error_code& failure, const auto& found) {
          if (failure) self->fail(failure.message());
          if (self->error.empty())
            self->connect_to({found.begin(), found.end()});
          else if (self.use_count() > 1)
            self->step_done.set();
        });
  }

  void connect_to(const std::vector<tcp::endpoint>& endpoints) {
    step_done.reset();
    asio::async_connect(socket, endpoints,
                        [self = shared_from_this()](const error_code& failure, const auto&) {
                          if (failure) self->close(describe(failure));
                          if (self.use_count() > 1) self->step_done.set();
                        });
  }
};

struct ParkedStream {
  Handle socket;
  std::unique_ptr<Securing> tls;
};

Stream::Stream() : state_(std::make_shared<State>()) {}

Stream::Stream(int descriptor) : Stream() {
  const sockaddr_storage address = end_of(descriptor, getsockname);
  state_->is_local = address.ss_family == AF_UNIX;
  state_->socket.assign(address.ss_family == AF_INET6 ? tcp::v6() : tcp::v4(), descriptor);
  state_->socket.configure();
}

Stream::Stream(ParkedStream& parked) : Stream() {
  // Asio needs the family only to open a socket, so it is not asked for.
  state_->socket.assign(tcp::v6(), parked.socket.release());
  state_->socket.non_blocking(true);
  state_->tls = std::move(parked.tls);
}

Stream::~Stream() {
  state_->reader = state_->writer = nullptr;
  state_->on_unawaited = nullptr;
  state_->close("closed");
}

bool Stream::is_idle() const {
  return is_open() && state_->socket.is_open() && !state_->reading && !state_->output_ended &&
         input().empty();
}

std::shared_ptr<ParkedStream> Stream::park() {
  auto parked = std::make_shared<ParkedStream>();
  parked->tls = std::move(state_->tls);
  parked->socket = Handle(state_->socket.release());
  state_->close("parked");
  return parked;
}

void Stream::swap(Stream& other) {
  state_.swap(other.state_);
  state_->on_unawaited.swap(other.state_->on_unawaited);
}

Task<bool> Stream::connect(std::string host, std::uint16_t port) {
  state_->connect(host, port);
  co_await state_->step_done.wait();
  state_->socket.configure();
  co_return is_open();
}

Task<bool> Stream::start_tls(TlsContext context, std::string host) {
  TlsSession session(context, host);
  for (;;) {
    session.feed(input());
    consume(input().size());
    const bool is_over = session.shake_hands();
    std::string output;
    session.take_output(output);
    co_await write(output);
    if (!session.error().empty()) close(session.error());
    if (is_over || !is_open()) break;
    co_await fill();
  }
  state_->tls = std::make_unique<Securing>(Securing{std::move(session)});
  if (is_open()) state_->unreported = state_->decrypt() > 0;
  co_return is_open();
}

void Stream::start_compression(wire::CompressionAlgorithm algorithm) {
  state_->compressing = std::make_unique<Compressing>(
      Compressing{wire::CompressedPackets(algorithm), std::exchange(state_->input, {})});
}

bool Stream::is_compressed() const {
  return state_->compressing != nullptr;
}

std::string_view Stream::input() const {
  return state_->input.unread();
}

void Stream::consume(std::size_t count) {
  state_->input.consume(count);
}

void Stream::shorten_input(std::string_view part, std::string_view by) {
  state_->input.shorten(part, by);
}

void Stream::set_sleep(std::size_t bytes) {
  if (state_->tls || state_->compressing || state_->is_local) return;
  sleeps_through_ = bytes != 0;
  if (!state_->low_water) state_->low_water = std::make_shared<LowWater>(state_->socket);
  state_->low_water->sleep_through(bytes);
}

// A failed write leaves the socket open, since the other end may have sent its reason before it left.
bool Stream::start_fill(bool quick) {
  if (state_->compressing ? state_->unpack() : state_->unreported || !state_->socket.is_open()) return false;
  if (!state_->reading) state_->read(quick);
  return true;
}

void Stream::set_reader(std::coroutine_handle<> reader) {
  state_->reader = reader;
}

bool Stream::end_fill() {
  return std::exchange(state_->unreported, false);
}

void Stream::watch() {
  start_fill(false);
}

// Ending the input loses none that is unread, and has the kernel report the socket again.
void Stream::notice_close() {
  error_code ignored;
  if (std::exchange(state_->may_miss_close, false) && peer_left())
    state_->socket.shutdown(tcp::socket::shutdown_receive, ignored);
}

void Stream::on_unawaited(std::function<void()> handler) {
  state_->on_unawaited = std::move(handler);
}

void Stream::interrupt() {
  if (const auto reader = std::exchange(state_->reader, nullptr))
    asio::post(state_->socket.get_executor(), [reader] { reader.resume(); });
}

bool Stream::write_now(std::string_view& bytes) {
  if (!is_open() || bytes.empty()) return true;
  ++writes_;
  return !state_->compressing && state_->write_now(bytes);
}

bool Stream::write_later(std::string_view bytes, std::coroutine_handle<> writer) {
  std::unique_ptr<std::string> packed;
  if (state_->compressing) {
    packed = std::make_unique<std::string>();
    state_->compressing->packets.pack(bytes, *packed);
    bytes = *packed;
    if (state_->write_now(bytes)) return false;
  }
  state_->writer = writer;
  state_->write_when_ready(bytes, std::move(packed));
  return true;
}

bool Stream::peer_left() const {
  pollfd socket{.fd = state_->socket.native_handle(), .events = POLLRDHUP};
  return !is_open() || ::poll(&socket, 1, 0) > 0;
}

bool Stream::peer_stirred() const {
  pollfd socket{.fd = state_->socket.native_handle(), .events = POLLIN | POLLRDHUP};
  return !is_open() || ::poll(&socket, 1, 0) > 0;
}

void Stream::end_output() {
  state_->output_ended = true;
  error_code ignored;
  state_->socket.shutdown(tcp::socket::shutdown_send, ignored);
}

void Stream::close_at(Time deadline) {
  state_->closer.reset();
  if (deadline == never) return;
  state_->closer = std::make_unique<asio::steady_timer>(state_->socket.get_executor(), deadline);
  state_->closer->async_wait([weak = std::weak_ptr(state_), deadline](const error_code&) {
    const auto state = weak.lock();
    if (state && state->closer && state->closer->expiry() == deadline && Clock::now() >= deadline)
      state->close("timed out");
  });
}

void Stream::close(std::string_view reason) {
  state_->close(reason);
}

bool Stream::is_open() const {
  return state_->error.empty();
}

const std::string& Stream::error() const {
  return state_->error;
}

bool Stream::is_local() const {
  return state_->is_local;
}

bool Stream::is_loopback() const {
  if (is_local()) return false;
  error_code ignored;
  const auto address = state_->socket.remote_endpoint(ignored).address();
  const bool is_mapped = address.is_v6() && address.to_v6().is_v4_mapped();
  return is_mapped ? make_address_v4(asio::ip::v4_mapped, address.to_v6()).is_loopback()
                   : address.is_loopback();
}

std::string Stream::proxy_header() const {
  const int descriptor = state_->socket.native_handle();
  return wire::proxy_header(end_of(descriptor, getpeername), end_of(descriptor, getsockname));
}

std::string Stream::peer() const {
  if (is_local()) return "localhost:0";
  error_code ignored;
  const auto endpoint = state_->socket.remote_endpoint(ignored);
  return fmt::format("{}:{}", endpoint.address().to_string(), endpoint.port());
}

}  // namespace rowstash::io
