#include "client/load.hpp"

#include <sys/epoll.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <stdexcept>
#include <system_error>
#include <thread>

namespace rowstash::bench {
namespace {

class Driver {
 public:
  Driver(Workload& workload, Endpoint endpoint)
      : workload_(workload), endpoint_(std::move(endpoint)), clients_(workload.shape().connections) {
    endpoint_.tls = workload.shape().tls;
    for (std::size_t i = 0; i < clients_.size(); ++i) {
      clients_[i].request.connection = i;
      connect(clients_[i]);
      // One login at a time, since a thousand at once would overflow a listener's backlog.
      while (!clients_[i].connection->receive() || !finish_setup(clients_[i])) continue;
    }
  }

  /// Sends until either limit, then waits for the replies that are due.
  TurnTotals phase(std::uint64_t statements, Seconds length, bool warming) {
    constexpr int patience_ms = 300'000;
    tally_ = {.stale = 0};
    warming_ = warming;
    sent_ = 0;
    most_ = statements;
    const auto start = Clock::now();
    deadline_ = start + std::chrono::duration_cast<Clock::duration>(length);
    busy_ = clients_.size();
    for (Sender& client : clients_) send_next(client, Clock::now());
    std::array<epoll_event, 128> events{};
    while (busy_ != 0) {
      const int count = epoll_wait(poller_.get(), events.data(), events.size(), patience_ms);
      if (count == 0) throw std::runtime_error("the target has stopped answering");
      for (int i = 0; i < count; ++i) on_input(*static_cast<Sender*>(events[i].data.ptr));
    }
    tally_.elapsed = Clock::now() - start;
    return std::move(tally_);
  }

 private:
  enum class Stage : std::uint8_t { login, prepare, statements };
  struct Sender {
    std::unique_ptr<LoadConnection> connection;
    Stage stage = Stage::login;
    Sending request;
    Clock::time_point sent;
    std::size_t answered = 0;
  };

  void connect(Sender& client) {
    client.connection = std::make_unique<LoadConnection>(endpoint_);
    client.stage = Stage::login;
    client.answered = 0;
    epoll_event event{.events = EPOLLIN, .data = {.ptr = &client}};
    if (epoll_ctl(poller_.get(), EPOLL_CTL_ADD, client.connection->descriptor(), &event) != 0)
      throw std::system_error(errno, std::generic_category(), "epoll_ctl");
  }

  /// Call it when a stage before the statements has ended. Gives whether that was the last.
  bool finish_setup(Sender& client) {
    const std::string& prepared = workload_.shape().prepared;
    client.stage = client.stage == Stage::login && !prepared.empty() ? Stage::prepare : Stage::statements;
    if (client.stage == Stage::prepare) client.connection->send(prepare_command(prepared));
    return client.stage == Stage::statements;
  }

  void send_next(Sender& client, Clock::time_point now) {
    if (sent_ == most_ || now >= deadline_) {
      --busy_;
      return;
    }
    client.request.warming = warming_ ? std::optional(sent_) : std::nullopt;
    ++sent_;
    workload_.next(client.request);
    if (const auto pause = workload_.shape().pause; pause.count() > 0 && !warming_) {
      std::this_thread::sleep_for(pause);
      now = Clock::now();
    }
    client.sent = now;
    client.connection->send(client.request.command);
  }

  void on_input(Sender& client) {
    if (!client.connection->receive()) return;
    const auto now = Clock::now();
    if (client.stage != Stage::statements) {
      if (finish_setup(client)) send_next(client, now);
      return;
    }
    ++tally_.statements;
    tally_.reads += client.request.is_read ? 1 : 0;
    tally_.latencies.push_back(microseconds(now - client.sent));
    if (!workload_.check(client.request, client.connection->reply(), now - client.sent))
      tally_.stale = tally_.stale.value_or(0) + 1;
    if (workload_.shape().prepares_each) {
      client.connection->close_statement();
      client.stage = Stage::login;
      finish_setup(client);
      return;
    }
    if (++client.answered != workload_.shape().statements_per_connection) return send_next(client, now);
    client.connection->send(std::string(1, static_cast<char>(wire::Command::quit)));
    connect(client);
  }

  Workload& workload_;
  Endpoint endpoint_;
  Descriptor poller_{epoll_create1(EPOLL_CLOEXEC), "epoll_create1"};
  std::vector<Sender> clients_;
  TurnTotals tally_;
  bool warming_ = false;
  std::uint64_t sent_ = 0, most_ = 0;
  std::size_t busy_ = 0;
  Clock::time_point deadline_;
};

}  // namespace

TurnTotals Workload::run(const Turn& turn) {
  constexpr Seconds unlimited = std::chrono::hours(24);
  Driver driver(*this, turn.endpoint);
  std::uint64_t stale = 0;
  if (turn.cold && shape_.warm_up != 0)
    stale += driver.phase(shape_.warm_up, unlimited, true).stale.value_or(0);
  // Each connection's first statements pay for its settings probe and its buffers.
  stale += driver.phase(2 * shape_.connections, unlimited, false).stale.value_or(0);
  // That probe is put off for a second, and hundreds of them would show in so short a turn.
  if (shape_.connections >= 400) {
    std::this_thread::sleep_for(std::chrono::seconds(1));
    stale += driver.phase(2 * shape_.connections, unlimited, false).stale.value_or(0);
  }
  turn.begin();
  TurnTotals tally = driver.phase(UINT64_MAX, turn.length, false);
  turn.end();
  tally.stale = tally.stale.value_or(0) + stale;
  return tally;
}

double quantile(std::vector<float> values, double share) {
  if (values.empty()) return 0;
  const auto place = values.begin() + std::lround(share * static_cast<double>(values.size() - 1));
  std::nth_element(values.begin(), place, values.end());
  return *place;
}

float microseconds(Clock::duration duration) {
  return std::chrono::duration<float, std::micro>(duration).count();
}

}  // namespace rowstash::bench
