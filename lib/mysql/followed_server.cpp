#include "mysql/followed_server.hpp"

#include <pthread.h>
#include <spdlog/spdlog.h>

#include <deque>
#include <utility>

#include "mysql/facts_reader.hpp"

namespace rowstash::mysql {

FollowedServer::FollowedServer(policy::MysqlUrl url, policy::Tls tls)
    : url_(std::move(url)), tls_(std::move(tls)) {
  url_.schema.clear();
  if (url_.other_addresses.empty())
    move_to({url_.address, Connection(url_, tls_, {.connect = std::chrono::seconds(3)}).facts()});
  else
    hosts_ = std::make_unique<HostWatch>(url_, tls_, [this](const auto& choice) { move_to(choice); });
  thread_ = std::jthread([this](const std::stop_token& stop) { run_checks(stop); });
}

sql::ServerFactsPtr FollowedServer::facts() const {
  const std::lock_guard lock(mutex_);
  return facts_;
}

policy::Address FollowedServer::address() const {
  const std::lock_guard lock(mutex_);
  return address_;
}

void FollowedServer::move_to(const HostWatch::Choice& choice) {
  {
    const std::lock_guard lock(mutex_);
    address_ = choice.address;
    to_other_ = to_any_other_ = 0;
    if (!std::exchange(facts_, choice.facts)) return;
  }
  tell_of_move();
}

void FollowedServer::tell_of_move() {
  const std::lock_guard calling(calling_);
  if (moved_) moved_();
  ++moves_;
}

std::unique_ptr<Connection> FollowedServer::connect(const policy::MysqlUrl& account,
                                                    const Timeouts& timeouts) {
  const auto own = url_.addresses(), others = account.addresses();
  const bool follows = std::ranges::find_first_of(others, own) != others.end();
  return follows ? find(account, timeouts) : std::make_unique<Connection>(account, tls_, timeouts);
}

std::unique_ptr<Connection> FollowedServer::connect(const Timeouts& timeouts) {
  auto connection = find(url_, timeouts);
  sql::ServerFactsPtr facts = connection->facts();
  const std::lock_guard lock(mutex_);
  if (facts->identity == facts_->identity) facts_ = std::move(facts);
  return connection;
}

std::unique_ptr<Connection> FollowedServer::connect(const policy::Address& host,
                                                    const Timeouts& timeouts) const {
  policy::MysqlUrl account = url_;
  account.address = host;
  return std::make_unique<Connection>(account, tls_, timeouts);
}

std::unique_ptr<Connection> FollowedServer::find(policy::MysqlUrl account, const Timeouts& timeouts) {
  constexpr std::chrono::milliseconds between_connections{10};
  // A balancer that picks the server with the fewest connections would send each to the same one, if the
  // one before had been closed.
  constexpr std::size_t most_kept_open = 8;
  std::deque<std::unique_ptr<Connection>> kept_open;
  for (;;) {
    const auto began = std::chrono::steady_clock::now();
    account.address = address();
    auto connection = log_in(account, timeouts);
    if (accept(account.address, *connection)) return connection;
    if (kept_open.size() == most_kept_open) kept_open.pop_front();
    kept_open.push_back(std::move(connection));
    std::this_thread::sleep_until(began + between_connections);
  }
}

// Those who retry log only their first failure, which is the loss of their old connection.
std::unique_ptr<Connection> FollowedServer::log_in(const policy::MysqlUrl& account,
                                                   const Timeouts& timeouts) try {
  return std::make_unique<Connection>(account, tls_, timeouts);
} catch (const QueryError& error) {
  const auto now = std::chrono::steady_clock::now();
  const std::lock_guard lock(mutex_);
  if (!error.lost() && (error.what() != refusal_ || now > refusal_logged_ + std::chrono::minutes(1))) {
    spdlog::error("{}", error.what());
    refusal_ = error.what();
    refusal_logged_ = now;
  }
  throw;
}

bool FollowedServer::accept(const policy::Address& address, Connection& connection) {
  const std::string identity = read_identity(connection);
  std::unique_lock lock(mutex_);
  if (address != address_) return false;
  if (identity == facts_->identity) {
    to_other_ = to_any_other_ = 0;
    return true;
  }
  if (std::exchange(other_, identity) != identity) to_other_ = 0;
  ++to_any_other_;
  if (++to_other_ < proof_of_move && to_any_other_ < 10 * proof_of_move) return false;
  lock.unlock();
  sql::ServerFactsPtr facts = connection.facts();
  lock.lock();
  // Another thread may have been quicker.
  if (address != address_ || identity == facts_->identity) return address == address_;
  facts_ = std::move(facts);
  to_other_ = to_any_other_ = 0;
  lock.unlock();
  spdlog::warn("{} now leads to another server, which is followed from here on", address.text());
  tell_of_move();
  return true;
}

void FollowedServer::check_address() {
  if (check_wanted_.load() || check_wanted_.exchange(true)) return;
  const std::lock_guard lock(mutex_);
  wake_.notify_all();
}

void FollowedServer::on_move(std::function<void()> moved) {
  const std::lock_guard calling(calling_);
  moved_ = std::move(moved);
}

void FollowedServer::run_checks(const std::stop_token& stop) {
  using std::chrono::seconds;
  constexpr std::chrono::milliseconds between_checks{750};
  pthread_setname_np(pthread_self(), "address-check");
  std::unique_lock lock(mutex_);
  while (wake_.wait(lock, stop, [this] { return check_wanted_.load(); }) && !stop.stop_requested()) {
    lock.unlock();
    check_wanted_ = false;
    try {
      find(url_, {seconds(2), seconds(5), seconds(5)});
    } catch (const std::exception& error) {
      spdlog::debug("could not see where the server's address leads: {}", error.what());
    }
    lock.lock();
    wake_.wait_for(lock, stop, between_checks, [] { return false; });
  }
}

}  // namespace rowstash::mysql
