#include "proxy/server_wait.hpp"

#include <errmsg.h>
#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <list>

#include "io/event.hpp"
#include "io/listener.hpp"
#include "io/stream.hpp"
#include "proxy/admin/check.hpp"

namespace rowstash::proxy {
namespace {

/// Holds the proxy's ports, and turns away whoever comes.
class Refuser {
 public:
  Refuser(const policy::Config& config, std::optional<Ports>* ports) {
    if (ports == nullptr) return;
    const Ports& opened = ports->emplace(config, false);
    for (const policy::Address& address : config.listen) clients_.emplace_back(loop_, opened.at(address));
    if (config.http) http_.emplace(loop_, opened.at(*config.http));
  }

  void set_cause(const std::string& cause) {
    const std::lock_guard lock(mutex_);
    if (cause == cause_) return;
    spdlog::warn("waiting for the server: {}", cause);
    const bool is_first = std::exchange(cause_, cause).empty();
    if (!is_first) return;
    for (io::Listener& listener : clients_)
      listener.start([this](int descriptor) { io::refuse(descriptor, error_packet()); }, "");
    if (http_) http_->start([this](int descriptor) { loop_.spawn(answer_http(descriptor)); }, "");
  }

  /// Returns once it accepts no more.
  void close() {
    clients_.clear();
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
  std::list<io::Listener> clients_;
  std::optional<io::Listener> http_;
};

}  // namespace

std::unique_ptr<Services> start_services(const std::function<policy::Config()>& load, const sigset_t& signals,
                                         std::optional<Ports>* ports) {
  std::optional<Refuser> refuser;
  for (;;) {
    try {
      auto services = std::make_unique<Services>(load);
      if (const auto fault = admin::caching_fault(*services->catalog.server().connect()); !fault.empty())
        spdlog::warn("{}", fault);
      if (refuser) refuser->close();
      return services;
    } catch (const mysql::QueryError& error) {
      if (!error.lost() || error.code == CR_SSL_CONNECTION_ERROR) throw;
      if (!refuser) refuser.emplace(load(), ports);
      refuser->set_cause(error.what());
    }
    const timespec pause{.tv_nsec = 250'000'000};
    if (const int number = sigtimedwait(&signals, nullptr, &pause); number == SIGINT || number == SIGTERM)
      return nullptr;
  }
}

}  // namespace rowstash::proxy
