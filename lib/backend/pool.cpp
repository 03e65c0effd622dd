#include "backend/pool.hpp"

#include <fmt/format.h>

namespace rowstash::backend {

std::string PoolUsage::reasons() const {
  std::string text;
  for (std::size_t i = 0; i < tied.size(); ++i)
    if (tied[i] != 0)
      text += fmt::format("{}{} tied by {}", text.empty() ? "" : ", ", tied[i], session::tie_names[i]);
  return text;
}

Pool::Pool(const PoolServer& server, PoolSetup setup)
    : server_(server),
      user_(setup.settings.user),
      setup_(std::make_shared<const PoolSetup>(std::move(setup))),
      lending_(setup_->settings.size),
      verdicts_(server.ledger, user_) {}

std::shared_ptr<const PoolSetup> Pool::setup() const {
  const std::lock_guard lock(mutex_);
  return setup_;
}

void Pool::configure(PoolSetup setup) {
  const std::lock_guard lock(mutex_);
  const bool is_new = setup.settings.password != setup_->settings.password;
  if (is_new) verdicts_.forget();
  setup.previous_password = is_new ? setup_->settings.password : setup_->previous_password;
  setup_ = std::make_shared<const PoolSetup>(std::move(setup));
  lending_.resize(setup_->settings.size);
  serve(nullptr);
}

PoolUsage Pool::usage() const {
  const std::lock_guard lock(mutex_);
  PoolUsage usage = counts_;
  usage.user = user_;
  usage.size = lending_.size();
  usage.lent = lending_.lent();
  usage.idle = lending_.idle();
  usage.waiters = lending_.waiters();
  return usage;
}

std::optional<cache::Time> Pool::note_attempt(const std::string& address, bool is_right) {
  const std::lock_guard lock(mutex_);
  return delays_.attempt(address, is_right, cache::Clock::now());
}

std::optional<engine::LoginVerdict> Pool::verdict(const engine::LoginCase& login) const {
  const std::uint64_t catalog_version = server_.catalog_version();
  const std::lock_guard lock(mutex_);
  const engine::LoginVerdict* known = verdicts_.find(login, catalog_version, cache::Clock::now());
  // The OK says whether autocommit is on.
  return known != nullptr && known->asked > server_.globals_changed.load() ? std::optional(*known)
                                                                           : std::nullopt;
}

std::optional<engine::LoginVerdict> Pool::last_accepted(const engine::LoginCase& login) const {
  const std::lock_guard lock(mutex_);
  const engine::LoginVerdict* known = verdicts_.last_accepted(login);
  return known != nullptr ? std::optional(*known) : std::nullopt;
}

std::shared_ptr<void> Pool::begin_refresh() {
  const std::lock_guard lock(mutex_);
  if (!lending_.begin_refresh()) return nullptr;
  return {this, [self = shared_from_this()](void* /*pool*/) {
            const std::lock_guard again(self->mutex_);
            self->lending_.end_refresh();
          }};
}

std::vector<std::unique_ptr<engine::Lendable>> Pool::sweep(cache::Time now) {
  const std::uint64_t moves = server_.moves();
  const std::lock_guard lock(mutex_);
  return lending_.sweep(io::Loop::current().id(), moves, now);
}

bool Pool::enqueue(Waiter& waiter, const Lending::Want& want) {
  const std::lock_guard lock(mutex_);
  ++counts_.borrows;
  waiter.need = want.need;
  waiter.ticket = lending_.ask(want);
  waiters_.emplace(waiter.ticket, &waiter);
  serve(waiter.loop);
  if (lending_.waiters() == 0) return waiter.served.value() != 0;

  ++counts_.waits;
  for (const auto& [key, lingerer] : lingerers_) {
    lingerer.loop->post([weak = lingerer.recall] {
      if (const auto recall = weak.lock()) (*recall)();
    });
  }
  lingerers_.clear();
  return waiter.served.value() != 0;
}

bool Pool::end_wait(Waiter& waiter, cache::Time began, bool timed_out) {
  const std::lock_guard lock(mutex_);
  counts_.waited += cache::Clock::now() - began;
  if (waiters_.erase(waiter.ticket) == 0) return true;
  counts_.timeouts += timed_out ? 1 : 0;
  lending_.withdraw(waiter.ticket);
  return false;
}

void Pool::give_back(Lending::Need need, PooledConnectionPtr connection) {
  std::unique_lock lock(mutex_);
  std::unique_ptr<engine::Lendable> surplus = lending_.give_back(need, std::move(connection));
  serve(&io::Loop::current());
  lock.unlock();
  dismiss(std::move(surplus));
}

void Pool::vacate_spare() {
  std::unique_lock lock(mutex_);
  std::unique_ptr<engine::Lendable> surplus = lending_.vacate_spare();
  serve(&io::Loop::current());
  lock.unlock();
  dismiss(std::move(surplus));
}

void Pool::serve(const io::Loop* here) {
  if (lending_.waiters() == 0) return;
  const cache::Time now = cache::Clock::now();
  while (std::optional<Lending::Grant> grant = lending_.next_grant(now)) {
    const Lending::Need need = waiters_.at(grant->ticket)->need;
    hand_over(std::move(*grant), need, here);
  }
}

// A socket can leave its loop only on that loop's thread, and its waiter may give up in the meantime.
void Pool::hand_over(Lending::Grant grant, Lending::Need need, const io::Loop* here) {
  auto* const connection = static_cast<PooledConnection*>(grant.connection.get());
  const auto found = waiters_.find(grant.ticket);
  if (found == waiters_.end()) {
    dismiss(lending_.give_back(need, std::move(grant.connection)));
    return serve(here);
  }
  Waiter& waiter = *found->second;
  if (connection != nullptr && connection->home != nullptr && connection->home != waiter.loop) {
    if (connection->home != here) {
      const auto on_its_way = std::make_shared<Lending::Grant>(std::move(grant));
      return connection->home->post([self = shared_from_this(), on_its_way, need] {
        const std::lock_guard lock(self->mutex_);
        self->hand_over(std::move(*on_its_way), need, &io::Loop::current());
      });
    }
    connection->park();
  }
  waiters_.erase(found);
  waiter.connection = std::move(grant.connection);
  waiter.served.raise(1);
}

}  // namespace rowstash::backend
