// The hit that needs no lookup, and the counting of hits.
#pragma once

#include "engine/read.hpp"
#include "engine/state.hpp"
#include "session/understanding.hpp"

namespace rowstash::engine {

/// Starts on work that no command has asked for, such as a refresh. The session takes it for a ping.
void open_own_work(session::Session& session, ThreadState& thread, cache::Time now);
/// Starts on a command.
void open_command(session::Session& session, ThreadState& thread, std::string_view payload, cache::Time now);

struct QuickHit {
  const wire::ResultSet* result = nullptr;  ///< Null on a miss. Valid until the thread does anything else.
  std::uint16_t status = 0;
};
/// A small hit that this thread has had before, found without reading the statement and without a lock.
QuickHit quick_hit(session::Session& session, ThreadState& thread);

/// The client's statement, which has this shape, is answered without the server.
inline void count_hit(ThreadState& thread, session::Shape& shape, std::chrono::microseconds cost, Tier tier,
                      cache::Time now) {
  Counters& counters = thread.counters;
  const std::chrono::microseconds saved = shape.work.work_in(thread.round_trip.taken_from(cost), now);
  ++shape.counts.hits;
  shape.counts.saved += saved;
  ++counters.hits[static_cast<std::size_t>(tier)];
  counters.saved += saved;
}

/// The judge has let the entry be served for a read of this shape, which may be only a part of the client's
/// answer.
inline void note_served(ThreadState& thread, session::Shape& shape, const cache::Entry& entry,
                        const session::CacheAccess& access, const cache::Demand& demand,
                        cache::Verdict verdict, cache::Time now) {
  Counters& counters = thread.counters;
  entry.use.note_hit();
  thread.spot_checks.on_hit(entry, now);
  if (access.locked_at) ++counters.hits_after_locking;
  if (demand.contact_lost)
    ++counters.old_down;
  else if (verdict == cache::Verdict::serve_old)
    ++(thread.shared.ledger.current(now) ? counters.old_changed : counters.old_lagging);
  else if (shape.analysis.refusal.only_drifts)
    ++counters.old_drifting;
}

}  // namespace rowstash::engine
