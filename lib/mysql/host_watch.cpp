#include "mysql/host_watch.hpp"

#include <fmt/format.h>
#include <mysqld_error.h>
#include <pthread.h>
#include <spdlog/spdlog.h>

#include <utility>

namespace rowstash::mysql {
namespace {

using namespace std::chrono_literals;

constexpr auto between_questions = 100ms;
constexpr auto silence_until_down = 2s;
constexpr Timeouts host_timeouts{1s, 1s, 1s};

HostState ask_state(Connection& connection) {
  // A Galera node without a quorum is not read-only, but takes no write.
  const bool may_be_node = connection.facts()->has_variable("wsrep_on");
  const Row row = connection
                      .query(fmt::format("SELECT @@global.read_only OR @@global.innodb_read_only, {}",
                                         may_be_node ? "@@global.wsrep_on" : "0"))
                      .rows.at(0);
  if (row.at(1) == "1" && connection.query("SHOW GLOBAL STATUS LIKE 'wsrep_ready'").rows.at(0).at(1) != "ON")
    return HostState::silent;
  return row.at(0) == "0" ? HostState::writable : HostState::read_only;
}

/// A server that is full, or that refuses the account for now, says nothing new of its part by that.
bool is_an_answer(const QueryError& error) {
  return !error.lost() || error.code == ER_CON_COUNT_ERROR;
}

}  // namespace

HostWatch::HostWatch(const policy::MysqlUrl& url, policy::Tls tls, std::function<void(const Choice&)> chosen)
    : tls_(std::move(tls)), chosen_(std::move(chosen)) {
  std::unique_lock lock(mutex_);
  for (const policy::Address& address : url.addresses())
    hosts_.push_back(
        {{.address = address, .credentials = url.credentials, .proxy_protocol = url.proxy_protocol}});
  states_.assign(hosts_.size(), HostState::down);
  for (std::size_t i = 0; i < hosts_.size(); ++i) hosts_[i].thread = std::thread([this, i] { watch(i); });
  const auto was_asked = [](const Host& host) { return host.facts || host.error; };
  changed_.wait(lock, [&] { return std::ranges::all_of(hosts_, was_asked); });
  const auto best = std::ranges::max_element(states_);
  if (*best > HostState::silent) {
    current_ = best - states_.begin();
    chosen_({hosts_[*current_].url.address, hosts_[*current_].facts});
    choose();
    return;
  }
  // A refusal of the account is the cause that the operator can mend.
  const auto refusing =
      std::ranges::find_if(hosts_, [](const Host& host) { return host.error && !host.error->lost(); });
  const QueryError cause = (refusing != hosts_.end() ? *refusing : hosts_.front())
                               .error.value_or(QueryError(ER_UNKNOWN_COM_ERROR, "08S01", ""));
  const std::string hosts = describe();
  lock.unlock();
  stop();
  throw QueryError(cause.code, cause.state, "no host can be used: " + hosts);
}

void HostWatch::stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  for (Host& host : hosts_) host.thread.join();
}

void HostWatch::watch(std::size_t index) {
  pthread_setname_np(pthread_self(), "host-watch");
  std::unique_ptr<Connection> connection;
  std::unique_lock lock(mutex_);
  Host& host = hosts_[index];
  while (!stopping_) {
    lock.unlock();
    const auto asked = std::chrono::steady_clock::now();
    const bool was_open = connection != nullptr;
    std::optional<QueryError> failure;
    HostState state = HostState::silent;
    try {
      if (!connection) connection = std::make_unique<Connection>(host.url, tls_, host_timeouts);
      state = ask_state(*connection);
    } catch (const QueryError& error) {
      failure = error;
      connection.reset();
    }
    lock.lock();
    const auto now = std::chrono::steady_clock::now();
    // A connection that was closed, and not left hanging, may only have been killed.
    if (failure && was_open && now - asked < host_timeouts.read / 2) continue;
    if (connection) host.facts = connection->facts();
    if (failure && is_an_answer(*failure)) state = states_[index];
    if (state > HostState::silent) host.answered = now;
    if (state == HostState::silent && now - host.answered > silence_until_down) state = HostState::down;
    host.error = std::move(failure);
    const bool differs = std::exchange(states_[index], state) != state;
    if (!current_) changed_.notify_all();
    if (current_ && differs && !stopping_) choose();
    changed_.wait_for(lock, between_questions, [this] { return stopping_; });
  }
}

void HostWatch::choose() {
  const std::size_t before = current_.value_or(0), index = choose_host(states_, before);
  const bool is_clear = std::ranges::count(states_, HostState::writable) == 1;
  current_ = index;
  const policy::Address& address = hosts_[index].url.address;
  if (index != before) {
    spdlog::warn("moving to {}: {}", address.text(), describe());
    chosen_({address, hosts_[index].facts});
  } else if (is_clear != was_clear_) {
    spdlog::log(
        is_clear ? spdlog::level::info : spdlog::level::warn, "keeping to {}, as {}: {}", address.text(),
        is_clear ? "it is the one writable host" : "there is not exactly one writable host", describe());
  }
  was_clear_ = is_clear;
}

std::pair<bool, std::string> HostWatch::summary() const {
  const std::lock_guard lock(mutex_);
  return {was_clear_, describe()};
}

std::string HostWatch::describe() const {
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < hosts_.size(); ++i) {
    const std::string_view state = states_[i] == HostState::writable    ? "is writable"
                                   : states_[i] == HostState::read_only ? "is read-only"
                                                                        : "is out of service";
    const auto& error = hosts_[i].error;
    parts.push_back(fmt::format("{} {}{}", hosts_[i].url.address.text(), state,
                                error ? fmt::format(" ({})", error->what()) : ""));
  }
  return fmt::to_string(fmt::join(parts, "; "));
}

}  // namespace rowstash::mysql
