// The coroutine type. It needs no Asio header, which keeps Asio out of all but lib/io's sources.
#pragma once

#include <coroutine>
#include <exception>
#include <optional>
#include <utility>

#include "io/frames.hpp"

namespace rowstash::io {

namespace detail {

template <typename T>
struct Returned {
  std::optional<T> value;
  void return_value(T result) { value.emplace(std::move(result)); }
  T take() { return std::move(*value); }
};

template <>
struct Returned<void> {
  void return_void() {}
  void take() {}
};

}  // namespace detail

/// Starts when it is awaited, and stays on that thread. What its reference and view parameters point to
/// must outlive it.
template <typename T = void>
class [[nodiscard]] Task {
 public:
  struct promise_type : detail::Returned<T> {
    std::coroutine_handle<> caller = std::noop_coroutine();
    std::exception_ptr error;

    static void* operator new(std::size_t size) { return Frames::take(size); }
    static void operator delete(void* frame, std::size_t size) { Frames::give_back(frame, size); }

    Task get_return_object() { return Task(std::coroutine_handle<promise_type>::from_promise(*this)); }
    std::suspend_always initial_suspend() noexcept { return {}; }
    auto final_suspend() noexcept {
      struct ResumeCaller : std::suspend_always {
        std::coroutine_handle<> await_suspend(std::coroutine_handle<promise_type> self) noexcept {
          return self.promise().caller;
        }
      };
      return ResumeCaller{};
    }
    void unhandled_exception() { error = std::current_exception(); }
  };

  Task(Task&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
  Task& operator=(Task&&) = delete;
  ~Task() {
    if (handle_) handle_.destroy();
  }

  // A task that ends without suspending returns here rather than resuming its caller, so a loop over
  // such tasks needs no tail calls to keep the stack level.
  bool await_ready() {
    handle_.resume();
    return handle_.done();
  }
  void await_suspend(std::coroutine_handle<> caller) { handle_.promise().caller = caller; }
  T await_resume() {
    if (handle_.promise().error) std::rethrow_exception(handle_.promise().error);
    return handle_.promise().take();
  }

 private:
  explicit Task(std::coroutine_handle<promise_type> handle) : handle_(handle) {}

  std::coroutine_handle<promise_type> handle_;
};

}  // namespace rowstash::io
