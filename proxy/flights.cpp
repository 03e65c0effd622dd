#include "proxy/flights.hpp"

namespace rowstash::proxy {

void Flights::Flight::share(cache::EntryPtr entry) {
  if (entry) {
    const std::lock_guard lock(mutex_);
    entry_ = std::move(entry);
  }
  landed_.raise(1);
}

cache::EntryPtr Flights::Flight::entry() const {
  const std::lock_guard lock(mutex_);
  return entry_;
}

Flights::Place Flights::join(cache::KeyHash hash) {
  std::unique_lock lock(mutex_);
  auto& slot = flights_[hash];
  if (slot) return {slot};
  slot = std::make_shared<Flight>();
  Flight* const started = slot.get();
  lock.unlock();
  const auto end = [this, hash](Flight* flight) {
    flight->share(nullptr);
    const std::lock_guard ending(mutex_);
    flights_.erase(hash);
  };
  return {std::shared_ptr<Flight>(started, end), true};
}

cache::EntryPtr Flights::peek(cache::KeyHash hash) {
  const std::lock_guard lock(mutex_);
  const auto found = flights_.find(hash);
  return found == flights_.end() ? nullptr : found->second->entry();
}

Flights::Waiter::Waiter(Flights& flights, std::uint32_t connection_id,
                        const std::shared_ptr<io::Event>& event)
    : flights_(flights), connection_id_(connection_id) {
  kill_.set_at(1, event);
  const std::lock_guard lock(flights_.mutex_);
  flights_.waiters_[connection_id_] = this;
}

Flights::Waiter::~Waiter() {
  const std::lock_guard lock(flights_.mutex_);
  flights_.waiters_.erase(connection_id_);
}

void Flights::kill(std::uint32_t connection_id) {
  const std::lock_guard lock(mutex_);
  if (const auto found = waiters_.find(connection_id); found != waiters_.end()) found->second->kill_.raise(1);
}

}  // namespace rowstash::proxy
