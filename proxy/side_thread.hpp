// Takes long computations off an event loop.
#pragma once

#include "io/event.hpp"
#include "io/loop.hpp"

namespace rowstash::proxy {

/// One loop uses it. Its thread starts when it is first needed.
class SideThread {
 public:
  /// With this many under way or waiting, the server would be the quicker.
  static constexpr int most_jobs = 4;

  /// False if the work was not run.
  io::Task<bool> run(std::function<void()> work) {
    if (jobs_ == most_jobs) co_return false;
    if (!thread_) thread_.emplace("rowstash-side");
    ++jobs_;
    const std::function<bool()> job = [work = std::move(work)] {
      work();
      return true;
    };
    const bool has_run = co_await io::ask_loop<bool>(*thread_, job);
    --jobs_;
    co_return has_run;
  }

 private:
  std::optional<io::LoopThread> thread_;
  int jobs_ = 0;
};

}  // namespace rowstash::proxy
