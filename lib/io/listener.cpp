#include "io/listener.hpp"

#include <fcntl.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>

namespace rowstash::io {

struct Listener::State : std::enable_shared_from_this<State> {
  using Acceptor = boost::asio::posix::stream_descriptor;

  Loop& loop;
  Handle socket;
  Acceptor acceptor{loop.context()};  ///< Only the loop's thread uses it.
  std::function<void(int)> accepted;
  std::string refusal;
  Handle spare = open_spare();  ///< Given up for a moment, to accept a connection only to refuse it.

  State(Loop& owner, const Handle& shared) : loop(owner), socket(::fcntl(shared.get(), F_DUPFD_CLOEXEC, 0)) {}

  static Handle open_spare() { return Handle(::open("/dev/null", O_RDONLY | O_CLOEXEC)); }
  int accept_now() { return ::accept4(acceptor.native_handle(), nullptr, nullptr, SOCK_CLOEXEC); }

  void wait() {
    acceptor.async_wait(Acceptor::wait_read, [self = shared_from_this()](const auto& error) {
      if (error || !self->acceptor.is_open()) return;
      self->accept_waiting();
      self->wait();
    });
  }

  void accept_waiting() {
    for (int descriptor = accept_now(); descriptor >= 0; descriptor = accept_now()) accepted(descriptor);
    if (errno != EMFILE && errno != ENFILE) return;
    spare = {};
    if (const int descriptor = accept_now(); descriptor >= 0) {
      spdlog::warn("refused a connection: out of file descriptors");
      refuse(descriptor, refusal);
    }
    spare = open_spare();
  }
};

Listener::Listener(Loop& loop, const Handle& socket, std::function<void(int)> accepted, std::string refusal)
    : state_(std::make_shared<State>(loop, socket)) {
  state_->accepted = std::move(accepted);
  state_->refusal = std::move(refusal);
  state_->loop.post([state = state_] {
    state->acceptor.assign(state->socket.release());
    state->wait();
  });
}

Listener::~Listener() {
  state_->loop.post([state = std::move(state_)] { state->acceptor.close(); });
}

void refuse(int descriptor, std::string_view bytes) {
  ::send(descriptor, bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  ::close(descriptor);
}

}  // namespace rowstash::io
