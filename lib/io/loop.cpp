#include "io/loop.hpp"

#include <pthread.h>
#include <spdlog/spdlog.h>

#include <atomic>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>

#include "io/event.hpp"

namespace rowstash::io {
namespace {

thread_local Loop* running_loop = nullptr;
std::atomic<std::size_t> loops_made = 0;

}  // namespace

/// The outermost coroutine of a spawned task. The loop knows each, to destroy those that are left.
struct Loop::Root {
  struct promise_type {
    Loop& loop;

    promise_type(Loop& owner, Task<>& /*task*/) : loop(owner) { loop.roots_.insert(address()); }
    ~promise_type() { loop.roots_.erase(address()); }
    void* address() { return std::coroutine_handle<promise_type>::from_promise(*this).address(); }
    Root get_return_object() { return {}; }
    std::suspend_never initial_suspend() noexcept { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { std::terminate(); }
  };
};

// A socket is used only on its loop's thread, so Asio need not lock for it.
Loop::Loop()
    : id_(loops_made++),
      context_(std::make_unique<boost::asio::io_context>(BOOST_ASIO_CONCURRENCY_HINT_UNSAFE_IO)) {}

Loop::~Loop() {
  Loop* const outer = std::exchange(running_loop, this);
  while (!roots_.empty()) std::coroutine_handle<>::from_address(*roots_.begin()).destroy();
  context_.reset();
  running_loop = outer;
}

Loop& Loop::current() {
  return *running_loop;
}

void Loop::run() {
  Loop* const outer = std::exchange(running_loop, this);
  auto keep_running = boost::asio::make_work_guard(*context_);
  context_->run();
  keep_running.reset();  // This may stop the context, so it comes before the restart.
  context_->restart();
  running_loop = outer;
}

void Loop::stop() {
  context_->stop();
}

void Loop::post(std::function<void()> work) {
  boost::asio::post(*context_, std::move(work));
}

void Loop::spawn(Task<> task) {
  if (running_loop == this)
    start(std::move(task));
  else
    boost::asio::post(*context_, [this, task = std::move(task)]() mutable { start(std::move(task)); });
}

Loop::Root Loop::start(Task<> task) {
  try {
    co_await task;
  } catch (const std::exception& error) {
    spdlog::error("a background task failed: {}", error.what());
  }
}

LoopThread::LoopThread(const std::string& name) : thread_([this] { run(); }) {
  pthread_setname_np(thread_.native_handle(), name.c_str());
}

LoopThread::~LoopThread() {
  stop();
  thread_.join();
}

Task<> yield() {
  Event turn;
  Loop::current().post([&turn] { turn.set(); });
  co_await turn.wait();
}

Task<> sleep(Clock::duration duration) {
  Event nothing;
  co_await nothing.wait(Clock::now() + duration);
}

}  // namespace rowstash::io
