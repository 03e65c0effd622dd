#include "proxy/daemon.hpp"

#include <poll.h>
#include <sched.h>
#include <spdlog/spdlog.h>
#include <sys/resource.h>
#include <sys/signalfd.h>

#include <csignal>
#include <list>

#include "io/heap.hpp"
#include "io/listener.hpp"
#include "proxy/admin/http_server.hpp"
#include "proxy/server_wait.hpp"
#include "proxy/successor.hpp"
#include "proxy/worker.hpp"

namespace rowstash::proxy {
namespace {

/// Blocks them in this thread and so in all that it starts, which leaves them to sigwait().
sigset_t block_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGHUP, SIGINT, SIGTERM, SIGUSR2}) sigaddset(&signals, number);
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
    for (const policy::PoolSettings& pool : setup->config.pools) needed += std::min(pool.size, clients) + 1;
    return clients < setup->config.max_connections &&
           needed <= descriptors_ + services_.pooled_clients.load();
  }

  Services& services_;
  std::size_t descriptors_;
  std::size_t next_ = 0;
  bool full_ = false;
};

/// Gives whether it came to hold in time. A signal to stop cuts the wait short.
bool wait_until(const std::function<bool()>& holds, policy::Duration limit, const sigset_t& signals) {
  const auto deadline = cache::Clock::now() + limit;
  const timespec pause{.tv_nsec = 5'000'000};
  while (!holds()) {
    if (cache::Clock::now() >= deadline) return false;
    const int number = sigtimedwait(&signals, nullptr, &pause);
    if (number == SIGINT || number == SIGTERM) return false;
  }
  return true;
}

/// Idle connections close, and the rest as their transactions end. With a successor they first get as long
/// again to end by themselves, since one that is idle may be in the middle of a request.
void drain(Services& services, bool has_successor, const sigset_t& signals) {
  spdlog::info("draining {} connections", services.connections.load());
  const auto is_empty = [&] { return services.connections.load() == 0; };
  const policy::Duration limit = services.setup()->config.drain_timeout;
  if (has_successor) wait_until(is_empty, limit, signals);
  services.draining = true;
  for (Worker* worker : services.workers) worker->wake_idle();
  if (!wait_until(is_empty, limit, signals))
    spdlog::warn("closing {} connections that are still at work", services.connections.load());
}

io::Task<> leave(Services& services) {
  for (const auto& shortcut : services.shortcuts) co_await shortcut->leave();
  co_await services.log->leave();
}

/// Later hits must show the last writes of the process that has exited.
io::Task<> end_overlap(Services& services) {
  bool heard = services.log->kind() != changes::ChangeLog::Kind::in_process;
  if (heard) heard = co_await services.log->sync();
  if (!heard) co_await services.log->purge(std::nullopt);
  --services.engine.overlaps;
}

/// Gives whether a successor has taken over. If not, a signal has asked for a stop.
bool serve(Services& services, Ports& ports, const std::vector<std::string>& command, const sigset_t& signals,
           io::HeapTrimmer& heap) {
  constexpr int housekeeping_ms = 1000;
  const io::Handle pending(signalfd(-1, &signals, SFD_CLOEXEC));
  for (;;) {
    services.pools.set_overlapping(services.engine.overlaps != 0);
    for (backend::Pools& pools : services.replica_pools.all())
      pools.set_overlapping(services.engine.overlaps != 0);
    std::array<pollfd, 4> events{{{pending.get(), POLLIN},
                                  {ports.predecessor().get(), POLLIN},
                                  {ports.successor().get(), POLLIN},
                                  {ports.handover().get(), POLLIN}}};
    ::poll(events.data(), events.size(), housekeeping_ms);
    heap.keep_house();
    if (events[1].revents != 0) {
      ports.forget_predecessor();
      io::Loop().block_on(end_overlap(services));
      spdlog::info("the old process has exited");
    } else if (events[2].revents != 0) {
      if (ports.successor_serves()) return true;
      spdlog::warn("the new process has failed, so this one goes on");
      io::Loop().block_on(end_overlap(services));
    } else if (events[3].revents != 0) {
      ++services.engine.overlaps;
      if (!ports.hand_over()) --services.engine.overlaps;
    } else if (int number = 0; events[0].revents != 0 && sigwait(&signals, &number) == 0) {
      if (number == SIGINT || number == SIGTERM) return false;
      if (number == SIGHUP) services.reload();
      if (number == SIGUSR2 && getpid() == 1)
        spdlog::warn("process 1 cannot hand over, as its container would end with it; replace the container");
      else if (number == SIGUSR2)
        start_successor(command);
    }
  }
}

}  // namespace

void run_daemon(const std::function<policy::Config()>& load, bool take_over,
                const std::vector<std::string>& command) {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGCHLD, SIG_IGN);
  const sigset_t signals = block_signals();
  io::HeapTrimmer heap;
  // First, so that a successor sees this process end only after all else has.
  std::optional<Ports> ports;
  const std::unique_ptr<Services> started = start_services(load, signals, take_over ? nullptr : &ports);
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
  if (!ports) ports.emplace(config, take_over);
  if (ports->predecessor()) ++services.engine.overlaps;
  std::optional<admin::HttpServer> http;
  if (config.http) {
    http.emplace(services, ports->at(*config.http));
    spdlog::info("serving the dashboard and metrics at http://{}/", config.http->text());
  }
  std::list<io::Listener> listeners;
  for (const policy::Address& address : config.listen) {
    listeners.emplace_back(workers.front()->loop, ports->at(address), Doorman(services, descriptors),
                           too_many_connections());
    spdlog::info("listening on {} with {} threads, for the server at {}", address.text(), workers.size(),
                 services.catalog.server().address().text());
  }
  if (ports->predecessor()) {
    claim_service();
    ports->tell_predecessor();
  }

  const bool has_successor = serve(services, *ports, command, signals, heap);
  if (has_successor) spdlog::info("a new process has taken the ports over");
  if (has_successor && http) http->stop_accepting();
  services.leaving = !has_successor;
  if (!has_successor) wait_until([] { return false; }, services.setup()->config.drain_delay, signals);
  listeners.clear();
  ports->close_for_clients();
  // A client that was being accepted just then is counted once this returns.
  io::Loop().block_on(io::ask_loop<bool>(workers.front()->loop, [] { return true; }));
  drain(services, has_successor, signals);
  if (services.connections.load() == 0) io::Loop().block_on(leave(services));
  spdlog::info("stopped");
}

}  // namespace rowstash::proxy
