// Ways for a coroutine to wait for another, or for another thread.
#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "io/loop.hpp"

namespace rowstash::io {

/// A flag that one coroutine at a time waits for. It belongs to one loop.
class Event {
 public:
  Event();
  ~Event();

  /// The waiter resumes later, never inside this call.
  void set();
  void reset() { is_set_ = false; }

  struct [[nodiscard]] Wait {
    Event& event;
    Time deadline;

    bool await_ready() const { return event.is_set_; }
    void await_suspend(std::coroutine_handle<> waiter) { event.suspend(waiter, deadline); }
    bool await_resume() const { return event.is_set_; }
  };
  /// Gives whether it was set by the deadline.
  Wait wait(Time deadline = never) { return {*this, deadline}; }

 private:
  struct Alarm;
  void suspend(std::coroutine_handle<> waiter, Time deadline);
  void wake();

  bool is_set_ = false;
  std::coroutine_handle<> waiter_;
  std::shared_ptr<Alarm> alarm_;
};

/// A number that only grows, which any thread raises and coroutines of any loop wait for.
class Gate {
 public:
  std::uint64_t value() const { return value_.load(); }
  void raise(std::uint64_t value);

  /// Gives whether the number reached `target` by the deadline.
  Task<bool> reach(std::uint64_t target, Time deadline);
  /// Sets an event of the calling loop once the number reaches `target`, unless it is gone by then.
  void set_at(std::uint64_t target, const std::shared_ptr<Event>& event);

 private:
  struct Waiter {
    std::uint64_t target;
    Loop* loop;
    std::weak_ptr<Event> event;
  };

  std::atomic<std::uint64_t> value_ = 0;
  std::mutex mutex_;
  std::vector<Waiter> waiters_;
};

/// Tells one piece of work that it was asked to stop, which any thread does by raising the gate.
class Interrupt {
 public:
  Interrupt() = default;
  /// Earlier raises do not count. The gate outlives it.
  explicit Interrupt(Gate& gate) : gate_(&gate), before_(gate.value()) {}

  bool fired() const { return gate_ != nullptr && gate_->value() > before_; }
  /// Sets an event of the calling loop when it fires.
  void wake(const std::shared_ptr<Event>& event) const {
    if (gate_ != nullptr) gate_->set_at(before_ + 1, event);
  }

 private:
  Gate* gate_ = nullptr;
  std::uint64_t before_ = 0;
};

/// Runs `work` on another loop's thread, and gives its result.
template <typename T>
Task<T> ask_loop(Loop& loop, std::function<T()> work) {
  const auto state = std::make_shared<std::pair<Gate, T>>();
  loop.post([state, work = std::move(work)] {
    state->second = work();
    state->first.raise(1);
  });
  co_await state->first.reach(1, never);
  co_return std::move(state->second);
}

}  // namespace rowstash::io
