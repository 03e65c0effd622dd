// The hit that needs no lookup, and the counting of hits.
#pragma once

#include "engine/read.hpp"
#include "engine/state.hpp"
#include "session/understanding.hpp"

namespace rowstash::engine {

/// Starts on a command.
inline void open_command(session::Session& session, ThreadState& thread, std::string_view payload,
                         cache::Time now) {
  const double verify = thread.config->cache.verify;
  session::open_request(
      session, payload,
      {now, thread.shared.ledger.privilege_epoch(), thread.shared.ledger.server(),
       verify > 0 && thread.chance() < verify, thread.config->has_max_stale,
       thread.shared.overlaps.load() != 0,
       thread.shared.contact.lost_within(thread.config->longest_if_down, now), &thread.shapes});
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
inline void count_age(ThreadState& thread, const session::Shape& shape, const cache::Demand& demand,
                      cache::Verdict verdict, cache::Time now) {
  Counters& counters = thread.counters;
  if (demand.contact_lost)
    ++counters.old_down;
  else if (verdict == cache::Verdict::serve_old)
    ++(thread.shared.ledger.current(now) ? counters.old_changed : counters.old_lagging);
  else if (shape.analysis.refusal.only_drifts)
    ++counters.old_drifting;
}

}  // namespace rowstash::engine
