#include "proxy/server_wait.hpp"

#include <errmsg.h>
#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include "io/event.hpp"
#include "io/listener.hpp"
#include "io/stream.hpp"
#include "proxy/admin/check.hpp"

namespace rowstash::proxy {
namespace {

/// Holds the proxy's ports, and turns away whoever comes.
class Refuser {
 public:
  explicit Refuser(const policy::Config& config) : clients_(loop_, config.listen.host, config.listen.port) {
    if (config.http) http_.emplace(loop_, config.http->host, config.http->port);
  }

  void set_cause(const std::string& cause) {
    const std::lock_guard lock(mutex_);
    if (cause == cause_) return;
    spdlog::warn("waiting for the server: {}", cause);
    const bool is_first = std::exchange(cause_, cause).empty();
    if (!is_first) return;
    clients_.start([this](int descriptor) { io::refuse(descriptor, error_packet()); }, "");
    if (http_) http_->start([this](int descriptor) { loop_.spawn(answer_http(descriptor)); }, "");
  }

  /// Returns once the ports are free.
  void close() {
    clients_.stop();
    if (http_) http_->stop();
    const std::function<bool()> nothing = [] { return true; };
    io::Loop().block_on(io::ask_loop<bool>(loop_, nothing));
  }

 private:
  std::string cause() const {
    const std::lock_guard lock(mutex_);
    return cause_;
  }

  std::string error_packet() const {
    constexpr std::uint16_t unknown_error = 1105;
    std::string frame;
    wire::put_frame(
        frame, 0,
        wire::encode_error({unknown_error, "08S01", "Rowstash: cannot reach the server: " + cause()}, 0));
    return frame;
  }

  io::Task<> answer_http(int descriptor) {
    io::Stream stream(descriptor);
    stream.close_at(io::Clock::now() + std::chrono::seconds(1));
    // Closing with the request unread would reset the connection, and lose the answer.
    co_await stream.fill();
    const std::string body = "waiting for the server: " + cause() + '\n';
    const std::string answer = fmt::format(
        "HTTP/1.1 503 Service Unavailable\r\nContent-Type: text/plain\r\nContent-Length: {}\r\nConnection: "
        "close\r\n\r\n{}",
        body.size(), body);
    co_await stream.write(answer);
  }

  mutable std::mutex mutex_;
  std::string cause_;
  io::LoopThread loop_{"server-wait"};
  io::Listener clients_;
  std::optional<io::Listener> http_;
};

}  // namespace

std::unique_ptr<Services> start_services(const std::function<policy::Config()>& load,
                                         const sigset_t& signals) {
  std::optional<Refuser> refuser;
  for (;;) {
    try {
      auto services = std::make_unique<Services>(load);
      if (const auto fault = admin::caching_fault(*services->catalog.server().connect()); !fault.empty())
        spdlog::warn("{}", fault);
      if (refuser) refuser->close();
      return services;
    } catch (const mysql::Error& error) {
      if (!error.lost() || error.code == CR_SSL_CONNECTION_ERROR) throw;
      if (!refuser) refuser.emplace(load());
      refuser->set_cause(error.what());
    }
    const timespec pause{.tv_nsec = 250'000'000};
    if (const int number = sigtimedwait(&signals, nullptr, &pause); number == SIGINT || number == SIGTERM)
      return nullptr;
  }
}

}  // namespace rowstash::proxy
