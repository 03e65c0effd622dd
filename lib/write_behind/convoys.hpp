// Sends the writes that arrive while a script is under way as one script, when that has ended.
#pragma once

#include <deque>

#include "write_behind/queue.hpp"

namespace rowstash::write_behind {

/// Any loop may call it. Each loop has at most one script under way for a table.
class Convoys {
 public:
  explicit Convoys(Queue& queue) : queue_(queue) {}

  /// Gives the verdict of scripts::write on this one write.
  io::Task<Step> send(DefinitionPtr table, Words write);

 private:
  static constexpr std::size_t max_writes = 64;

  struct Passenger {
    Words write;
    Step step;
    io::Event arrived;
  };
  using Route = std::pair<std::size_t, DefinitionPtr>;  ///< A loop's id, and a table.
  using Line = std::deque<std::shared_ptr<Passenger>>;

  /// Runs until nobody is waiting.
  io::Task<> drive(Route route);
  /// Up to `most`. If there are none, the route is closed.
  Line board(const Route& route, std::size_t most);

  Queue& queue_;
  std::mutex mutex_;
  std::map<Route, std::deque<std::weak_ptr<Passenger>>> waiting_;  ///< At most one for each connection.
};

}  // namespace rowstash::write_behind
