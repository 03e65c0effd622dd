#include "changes/connection_thread.hpp"

#include <pthread.h>

#include <utility>

namespace rowstash::changes {

void ConnectionThread::stop() {
  {
    const std::lock_guard lock(mutex_);
    ending_ = true;
  }
  interrupt();
  changed_.notify_one();
  if (thread_.joinable()) thread_.join();
}

void ConnectionThread::start(const char* name, Job job, Failed failed) {
  thread_ = std::thread([this, job = std::move(job), failed = std::move(failed)] { run(job, failed); });
  pthread_setname_np(thread_.native_handle(), name);
}

bool ConnectionThread::rest(std::chrono::steady_clock::time_point deadline) {
  std::unique_lock lock(mutex_);
  changed_.wait_until(lock, deadline, [this] { return woken_ || ending_; });
  woken_ = false;
  return !ending_;
}

void ConnectionThread::wake() {
  {
    const std::lock_guard lock(mutex_);
    if (std::exchange(woken_, true)) return;
  }
  changed_.notify_one();
}

void ConnectionThread::interrupt() {
  const std::lock_guard lock(mutex_);
  if (connection_) connection_->interrupt();
}

bool ConnectionThread::adopt(std::unique_ptr<mysql::Connection> connection) {
  const std::lock_guard lock(mutex_);
  connection_.swap(connection);
  return !ending_;
}

void ConnectionThread::run(const Job& job, const Failed& failed) {
  constexpr std::chrono::milliseconds first_pause{20};
  const std::chrono::milliseconds longest_pause = pace_.longest_pause;
  auto pause = first_pause;
  for (;;) {
    const auto began = std::chrono::steady_clock::now();
    try {
      // A move that came before the connection was adopted could not interrupt it.
      if (adopt(host_ ? server_.connect(*host_, pace_.timeouts) : server_.connect(pace_.timeouts)) &&
          (host_ || connection_->facts()->identity == server_.facts()->identity))
        job(*connection_);
    } catch (const std::exception& error) {
      if (adopt(nullptr)) failed(error);
    }
    adopt(nullptr);
    const bool lasted = std::chrono::steady_clock::now() - began > longest_pause;
    pause = lasted ? first_pause : std::min(pause * 2, longest_pause);
    std::unique_lock lock(mutex_);
    if (changed_.wait_for(lock, pause, [this] { return ending_; })) return;
  }
}

}  // namespace rowstash::changes
