// The reply to a command that the proxy sent, and that its client sees nothing of.
#pragma once

#include "wire/reply_tracker.hpp"
#include "wire/result_set.hpp"

namespace rowstash::wire {

struct OwnReply {
  Outcome outcome;
  std::optional<ResultSet> result;  ///< If the reply was one result, within the limit.
  std::optional<Error> error;       ///< If that is all the reply was.
};

}  // namespace rowstash::wire
