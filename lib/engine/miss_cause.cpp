#include "engine/miss_cause.hpp"

namespace rowstash::engine {

void MissCause::note_earlier(cache::Time arrived) {
  clues_.age = std::max(session_.request.arrival.time - arrived, cache::Clock::duration());
  clues_.after_own_write = session_.client.own_writes.latest(read_.shape->analysis.tables) > arrived;
}

void MissCause::on_verdict(const cache::Entry& entry, cache::Verdict verdict,
                           const std::optional<cache::Look>& look) {
  using Change = advice::Clues::Change;
  using Obstacle = cache::Culprit::Obstacle;
  if (verdict == cache::Verdict::lagging) reason_ = &session::reason::lagging;
  if (verdict == cache::Verdict::expired && reason_ == &session::reason::absent)
    reason_ = &session::reason::expired;
  if (verdict != cache::Verdict::changed && verdict != cache::Verdict::unproven) return;
  reason_ = &session::reason::changed;
  note_earlier(entry.arrived);
  const Obstacle obstacle = look ? look->culprit.obstacle : Obstacle::everything;
  clues_.change = obstacle == Obstacle::everything                                  ? Change::definition
                  : obstacle == Obstacle::without_rows                              ? Change::without_rows
                  : obstacle == Obstacle::not_kept || obstacle == Obstacle::overrun ? Change::forgotten
                                                                                    : Change::rows;
}

// With no result to compare, a touched tag is taken to matter as it mostly did while the shape was filled.
void MissCause::on_sighting(const cache::Sightings::Sighting& before, cache::Life life) {
  const session::ShapeCounts& counts = read_.shape->counts;
  note_earlier(before.when);
  clues_.same_rows = thread_.shared.ledger.fresh({life, before.position}, read_.tags) ||
                     2 * counts.needless > counts.misses_for(session::reason::changed.code);
  if (thread_.shared.logged == advice::Logged::statements)
    clues_.change = advice::Clues::Change::without_rows;
}

void MissCause::on_unserved(bool is_pinned) {
  policy::Policy relaxed = read_.policy;
  relaxed.relaxed = true;
  clues_.only_snapshot =
      !read_.policy.relaxed && (is(session::reason::changed) || is(session::reason::old_snapshot)
                                    ? is_pinned
                                    : is(session::reason::no_snapshot) &&
                                          session::access(session_, *read_.shape, relaxed).no_hit == nullptr);
}

void MissCause::on_result(const cache::Entry& entry, const cache::Entry* stale, bool kept) {
  namespace reason = session::reason;
  const cache::Time asked = session_.request.arrival.time;
  auto earlier = thread_.shared.past_fills.exchange(cache::hash_key(read_.key), entry, kept);
  const auto has_run_out = [&] {
    return earlier->kept && asked >= std::min(earlier->expires, earlier->arrived + read_.policy.ttl);
  };
  if (!earlier && !read_.key_less_bound.empty()) {
    // Under another bound, other rows are no sign of a write, and a miss is none of an eviction.
    earlier = thread_.shared.past_fills.exchange(cache::hash_key(read_.key_less_bound), entry, kept);
    if (earlier && reason_ == &reason::absent && !(earlier->same_rows && has_run_out())) earlier.reset();
  }
  // A read that overlapped this one says nothing about why this one found no result.
  if (earlier && earlier->arrived > asked) earlier.reset();
  if (stale != nullptr) {
    note_earlier(stale->arrived);
    clues_.same_rows = stale->result.rows == entry.result.rows;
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
  if (clues_.same_rows && (stale != nullptr || was_dropped || reason_ == &reason::changed)) {
    ++read_.shape->counts.needless;
    ++thread_.counters.needless;
  }
  // A longer TTL or more memory would not have saved a result that has changed.
  if (was_dropped && !clues_.same_rows && !read_.shape->analysis.refusal) reason_ = &reason::changed;
}

}  // namespace rowstash::engine
