#include "engine/misses.hpp"

#include "engine/read.hpp"
#include "policy/config.hpp"
#include "sql/text.hpp"
#include "sql/value.hpp"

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

bool has_moment(const session::Request& request) {
  const auto is_unix_time = [](std::string_view text) {
    return (text.size() == 10 || text.size() == 13) && text.starts_with('1') &&
           sql::number_in<std::uint64_t>(text);
  };
  const auto is_date_and_time = [](std::string_view text) {
    return text.size() >= 16 && text[4] == '-' && text[7] == '-' && text[13] == ':';
  };
  const auto is_moment_token = [&](const sql::Token& token) {
    return token.kind == sql::Token::Kind::string ? is_date_and_time(token.text.substr(1))
                                                  : is_unix_time(token.text);
  };
  const auto is_moment_parameter = [&](const wire::Parameter& parameter) {
    const sql::Value value = sql::Value::of_parameter(parameter, {});
    return value.kind == sql::Value::Kind::datetime || is_date_and_time(parameter.bytes) ||
           (value.kind == sql::Value::Kind::integer && is_unix_time(value.to_text()));
  };
  return std::ranges::any_of(request.scan.tokens, is_moment_token) ||
         std::ranges::any_of(request.parameters, is_moment_parameter);
}

/// Notes what would have spared the server a read that it took this long over.
void note_miss(ThreadState& thread, const session::Session& session, Relayed& relayed,
               std::chrono::microseconds time, cache::Time now) {
  session::Shape& shape = *session.request.shape;
  const sql::Refusal& refusal = shape.analysis.refusal;
  const std::string_view code = relayed.code;
  if (refusal.only_drifts && code == refusal.code) note_repeat(thread, session, relayed.clues, now);
  relayed.clues.has_moment = code == session::reason::absent.code && has_moment(session.request);
  const advice::Miss miss{code, relayed.policy, relayed.clues, refusal.only_drifts};
  const advice::Diagnosis diagnosis = advice::diagnose(miss, thread.shared.logged);
  shape.counts.add_misses({code, diagnosis.remedy, 1});
  if (relayed.clues.suits_replica)
    thread.evidence.note_certain({advice::Tuning::replicas, relayed.policy.rule}, time);
  const policy::Cache& cache = thread.config->cache;
  thread.evidence.note_miss(diagnosis, miss, shape.name,
                            diagnosis.cure == advice::Tuning::row_memory ? cache.row_memory : cache.memory,
                            time);
}

}  // namespace

void count_probe(ThreadState& thread, cache::Clock::duration time) {
  const auto taken = std::chrono::ceil<std::chrono::microseconds>(time);
  thread.counters.probe_time += taken;
  thread.counters.probe_timings.record(taken);
}

void count_relayed(ThreadState& thread, const session::Session& session, Relayed relayed, cache::Time now) {
  const session::Request& request = session.request;
  const bool is_read = !relayed.code.empty();
  const std::string_view code =
      is_read && relayed.only_to_verify ? session::reason::verified.code : relayed.code;
  Counters& counters = thread.counters;
  counters.server_latency.record(now - request.arrival.time);
  ++(code.empty() ? counters.other_commands : counters.misses[code]);
  session::Shape& shape = *request.shape;
  const auto taken = std::chrono::ceil<std::chrono::microseconds>(relayed.server_time);
  std::chrono::microseconds time = thread.round_trip.taken_from(taken);
  if (request.runs() && shape.name) {
    shape.timings.record(taken);
    shape.work.on_run(shape.timings);
    if (relayed.only_to_verify) time = shape.work.work_in(time, now);
  }
  // The conversation counts all that it has waited for the server.
  count_server_time(thread, time - relayed.server_time);
  if (relayed.only_to_verify) {
    counters.would_save += time;
    thread.evidence.note_spent(-time);
  }
  if (!request.runs() || !shape.name) return;

  session::ShapeCounts& counts = shape.counts;
  if (relayed.only_to_verify) {
    ++counts.would_hit;
    counts.would_save += time;
    return;
  }
  counts.spent += time;
  counts.reason = code;
  if (is_read) return note_miss(thread, session, relayed, time, now);
  ++counts.others;
  thread.evidence.note_other(time);
}

}  // namespace rowstash::engine
