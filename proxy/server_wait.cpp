#include "proxy/server_wait.hpp"

#include <errmsg.h>
#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <list>

#include "io/listener.hpp"
#include "io/stream.hpp"
#include "proxy/admin/check.hpp"

namespace rowstash::proxy {
namespace {

/// Holds the proxy's ports, and turns away whoever comes.
class Refuser {
 public:
  Refuser(const policy::Config& config, Ports& ports, std::string cause) : cause_(std::move(cause)) {
    const auto refuse = [this](int descriptor) { io::refuse(descriptor, error_packet()); };
    const auto answer = [this](int descriptor) { loop_.spawn(answer_http(descriptor)); };
    for (const policy::Address& address : config.listen)
      listeners_.emplace_back(loop_, ports.at(address), refuse, "");
    if (config.http) listeners_.emplace_back(loop_, ports.at(*config.http), answer, "");
  }

  void set_cause(const std::string& cause) {
    loop_.post([this, cause] { cause_ = cause; });
  }

 private:
  std::string error_packet() const {
    const wire::Error error{.state = "08S01", .message = "Rowstash: cannot reach the server: " + cause_};
    std::string frame;
    wire::put_frame(frame, 0, wire::encode_error(error, 0));
    return frame;
  }

  io::Task<> answer_http(int descriptor) {
    io::Stream stream(descriptor);
    stream.close_at(io::Clock::now() + std::chrono::seconds(1));
    // Closing with the request unread would reset the connection, and lose the answer.
    co_await stream.fill();
    // A restart would not bring the server back, so the process counts as alive.
    const std::string_view request = stream.input().substr(0, stream.input().find('\r'));
    const bool asks_health = request.find(" /healthz") != std::string_view::npos;
    const std::string body = "waiting for the server: " + cause_ + '\n';
    const std::string answer = fmt::format(
        "HTTP/1.1 {}\r\nContent-Type: text/plain\r\nContent-Length: {}\r\nConnection: "
        "close\r\n\r\n{}",
        asks_health ? "200 OK" : "503 Service Unavailable", body.size(), body);
    co_await stream.write(answer);
  }

  std::string cause_;  ///< Only the loop's thread uses it.
  io::LoopThread loop_{"server-wait"};
  std::list<io::Listener> listeners_;
};

}  // namespace

std::unique_ptr<Services> start_services(const std::function<policy::Config()>& load, const sigset_t& signals,
                                         std::optional<Ports>* ports) {
  std::optional<Refuser> refuser;
  for (std::string cause;;) {
    try {
      auto services = std::make_unique<Services>(load);
      if (const auto fault = admin::caching_fault(*services->catalog.server().connect()); !fault.empty())
        spdlog::warn("{}", fault);
      return services;
    } catch (const mysql::QueryError& error) {
      if (!error.lost() || error.code == CR_SSL_CONNECTION_ERROR) throw;
      if (ports != nullptr && !refuser) {
        const policy::Config config = load();
        refuser.emplace(config, ports->emplace(config, false), error.what());
      }
      if (std::exchange(cause, error.what()) != error.what())
        spdlog::warn("waiting for the server: {}", cause);
      if (refuser) refuser->set_cause(cause);
    }
    const timespec pause{.tv_nsec = 250'000'000};
    if (const int number = sigtimedwait(&signals, nullptr, &pause); number == SIGINT || number == SIGTERM)
      return nullptr;
  }
}

}  // namespace rowstash::proxy
