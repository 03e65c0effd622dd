// Drains the queue into the server, whenever this proxy holds the lease.
#pragma once

#include "changes/change_log.hpp"
#include "write_behind/journal.hpp"
#include "write_behind/queue.hpp"

namespace rowstash::write_behind {

/// The lease only saves work. What makes each change count once is that a round locks the position on the
/// server before it reads the queue, and commits the changes with the new position. So a worker remembers
/// nothing between rounds, and one that was thought dead does no harm when it wakes.
class QueueWorker {
 public:
  /// Starts its thread.
  QueueWorker(mysql::FollowedServer& server, Queue& queue, changes::ChangeLog& log);

  /// Names it in the lease.
  const std::string& name() const { return name_; }
  /// Lets another proxy take over at once. Any loop may call it.
  io::Task<> resign();

  struct Counts {
    std::atomic<std::uint64_t> applied = 0, commits = 0, failures = 0, losses = 0;
  };
  const Counts& counts() const { return counts_; }

 private:
  struct Touched;

  io::Task<> run();
  io::Task<> round();
  /// Runs a script, and throws unless it is done.
  io::Task<ScriptReply> require(const redis::Script& script, const ScriptArguments& words);
  io::Task<std::vector<QueueEntry>> take(QueuePosition after, QueuePosition last, std::size_t most,
                                         std::size_t most_bytes);
  void report_loss(std::string_view standing);

  Queue& queue_;
  changes::ChangeLog& log_;
  const std::string name_;
  Journal journal_;
  Counts counts_;
  std::atomic<bool> resigned_ = false;
  io::Gate stopped_;
  io::LoopThread thread_{"queue-worker"};
};

}  // namespace rowstash::write_behind
