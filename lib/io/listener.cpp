#include "io/listener.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>

namespace rowstash::io {

struct Listener::State : std::enable_shared_from_this<State> {
  using Tcp = boost::asio::ip::tcp;

  Loop& loop;
  Tcp::acceptor acceptor{loop.context()};
  std::function<void(int)> accepted;
  std::string refusal;
  int spare = open_spare();  ///< Given up for a moment, to accept a connection only to refuse it.

  explicit State(Loop& owner) : loop(owner) {}
  ~State() { ::close(spare); }

  static int open_spare() { return ::open("/dev/null", O_RDONLY | O_CLOEXEC); }
  int accept_now() { return ::accept4(acceptor.native_handle(), nullptr, nullptr, SOCK_CLOEXEC); }

  void wait() {
    acceptor.async_wait(Tcp::acceptor::wait_read, [self = shared_from_this()](const auto& error) {
      if (error || !self->acceptor.is_open()) return;
      self->accept_waiting();
      self->wait();
    });
  }

  void accept_waiting() {
    for (int descriptor = accept_now(); descriptor >= 0; descriptor = accept_now()) accepted(descriptor);
    if (errno != EMFILE && errno != ENFILE) return;
    ::close(spare);
    if (const int descriptor = accept_now(); descriptor >= 0) {
      spdlog::warn("refused a connection: out of file descriptors");
      refuse(descriptor, refusal);
    }
    spare = open_spare();
  }
};

Listener::Listener(Loop& loop, const std::string& host, std::uint16_t port)
    : state_(std::make_shared<State>(loop)) {
  try {
    const State::Tcp::endpoint endpoint =
        *State::Tcp::resolver(loop.context()).resolve(host, std::to_string(port)).begin();
    state_->acceptor.open(endpoint.protocol());
    state_->acceptor.set_option(State::Tcp::acceptor::reuse_address(true));
    state_->acceptor.bind(endpoint);
    state_->acceptor.non_blocking(true);
  } catch (const boost::system::system_error& error) {
    throw std::runtime_error(fmt::format("cannot listen on {}:{}: {}", host, port, error.code().message()));
  }
}

Listener::~Listener() {
  stop();
}

void Listener::start(std::function<void(int)> accepted, std::string refusal) {
  state_->accepted = std::move(accepted);
  state_->refusal = std::move(refusal);
  state_->acceptor.listen();
  state_->loop.post([state = state_] { state->wait(); });
}

void Listener::stop() {
  if (state_) state_->loop.post([state = std::move(state_)] { state->acceptor.close(); });
}

void refuse(int descriptor, std::string_view bytes) {
  ::send(descriptor, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  ::close(descriptor);
}

}  // namespace rowstash::io
