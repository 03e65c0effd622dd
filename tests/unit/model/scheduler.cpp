// The scheduler, and what it puts in place of the clocks and of lib/io's loop.cpp and event.cpp.
#include "scheduler.hpp"

#include <boost/asio/io_context.hpp>

#include "io/event.hpp"

namespace rowstash::test {
namespace {

Scheduler* the_scheduler = nullptr;

}  // namespace

Scheduler::Scheduler() {
  the_scheduler = this;
}

Scheduler::~Scheduler() {
  clear();
  the_scheduler = nullptr;
}

Scheduler& Scheduler::current() {
  return *the_scheduler;
}

void Scheduler::post(io::Loop& loop, std::function<void()> work, std::size_t rank) {
  ready_.emplace(rank, Job{&loop, std::move(work)});
}

void Scheduler::post_at(io::Time time, io::Loop& loop, std::function<void()> work) {
  timed_.emplace(time, Job{&loop, std::move(work)});
}

bool Scheduler::run_one() {
  if (ready_.empty() && timed_.empty()) return false;
  if (ready_.empty()) now = std::max(now, timed_.begin()->first);
  now += std::chrono::nanoseconds(1);
  const Job job = ready_.empty() ? std::move(timed_.extract(timed_.begin()).mapped())
                                 : std::move(ready_.extract(ready_.begin()).mapped());
  running = job.loop;
  job.work();
  running = nullptr;
  return true;
}

// What a job owns may post another as it is destroyed.
void Scheduler::clear() {
  while (!ready_.empty() || !timed_.empty()) {
    const auto ready = std::exchange(ready_, {});
    const auto timed = std::exchange(timed_, {});
  }
}

}  // namespace rowstash::test

std::chrono::steady_clock::time_point std::chrono::steady_clock::now() noexcept {
  return rowstash::test::the_scheduler != nullptr ? rowstash::test::the_scheduler->now : time_point();
}

std::chrono::system_clock::time_point std::chrono::system_clock::now() noexcept {
  return time_point(steady_clock::now().time_since_epoch());
}

namespace rowstash::io {

using test::Scheduler;

/// An exception that escapes a task ends the program.
struct Loop::Root {
  struct promise_type {
    Loop& loop;

    promise_type(Loop& owner, Task<>& /*task*/) : loop(owner) { loop.roots_.insert(frame()); }
    ~promise_type() { loop.roots_.erase(frame()); }
    void* frame() { return std::coroutine_handle<promise_type>::from_promise(*this).address(); }
    static Root get_return_object() { return {}; }
    static std::suspend_never initial_suspend() noexcept { return {}; }
    static std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    static void unhandled_exception() { std::terminate(); }
  };
};

Loop::Loop() : id_(Scheduler::current().loops_made++) {}

// The end of any loop is the end of the play.
Loop::~Loop() {
  Scheduler& scheduler = Scheduler::current();
  scheduler.running = this;
  while (!roots_.empty()) std::coroutine_handle<>::from_address(*roots_.begin()).destroy();
  scheduler.clear();
  scheduler.running = nullptr;
}

Loop& Loop::current() {
  return *Scheduler::current().running;
}

void Loop::post(std::function<void()> work) {
  Scheduler::current().post(*this, std::move(work));
}

void Loop::spawn(Task<> task) {
  if (Scheduler::current().running == this)
    start(std::move(task));
  else
    post([this, held = std::make_shared<Task<>>(std::move(task))] { start(std::move(*held)); });
}

Loop::Root Loop::start(Task<> task) {
  co_await task;
}

LoopThread::LoopThread(const std::string& /*name*/) {}
LoopThread::~LoopThread() = default;

Task<> yield() {
  return sleep({});
}

Task<> sleep(Clock::duration duration) {
  Event never_set;
  co_await never_set.wait(Clock::now() + duration);
}

struct Event::Alarm {
  Clock::duration limit;
};

Event::Event() = default;
Event::~Event() = default;

void Event::set() {
  is_set_ = true;
  wake();
}

void Event::wake() {
  if (const auto alarm = std::exchange(alarm_, nullptr))
    Scheduler::current().on_wait_ended(alarm->limit, is_set_);
  if (const auto waiter = std::exchange(waiter_, nullptr)) Loop::current().post(waiter);
}

void Event::suspend(std::coroutine_handle<> waiter, Time deadline) {
  waiter_ = waiter;
  if (deadline == never) return;
  alarm_ = std::make_shared<Alarm>(Alarm{deadline - Clock::now()});
  Scheduler::current().post_at(deadline, Loop::current(), [this, alarm = std::weak_ptr(alarm_)] {
    if (!alarm.expired()) wake();
  });
}

void Gate::raise(std::uint64_t value) {
  value_ = std::max(value_.load(), value);
  for (const Waiter& waiter : std::exchange(waiters_, {})) {
    if (waiter.event.expired()) continue;
    if (waiter.target > value_)
      waiters_.push_back(waiter);
    else
      waiter.loop->post([weak = waiter.event] {
        if (!weak.expired()) weak.lock()->set();
      });
  }
}

void Gate::set_at(std::uint64_t target, const std::shared_ptr<Event>& event) {
  if (value_ >= target)
    event->set();
  else
    waiters_.push_back({target, &Loop::current(), event});
}

Task<bool> Gate::reach(std::uint64_t target, Time deadline) {
  const auto reached = std::make_shared<Event>();
  set_at(target, reached);
  co_return co_await reached->wait(deadline);
}

}  // namespace rowstash::io
