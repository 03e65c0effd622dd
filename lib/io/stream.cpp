#include "io/stream.hpp"

#include <fmt/core.h>
#include <poll.h>

#include <boost/asio/connect.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <cstring>

#include "io/event.hpp"
#include "io/socket.hpp"

namespace rowstash::io {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

/// Grows while reads fill it or input is left in it, and shrinks once the traffic is light again.
class InputBuffer {
 public:
  std::string_view unread() const { return {bytes_.get() + begin_, end_ - begin_}; }
  void consume(std::size_t count) { begin_ += count; }
  void commit(std::size_t count) {
    end_ += count;
    peak_ = std::max(peak_, end_);
  }

  void append(std::string_view bytes) {
    while (!bytes.empty()) {
      const std::size_t count = asio::buffer_copy(prepare(), asio::buffer(bytes.data(), bytes.size()));
      commit(count);
      bytes.remove_prefix(count);
    }
  }

  asio::mutable_buffer prepare() {
    const std::size_t kept = end_ - begin_;
    std::size_t wanted = capacity_;
    if (capacity_ == 0 || (end_ == capacity_ && (kept > capacity_ / 2 || capacity_ < busy_size)))
      wanted = std::max(idle_size, capacity_ * 2);
    else if (kept == 0 && (capacity_ > busy_size || peak_ < idle_size))
      wanted = idle_size;
    if (wanted != capacity_) {
      auto larger = std::make_unique_for_overwrite<char[]>(wanted);
      std::copy_n(bytes_.get() + begin_, kept, larger.get());
      bytes_ = std::move(larger);
      capacity_ = wanted;
    } else if (begin_ != 0) {
      std::memmove(bytes_.get(), bytes_.get() + begin_, kept);
    }
    begin_ = 0;
    end_ = kept;
    if (kept == 0 && ++rounds_ % rounds_remembered == 0) peak_ = 0;
    return {bytes_.get() + end_, capacity_ - end_};
  }

 private:
  static constexpr std::size_t idle_size = 4 << 10;
  static constexpr std::size_t busy_size = 64 << 10;
  static constexpr unsigned rounds_remembered = 64;

  std::unique_ptr<char[]> bytes_;
  std::size_t capacity_ = 0, begin_ = 0, end_ = 0, peak_ = 0;
  unsigned rounds_ = 0;
};

struct Compressing {
  wire::CompressedPackets packets;
  InputBuffer packed;  ///< What has been read and not unpacked.
};

std::string describe(const error_code& error) {
  const bool ended = error == asio::error::eof || error == asio::ssl::error::stream_truncated;
  return ended ? "closed by the other end" : error.message();
}

}  // namespace

/// Shared with the handlers of unfinished operations, which may outlive the Stream.
struct Stream::State : std::enable_shared_from_this<State> {
  Socket<State> socket{Loop::current().context()};
  std::unique_ptr<asio::ssl::stream<AsioSocket&>> tls;
  std::unique_ptr<asio::steady_timer> closer;
  InputBuffer input;
  std::unique_ptr<Compressing> compressing;
  std::coroutine_handle<> reader, writer;
  std::function<void()> on_unawaited;
  Event step_done;  ///< Of connecting or of the handshake.
  std::string error;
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
    if (!tls) return socket.start_read(received().prepare(), shared_from_this(), quick);
    tls->async_read_some(received().prepare(),
                         [self = shared_from_this()](const error_code& failure, std::size_t count) {
                           self->on_read(failure, count);
                         });
  }

  void on_read(error_code failure, std::size_t count) {
    reading = false;
    received().commit(count);
    unreported = count > 0 && !compressing;
    if (failure) close(describe(failure));
    if (compressing && reader && !unpack()) return read(false);
    if (reader)
      std::exchange(reader, nullptr).resume();
    else if (on_unawaited)
      on_unawaited();
  }

  auto step_handler() {
    step_done.reset();
    return [self = shared_from_this()](const error_code& failure, const auto& /*result*/) {
      if (failure) self->close(describe(failure));
      if (self.use_count() > 1) self->step_done.set();
    };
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
    asio::async_connect(socket, endpoints, step_handler());
  }
};

struct ParkedStream {
  int descriptor = -1;
  SSL* ssl = nullptr;

  ~ParkedStream() {
    SSL_free(ssl);
    if (descriptor >= 0) ::close(descriptor);
  }
};

Stream::Stream() : state_(std::make_shared<State>()) {}

Stream::Stream(int descriptor) : Stream() {
  sockaddr_storage address{};
  socklen_t size = sizeof address;
  getsockname(descriptor, reinterpret_cast<sockaddr*>(&address), &size);
  state_->socket.assign(address.ss_family == AF_INET6 ? tcp::v6() : tcp::v4(), descriptor);
  state_->socket.configure();
}

Stream::Stream(ParkedStream& parked) : Stream() {
  // Asio needs the family only to open a socket, so it is not asked for.
  state_->socket.assign(tcp::v6(), std::exchange(parked.descriptor, -1));
  state_->socket.non_blocking(true);
  if (SSL* const ssl = std::exchange(parked.ssl, nullptr))
    state_->tls = std::make_unique<asio::ssl::stream<AsioSocket&>>(state_->socket, ssl);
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

// Asio's TLS stream has timers of this loop's. Between records, all else that it holds is in the SSL object.
std::shared_ptr<ParkedStream> Stream::park() {
  auto parked = std::make_shared<ParkedStream>();
  if (state_->tls) {
    parked->ssl = state_->tls->native_handle();
    SSL_up_ref(parked->ssl);
    state_->tls.reset();
  }
  parked->descriptor = state_->socket.release();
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
  state_->tls = std::make_unique<asio::ssl::stream<AsioSocket&>>(state_->socket, *context.context);
  SSL* const ssl = state_->tls->native_handle();
  if (context.checks_host) SSL_set1_host(ssl, host.c_str());
  if (!host.empty()) SSL_set_tlsext_host_name(ssl, host.c_str());
  const auto early = input();
  consume(early.size());
  const auto side = context.accepts ? asio::ssl::stream_base::server : asio::ssl::stream_base::client;
  state_->tls->async_handshake(side, asio::buffer(early.data(), early.size()), state_->step_handler());
  co_await state_->step_done.wait();
  co_return is_open();
}

bool Stream::is_tls() const {
  return state_->tls != nullptr;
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
  if (state_->tls || state_->compressing) return false;
  error_code failure;
  bytes.remove_prefix(state_->socket.write_some(asio::buffer(bytes.data(), bytes.size()), failure));
  if (failure && failure != asio::error::would_block) state_->fail(describe(failure));
  return bytes.empty() || !is_open();
}

void Stream::write_later(std::string_view bytes, std::coroutine_handle<> writer) {
  state_->writer = writer;
  std::unique_ptr<std::string> packed;
  if (state_->compressing) {
    packed = std::make_unique<std::string>();
    state_->compressing->packets.pack(bytes, *packed);
    bytes = *packed;
  }
  auto done = [state = state_, packed = std::move(packed)](const error_code& failure, std::size_t /*count*/) {
    if (failure) state->fail(describe(failure));
    if (state->writer) std::exchange(state->writer, nullptr).resume();
  };
  const auto buffer = asio::buffer(bytes.data(), bytes.size());
  if (state_->tls)
    asio::async_write(*state_->tls, buffer, std::move(done));
  else
    asio::async_write(state_->socket, buffer, std::move(done));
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

std::string Stream::peer() const {
  error_code ignored;
  const auto endpoint = state_->socket.remote_endpoint(ignored);
  return fmt::format("{}:{}", endpoint.address().to_string(), endpoint.port());
}

}  // namespace rowstash::io
