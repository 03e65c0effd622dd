#include "io/event.hpp"

#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

namespace rowstash::io {

/// Lives for one wait, so a timer that fires late finds it gone.
struct Event::Alarm {
  boost::asio::steady_timer timer{Loop::current().context()};
};

Event::Event() = default;
Event::~Event() = default;

void Event::set() {
  is_set_ = true;
  wake();
}

void Event::wake() {
  alarm_.reset();
  if (waiter_)
    boost::asio::post(Loop::current().context(),
                      [waiter = std::exchange(waiter_, nullptr)] { waiter.resume(); });
}

void Event::suspend(std::coroutine_handle<> waiter, Time deadline) {
  waiter_ = waiter;
  if (deadline == never) return;
  alarm_ = std::make_shared<Alarm>();
  alarm_->timer.expires_at(deadline);
  alarm_->timer.async_wait([this, alarm = std::weak_ptr(alarm_)](const boost::system::error_code&) {
    if (!alarm.expired()) wake();
  });
}

void Gate::raise(std::uint64_t value) {
  const std::lock_guard lock(mutex_);
  if (value <= value_.load()) return;
  value_ = value;
  std::erase_if(waiters_, [&](const Waiter& waiter) {
    if (waiter.target > value) return false;
    if (!waiter.event.expired()) {
      boost::asio::post(waiter.loop->context(), [weak = waiter.event] {
        if (const auto event = weak.lock()) event->set();
      });
    }
    return true;
  });
}

void Gate::set_at(std::uint64_t target, const std::shared_ptr<Event>& event) {
  const std::lock_guard lock(mutex_);
  if (value_.load() >= target) return event->set();
  // Dropping those who gave up before the list grows bounds it by the coroutines that are waiting.
  if (waiters_.size() == waiters_.capacity())
    std::erase_if(waiters_, [](const Waiter& waiter) { return waiter.event.expired(); });
  waiters_.push_back({target, &Loop::current(), event});
}

Task<bool> Gate::reach(std::uint64_t target, Time deadline) {
  if (value() >= target) co_return true;
  const auto event = std::make_shared<Event>();
  set_at(target, event);
  co_await event->wait(deadline);
  co_return value() >= target;
}

}  // namespace rowstash::io
