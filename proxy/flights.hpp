// Lets concurrent misses for one result share one read.
#pragma once

#include <unordered_map>

#include "cache/memory_tier.hpp"
#include "io/event.hpp"

namespace rowstash::proxy {

/// Thread-safe. A flight lasts while one connection reads and Redis takes the fill, which bounds them.
class Flights {
 public:
  class Flight {
   public:
    /// Wakes those who wait. Null says that there is nothing to share. A later entry replaces an earlier.
    void share(cache::EntryPtr entry);
    /// Null until one is shared. Whoever takes it must compare its key and judge its stamp.
    cache::EntryPtr entry() const;
    /// Sets an event of the calling loop at the first share().
    void notify(const std::shared_ptr<io::Event>& event) { landed_.set_at(1, event); }

   private:
    mutable std::mutex mutex_;
    cache::EntryPtr entry_;
    io::Gate landed_;
  };

  struct Place {
    std::shared_ptr<Flight> flight;
    bool leads = false;  ///< Then the flight ends when the last copy of this pointer goes.
  };
  /// Joins the flight for this result, or starts it.
  Place join(cache::KeyHash hash);
  /// What a flight has shared so far, for a connection that may not wait.
  cache::EntryPtr peek(cache::KeyHash hash);

  /// While a connection waits, the server has no statement of its to kill. So it is listed here, by the
  /// server's id for it, and kill() sets its event.
  class Waiter {
   public:
    Waiter(Flights& flights, std::uint32_t connection_id, const std::shared_ptr<io::Event>& event);
    Waiter(const Waiter&) = delete;
    ~Waiter();
    bool killed() const { return kill_.value() != 0; }

   private:
    friend Flights;
    Flights& flights_;
    std::uint32_t connection_id_;
    io::Gate kill_;
  };
  void kill(std::uint32_t connection_id);

 private:
  std::mutex mutex_;
  std::unordered_map<cache::KeyHash, std::shared_ptr<Flight>> flights_;
  std::unordered_map<std::uint32_t, Waiter*> waiters_;
};

}  // namespace rowstash::proxy
