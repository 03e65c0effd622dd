// An event loop: one Asio io_context, run by one thread.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <thread>
#include <unordered_set>

#include "io/task.hpp"

namespace boost::asio {
class io_context;
}

namespace rowstash::io {

using Clock = std::chrono::steady_clock;
using Time = Clock::time_point;
inline constexpr Time never = Time::max();

class Loop {
 public:
  Loop();
  /// Destroys the tasks that have not ended, so what they use must still exist.
  ~Loop();

  /// The loop that this thread is running.
  static Loop& current();
  /// No two loops of a process ever have the same.
  std::size_t id() const { return id_; }
  boost::asio::io_context& context() { return *context_; }

  /// Runs on the calling thread until stop().
  void run();
  /// Thread-safe.
  void stop();
  /// Thread-safe.
  void post(std::function<void()> work);
  /// Starts a task that nobody awaits, from any thread. An exception that escapes it is logged.
  void spawn(Task<> task);

  /// Runs the loop on the calling thread until the task ends.
  template <typename T>
  T block_on(Task<T> task) {
    detail::Returned<T> outcome;
    std::exception_ptr error;
    spawn(record(std::move(task), outcome, error));
    run();
    if (error) std::rethrow_exception(error);
    return outcome.take();
  }

 private:
  struct Root;
  Root start(Task<> task);

  template <typename T>
  Task<> record(Task<T> task, detail::Returned<T>& outcome, std::exception_ptr& error) {
    try {
      if constexpr (std::is_void_v<T>)
        co_await task;
      else
        outcome.return_value(co_await task);
    } catch (...) {
      error = std::current_exception();
    }
    stop();
  }

  std::size_t id_;
  std::unique_ptr<boost::asio::io_context> context_;
  std::unordered_set<void*> roots_;
};

/// A loop with a thread of its own, from construction to destruction.
class LoopThread : public Loop {
 public:
  explicit LoopThread(const std::string& name);
  ~LoopThread();

 private:
  std::thread thread_;
};

/// Lets the loop's other ready work, sockets included, run first.
Task<> yield();
Task<> sleep(Clock::duration duration);

}  // namespace rowstash::io
