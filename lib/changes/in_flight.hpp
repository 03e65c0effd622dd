// The statements that may be committing now.
#pragma once

#include <map>

#include "cache/stamp.hpp"
#include "changes/change_log.hpp"

namespace rowstash::changes {

/// A write that takes longer makes sync() fail at once, so that a long one delays no reads.
inline constexpr std::chrono::milliseconds brief_write{25};

/// It holds at most one for each connection. Its owner locks it.
class InFlight {
 public:
  using Ticket = ChangeLog::Ticket;

  Ticket add(cache::Stamp known, cache::Time now) {
    writes_.emplace(++newest_, Write{known, now});
    return newest_;
  }

  /// Gives where the log stood when it was added.
  cache::Stamp remove(Ticket ticket) {
    const auto node = writes_.extract(ticket);
    return node ? node.mapped().known : cache::Stamp{};
  }

  bool empty() const { return writes_.empty(); }
  Ticket newest() const { return newest_; }
  /// Every ticket up to this one has been removed.
  Ticket ended() const { return empty() ? newest_ : writes_.begin()->first - 1; }
  bool has_long_write(cache::Time now) const {
    return !empty() && writes_.begin()->second.since + brief_write < now;
  }

 private:
  struct Write {
    cache::Stamp known;
    cache::Time since;
  };

  std::map<Ticket, Write> writes_;
  Ticket newest_ = 0;
};

}  // namespace rowstash::changes
