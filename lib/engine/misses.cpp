#include "engine/misses.hpp"

#include "engine/read.hpp"
#include "policy/config.hpp"

namespace rowstash::engine {
namespace {

/// A read of the clock is never filled without max_stale, so only its text shows that it repeats.
void note_repeat(ThreadState& thread, const session::Session& session, advice::Clues& clues,
                 cache::Time now) {
  const session::Request& request = session.request;
  const auto earlier = thread.shared.past_fills.exchange(hash_of(request), {.arrived = now}, false);
  if (!earlier) return;
  clues.age = std::max(now - earlier->arrived, cache::Clock::duration());
  clues.after_own_write = session.client.own_writes.latest(request.shape->analysis.tables) > earlier->arrived;
}

}  // namespace

void count_relayed(ThreadState& thread, const session::Session& session, Relayed relayed, cache::Time now) {
  const session::Request& request = session.request;
  const bool is_read = !relayed.code.empty();
  const std::string_view code =
      is_read && relayed.only_to_verify ? session::reason::verified.code : relayed.code;
  Counters& counters = thread.counters;
  counters.server_latency.record(now - request.arrival.time);
  ++(code.empty() ? counters.other_commands : counters.misses[code]);
  if (relayed.only_to_verify) {
    counters.would_save += relayed.server_time;
    thread.evidence.note_spent(-relayed.server_time);
  }
  if (!request.runs()) return;

  session::Shape& shape = *request.shape;
  session::ShapeCounts& counts = shape.counts;
  const auto time = std::chrono::ceil<std::chrono::microseconds>(relayed.server_time);
  if (relayed.only_to_verify) {
    ++counts.would_hit;
    counts.would_save += time;
    return;
  }
  counts.spent += time;
  counts.reason = code;
  if (!is_read) {
    ++counts.others;
    return;
  }

  const sql::Refusal& refusal = shape.analysis.refusal;
  if (refusal.only_drifts && code == refusal.code) note_repeat(thread, session, relayed.clues, now);
  const advice::Miss miss{code, relayed.policy, relayed.clues, refusal.only_drifts};
  const advice::Diagnosis diagnosis = advice::diagnose(miss, thread.shared.logged);
  counts.add_misses({code, diagnosis.remedy, 1});
  if (relayed.clues.suits_replica)
    thread.evidence.note_certain({advice::Tuning::replicas, relayed.policy.rule}, time);
  if (!diagnosis.cure) return;
  const policy::Cache& cache = thread.config->cache;
  thread.evidence.note_miss(*diagnosis.cure, miss, {shape.id, shape.text},
                            *diagnosis.cure == advice::Tuning::row_memory ? cache.row_memory : cache.memory,
                            time);
}

}  // namespace rowstash::engine
