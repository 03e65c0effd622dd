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
  facts_ = Connection(url_, tls_).facts();
  thread_ = std::thread([this] { run_checks(); });
}

FollowedServer::~FollowedServer() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_all();
  thread_.join();
}

sql::ServerFactsPtr FollowedServer::facts() const {
  const std::lock_guard lock(mutex_);
  return facts_;
}

std::unique_ptr<Connection> FollowedServer::connect(const Timeouts& timeouts) {
  auto connection = find(timeouts);
  sql::ServerFactsPtr facts = connection->facts();
  const std::lock_guard lock(mutex_);
  if (facts->identity == facts_->identity) facts_ = std::move(facts);
  return connection;
}

std::unique_ptr<Connection> FollowedServer::find(const Timeouts& timeouts) {
  constexpr std::chrono::milliseconds between_connections{10};
  // A balancer that picks the server with the fewest connections would send each to the same one, if the
  // one before had been closed.
  constexpr std::size_t most_kept_open = 8;
  std::deque<std::unique_ptr<Connection>> kept_open;
  for (;;) {
    const auto began = std::chrono::steady_clock::now();
    auto connection = std::make_unique<Connection>(url_, tls_, timeouts);
    if (accept(read_identity(*connection), *connection)) return connection;
    if (kept_open.size() == most_kept_open) kept_open.pop_front();
    kept_open.push_back(std::move(connection));
    std::this_thread::sleep_until(began + between_connections);
  }
}

bool FollowedServer::accept(const std::string& identity, Connection& connection) {
  std::unique_lock lock(mutex_);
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
  if (identity == facts_->identity) return true;
  facts_ = std::move(facts);
  to_other_ = to_any_other_ = 0;
  lock.unlock();
  spdlog::warn("{} now leads to another server, which is followed from here on", url_.address.text());
  const std::lock_guard calling(calling_);
  if (moved_) moved_();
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

void FollowedServer::run_checks() {
  using std::chrono::seconds;
  constexpr std::chrono::milliseconds between_checks{750};
  pthread_setname_np(pthread_self(), "address-check");
  std::unique_lock lock(mutex_);
  for (;;) {
    wake_.wait(lock, [this] { return stopping_ || check_wanted_.load(); });
    if (stopping_) return;
    lock.unlock();
    check_wanted_ = false;
    try {
      find({seconds(2), seconds(5), seconds(5)});
    } catch (const std::exception& error) {
      spdlog::debug("could not see where the server's address leads: {}", error.what());
    }
    lock.lock();
    wake_.wait_for(lock, between_checks, [this] { return stopping_; });
  }
}

}  // namespace rowstash::mysql
