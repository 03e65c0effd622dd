// Serves /metrics, /healthz, /readyz and the dashboard, on a thread of its own. Nothing that it serves
// changes state.
#pragma once

#include "io/listener.hpp"
#include "proxy/admin/dashboard.hpp"

namespace rowstash::proxy::admin {

/// The workers outlive it.
class HttpServer {
 public:
  HttpServer(Services& services, const io::Handle& socket);

  void stop_accepting() { listener_.reset(); }

 private:
  struct Content {
    unsigned status = 200;
    std::string_view type;
    std::string body;
  };

  io::Task<> serve(int descriptor);
  io::Task<Content> get(std::string_view target);
  Content health() const;
  io::Task<Content> readiness();

  Services& services_;
  Dashboard dashboard_;
  std::size_t clients_ = 0;
  Content readiness_;
  io::Time readiness_until_;
  io::LoopThread loop_{"rowstash-http"};  ///< After all that its tasks use.
  std::optional<io::Listener> listener_;
};

}  // namespace rowstash::proxy::admin
