// ROWSTASH QUEUE: the queue's state, and its dead letters.
#pragma once

#include "changes/change_log.hpp"
#include "shortcut/shortcut.hpp"
#include "write_behind/fences.hpp"
#include "write_behind/journal.hpp"

namespace rowstash::write_behind {

/// Any loop may call it.
class QueueAdmin {
 public:
  /// What blocks runs on `loop`. `worker` names this proxy's.
  QueueAdmin(mysql::FollowedServer& server, Queue& queue, Fences& fences, changes::ChangeLog& log,
             io::Loop& loop, std::string worker);

  using Reply = std::variant<shortcut::Report, wire::Error>;
  /// The words after QUEUE.
  io::Task<Reply> run(std::span<const std::string> words);

 private:
  using Job = std::function<shortcut::Report(Journal&)>;

  io::Task<Reply> show();
  io::Task<Reply> flush();
  io::Task<Reply> retry_or_drop(bool retries, std::optional<QueuePosition> position);
  io::Task<Reply> with_journal(Job job);

  Queue& queue_;
  Fences& fences_;
  changes::ChangeLog& log_;
  io::Loop& loop_;
  mysql::FollowedServer& server_;
  const std::string worker_;
  std::atomic<std::uint64_t> last_holder_ = std::uint64_t{1} << 63;  ///< No connection's id is as high.
};

}  // namespace rowstash::write_behind
