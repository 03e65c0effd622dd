// The part of Lookup that works out why a read missed. Nothing here decides what is served.
#include "engine/lookup.hpp"

namespace rowstash::engine {

void Lookup::note_earlier(cache::Time arrived) {
  clues_.age = std::max(session_.request.arrival.time - arrived, cache::Clock::duration());
  clues_.after_own_write = session_.client.own_writes.latest(read_.shape->analysis.tables) > arrived;
}

void Lookup::note_stale(const cache::Entry& entry, cache::Verdict verdict) {
  using Change = advice::Clues::Change;
  using Obstacle = cache::Culprit::Obstacle;
  if (verdict == cache::Verdict::expired && reason_ == &session::reason::absent)
    reason_ = &session::reason::expired;
  if (verdict != cache::Verdict::changed && verdict != cache::Verdict::unproven) return;
  reason_ = &session::reason::changed;
  note_earlier(entry.arrived);
  const Obstacle obstacle = review_.last() ? review_.last()->culprit.obstacle : Obstacle::everything;
  clues_.change = obstacle == Obstacle::everything                                  ? Change::definition
                  : obstacle == Obstacle::without_rows                              ? Change::without_rows
                  : obstacle == Obstacle::not_kept || obstacle == Obstacle::overrun ? Change::forgotten
                                                                                    : Change::rows;
}

// With no result to compare, a touched tag is taken to matter as it mostly did while the shape was filled.
void Lookup::note_sighting(const cache::Sightings::Sighting& before, cache::Life life) {
  const session::ShapeCounts& counts = read_.shape->counts;
  note_earlier(before.when);
  clues_.same_rows = shared_.ledger.fresh({life, before.position}, read_.tags) ||
                     2 * counts.needless > counts.misses_for(session::reason::changed.code);
  if (shared_.logged == advice::Logged::statements) clues_.change = advice::Clues::Change::without_rows;
}

bool Lookup::only_snapshot_forbids(const session::Reason& why) const {
  if (!entry_ || read_.policy.relaxed) return false;
  if (&why == &session::reason::changed) return access_.pinned && cache::is_fresh(verdict_);
  policy::Policy relaxed = read_.policy;
  relaxed.relaxed = true;
  return &why == &session::reason::no_snapshot &&
         session::access(session_, *read_.shape, relaxed).no_hit == nullptr;
}

void Lookup::note_result(const cache::Entry& entry, bool kept) {
  namespace reason = session::reason;
  const cache::Time asked = session_.request.arrival.time;
  auto earlier = shared_.past_fills.exchange(hash_, entry, kept);
  const auto has_run_out = [&] {
    return earlier->kept && asked >= std::min(earlier->expires, earlier->arrived + read_.policy.ttl);
  };
  if (!earlier && !key_less_bound_.empty()) {
    // Under another bound, other rows are no sign of a write, and a miss is none of an eviction.
    earlier = shared_.past_fills.exchange(cache::hash_key(key_less_bound_), entry, kept);
    if (earlier && reason_ == &reason::absent && !(earlier->same_rows && has_run_out())) earlier.reset();
  }
  // A read that overlapped this one says nothing about why this one found no result.
  if (earlier && earlier->arrived > asked) earlier.reset();
  if (stale_) {
    note_earlier(stale_->arrived);
    clues_.same_rows = stale_->result.rows == entry.result.rows;
  } else if (earlier) {
    note_earlier(earlier->arrived);
    clues_.same_rows = earlier->same_rows;
    clues_.bytes_since = earlier->bytes_since;
    if (reason_ == &reason::absent)
      reason_ = !earlier->kept ? &reason::changed : has_run_out() ? &reason::expired : &reason::evicted;
  } else {
    return;
  }
  const bool was_dropped = reason_ == &reason::expired || reason_ == &reason::evicted;
  if (clues_.same_rows && (stale_ || was_dropped || reason_ == &reason::changed)) {
    ++read_.shape->counts.needless;
    ++thread_.counters.needless;
  }
  // A longer TTL or more memory would not have saved a result that has changed.
  if (was_dropped && !clues_.same_rows && !read_.shape->analysis.refusal) reason_ = &reason::changed;
}

}  // namespace rowstash::engine
