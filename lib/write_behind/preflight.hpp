// Judges whether Redis, the server and the account are fit for write-behind. It changes nothing.
#pragma once

#include "mysql/followed_server.hpp"
#include "write_behind/queue.hpp"

namespace rowstash::write_behind {

struct QueueStatus {
  std::optional<ScriptReply> failure;  ///< If set, the rest is not known.
  std::int64_t depth = 0, dead = 0;
  double age = 0;  ///< Of the oldest change, in seconds.
  std::string worker;
  std::string fault;  ///< How this Redis could lose the queue, and what to change. Empty if it is fit.
};

io::Task<QueueStatus> inspect(Queue& queue);

/// Blocks. Throws if they are not fit, and otherwise gives warnings. It waits for Redis until the deadline.
std::vector<std::string> preflight(mysql::FollowedServer& server, Queue& queue,
                                   const sql::CatalogPtr& catalog, io::Time deadline);

}  // namespace rowstash::write_behind
