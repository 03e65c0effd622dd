// The one thread, the clock and the network on which the model test runs every loop.
#pragma once

#include <map>

#include "io/loop.hpp"

namespace rowstash::test {

/// While one exists, it stands behind lib/io and both of the standard clocks. Bytes arrive at once, and time
/// passes only when everything waits, so whatever is to be slow must sleep.
class Scheduler {
 public:
  Scheduler();
  ~Scheduler();
  static Scheduler& current();

  /// Ready work runs by `rank`, and then in order. A stream's work has the stream's number as its rank, so a
  /// walk over a set of pointers has the same effect in every run.
  void post(io::Loop& loop, std::function<void()> work, std::size_t rank = 0);
  void post_at(io::Time time, io::Loop& loop, std::function<void()> work);
  /// Gives false if there is nothing left to run.
  bool run_one();
  /// Drops all that is yet to run.
  void clear();

  /// The clock. Each piece of work takes a nanosecond.
  io::Time now{std::chrono::years(100)};
  io::Loop* running = nullptr;
  std::size_t loops_made = 0, streams_made = 0;
  /// By port. Each gets the descriptor of a new connection.
  std::map<std::uint16_t, std::function<void(int)>> listeners;

  /// The command loop asks for a quick fill after a quick hit, and at no other time.
  std::size_t quick_fills = 0;
  /// Hears how long a wait for an io::Event was allowed to take, and whether the event came in that time.
  std::function<void(io::Clock::duration, bool)> on_wait_ended = [](io::Clock::duration, bool) {};

 private:
  struct Job {
    io::Loop* loop;
    std::function<void()> work;
  };

  std::multimap<std::size_t, Job> ready_;
  std::multimap<io::Time, Job> timed_;
};

}  // namespace rowstash::test
