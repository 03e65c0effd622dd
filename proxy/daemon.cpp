#include "proxy/daemon.hpp"

#include <sched.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>

#include <csignal>

#include "io/listener.hpp"
#include "proxy/admin/http_server.hpp"
#include "proxy/server_wait.hpp"
#include "proxy/worker.hpp"

namespace rowstash::proxy {
namespace {

/// Blocks them in this thread and so in all that it starts, which leaves them to sigwait().
sigset_t block_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGHUP, SIGINT, SIGTERM}) sigaddset(&signals, number);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

std::size_t thread_count(const policy::Config& config) {
  cpu_set_t cores;
  sched_getaffinity(0, sizeof cores, &cores);
  const std::size_t wanted =
      config.threads != 0 ? config.threads : static_cast<std::size_t>(CPU_COUNT(&cores));
  return std::min(wanted, cache::MemoryTier::max_indexes);
}

/// Some are kept for Redis, the catalog and the change log.
std::size_t descriptors_for_clients(std::size_t threads) {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
  const std::size_t kept = std::min<std::size_t>(64 + 16 * threads, limit.rlim_cur / 2);
  return limit.rlim_cur - kept;
}

std::string too_many_connections() {
  std::string frame;
  wire::put_frame(frame, 0, wire::encode_error({1040, "08004", "Rowstash: too many connections"}, 0));
  return frame;
}

/// Hands new clients to the workers in turn.
class Doorman {
 public:
  Doorman(Services& services, std::size_t descriptors) : services_(services), descriptors_(descriptors) {}

  void operator()(int descriptor) {
    if (has_room()) {
      full_ = false;
      return services_.workers[next_++ % services_.workers.size()]->adopt(descriptor);
    }
    if (!std::exchange(full_, true))
      spdlog::warn(
          "refusing new clients: {} are connected, which is all that max_connections and the limit on "
          "open files allow",
          services_.connections.load());
    ++services_.connections_refused;
    io::refuse(descriptor, too_many_connections());
  }

 private:
  /// A client takes two descriptors, or one once it has logged in to a pool.
  bool has_room() const {
    const SetupPtr setup = services_.setup();
    const std::size_t clients = services_.connections.load();
    std::size_t needed = 2 * (clients + 1);
    for (const policy::Pool& pool : setup->config.pools) needed += std::min(pool.size, clients) + 1;
    return clients < setup->config.max_connections &&
           needed <= descriptors_ + services_.pooled_clients.load();
  }

  Services& services_;
  std::size_t descriptors_;
  std::size_t next_ = 0;
  bool full_ = false;
};

/// Idle connections close at once, and the rest as their transactions end. A second signal cuts it short.
void drain(Services& services, const sigset_t& signals) {
  spdlog::info("draining {} connections", services.connections.load());
  services.draining = true;
  for (Worker* worker : services.workers) worker->wake_idle();
  const auto deadline = cache::Clock::now() + services.setup()->config.drain_timeout;
  const timespec pause{.tv_nsec = 5'000'000};
  while (services.connections.load() != 0) {
    const int number = sigtimedwait(&signals, nullptr, &pause);
    if (number == SIGINT || number == SIGTERM || cache::Clock::now() >= deadline)
      return spdlog::warn("closing {} connections that are still at work", services.connections.load());
  }
}

io::Task<> leave(Services& services) {
  for (const auto& shortcut : services.shortcuts) co_await shortcut->leave();
  co_await services.log->leave();
}

}  // namespace

void run_daemon(const std::function<policy::Config()>& load) {
  std::signal(SIGPIPE, SIG_IGN);
  const sigset_t signals = block_signals();
  const std::unique_ptr<Services> started = start_services(load, signals);
  if (!started) return spdlog::info("stopped");
  Services& services = *started;
  const SetupPtr setup = services.setup();
  const policy::Config& config = setup->config;

  std::vector<std::unique_ptr<Worker>> workers(thread_count(config));
  const std::size_t descriptors = descriptors_for_clients(workers.size());
  for (std::size_t i = 0; i < workers.size(); ++i) {
    workers[i] = std::make_unique<Worker>(services, i);
    services.workers.push_back(workers[i].get());
  }
  io::Listener listener(workers.front()->loop, config.listen.host, config.listen.port);
  std::optional<admin::HttpServer> http;
  if (config.http) {
    http.emplace(services, *config.http);
    spdlog::info("serving the dashboard and metrics at http://{}/", config.http->text());
  }
  listener.start(Doorman(services, descriptors), too_many_connections());
  spdlog::info("listening on {} with {} threads, for the server at {}", config.listen.text(), workers.size(),
               services.catalog.server().address().text());

  for (int number = 0; sigwait(&signals, &number) == 0 && number == SIGHUP;) services.reload();
  listener.stop();
  drain(services, signals);
  if (services.connections.load() == 0) io::Loop().block_on(leave(services));
  spdlog::info("stopped");
}

}  // namespace rowstash::proxy
