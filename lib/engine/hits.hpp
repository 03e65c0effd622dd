// The hit that needs no lookup, and the counting of hits and misses.
#pragma once

#include "engine/read.hpp"
#include "engine/state.hpp"

namespace rowstash::engine {

/// Starts on a command.
inline void open_command(session::Session& session, ThreadState& thread, std::string_view payload,
                         cache::Time now) {
  const double verify = thread.config->cache.verify;
  session.open(payload, {now, thread.shared.ledger.privilege_epoch(), thread.shared.ledger.server(),
                         verify > 0 && thread.chance() < verify, thread.config->has_max_stale});
}

struct QuickHit {
  const wire::ResultSet* result = nullptr;  ///< Null on a miss. Valid until the thread does anything else.
  std::uint16_t status = 0;
};
/// A small hit that this thread has had before, found without reading the statement and without a lock.
QuickHit quick_hit(session::Session& session, ThreadState& thread);

inline void count_hit(Counters& counters, session::Shape& shape, std::chrono::microseconds saved, Tier tier) {
  ++shape.counts.hits;
  shape.counts.saved += saved;
  ++counters.hits[static_cast<std::size_t>(tier)];
  counters.saved += saved;
}

/// Counts a hit as old, if it is.
inline void count_age(ThreadState& thread, const session::Shape& shape, cache::Verdict verdict,
                      cache::Time now) {
  Counters& counters = thread.counters;
  if (verdict == cache::Verdict::serve_old)
    ++(thread.shared.ledger.current(now) ? counters.old_changed : counters.old_lagging);
  else if (shape.analysis.refusal.only_drifts)
    ++counters.old_drifting;
}

/// Counts a command that went to the server. `code` is why, and is empty unless it was a read.
void count_relayed(Counters& counters, const session::Request& request, session::Shape& shape,
                   std::string_view code, cache::Time now);

}  // namespace rowstash::engine
