// Sends the writes that arrive while a script is under way as one script, when that has ended.
#pragma once

#include <deque>

#include "write_behind/queue.hpp"

namespace rowstash::write_behind {

/// Any loop may call it. Each loop has at most one script under way for a table.
class WriteBatcher {
 public:
  explicit WriteBatcher(Queue& queue) : queue_(queue) {}

  /// Gives the verdict of scripts::write on this one write.
  io::Task<ScriptReply> send(ListedTablePtr table, ScriptArguments write);

 private:
  static constexpr std::size_t max_writes = 64;

  struct Waiting {
    ScriptArguments write;
    ScriptReply step;
    io::Event arrived;
  };
  using Destination = std::pair<std::size_t, ListedTablePtr>;  ///< A loop's id, and a table.
  using Batch = std::deque<std::shared_ptr<Waiting>>;

  /// Runs until nobody is waiting.
  io::Task<> send_batches(Destination destination);
  /// Up to `most`. If there are none, the destination is closed.
  Batch take_batch(const Destination& destination, std::size_t most);

  Queue& queue_;
  std::mutex mutex_;
  std::map<Destination, std::deque<std::weak_ptr<Waiting>>> waiting_;  ///< At most one for each connection.
};

}  // namespace rowstash::write_behind
