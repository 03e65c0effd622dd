#include "advice/diagnosis.hpp"

#include "session/reasons.hpp"

namespace rowstash::advice {
namespace {

namespace reason = session::reason;

/// A hint is the app's own word, which no rule overrides.
bool is_hinted(const Miss& miss) {
  return miss.policy.hint != policy::Policy::Hint::none;
}

bool max_stale_would_help(const Miss& miss) {
  return miss.clues.age && !miss.clues.after_own_write && !miss.policy.strict && !is_hinted(miss);
}

Diagnosis diagnose_expiry(const Miss& miss) {
  if (is_hinted(miss)) return {"the ttl in its hint ran out; lengthen that"};
  if (!miss.clues.same_rows) return {"its ttl ran out, and its result had changed as well"};
  return {"its ttl ran out, though its result had not changed; give it a longer ttl", Tuning::ttl};
}

Diagnosis diagnose_change(const Miss& miss, Logged logged) {
  const Clues& clues = miss.clues;
  if (clues.change == Clues::Change::definition)
    return {"DDL, a change of privileges, a purge or a gap in the change log made it stale"};
  if (clues.same_rows && logged == Logged::no_binary_log)
    return {"a write that left its result alone evicted all reads of the table; turn the binary log on",
            Tuning::binary_log};
  if (clues.same_rows && logged == Logged::statements && clues.change == Clues::Change::without_rows)
    return {"a write that left its result alone evicted all reads of the table; set binlog_format = ROW",
            Tuning::binary_log};
  if (clues.same_rows && logged != Logged::no_binary_log && clues.change == Clues::Change::forgotten)
    return {"its result had not changed, but the history did not reach back to show that; raise history",
            Tuning::history};
  const std::optional<Tuning> cure =
      max_stale_would_help(miss) ? std::optional(Tuning::max_stale) : std::nullopt;
  if (clues.same_rows)
    return {"a write could not be shown to be harmless, though it was; ROWSTASH EXPLAIN says why", cure};
  if (!clues.age) return {reason::changed.advice};
  if (clues.after_own_write) return {"its own connection writes the table between reads, which must show"};
  if (!cure) return {"writes change its result, and its rule or hint asks for a fresh one"};
  return {miss.policy.max_stale.count() > 0
              ? "writes change its result; a longer max_stale would read it less often"
              : "writes change its result; give it a max_stale if it may be a little old",
          cure};
}

}  // namespace

Diagnosis diagnose(const Miss& miss, Logged logged) {
  const Clues& clues = miss.clues;
  const auto is = [&](const session::Reason& reason) { return miss.code == reason.code; };
  const bool has_run_out = is(reason::expired) || is(reason::refreshed) ||
                           (is(reason::not_reused) && clues.age && *clues.age >= miss.policy.ttl);
  if (miss.drifts && max_stale_would_help(miss) && miss.policy.max_stale.count() == 0)
    return {"", Tuning::max_stale};
  if (miss.drifts && has_run_out)
    return {"it reads the clock, so it is kept only for its max_stale; lengthen that",
            max_stale_would_help(miss) ? std::optional(Tuning::max_stale) : std::nullopt};
  if (clues.row_bytes != 0)
    return {"it could be computed from held rows, for which there is no room; raise row_memory",
            Tuning::row_memory};
  if (clues.only_snapshot)
    return {
        "a fresh result was cached, but REPEATABLE READ kept it from this transaction; use autocommit, READ "
        "COMMITTED or transactions = \"relaxed\"",
        Tuning::relaxed};
  if (is(reason::no_snapshot) && (miss.policy.relaxed || miss.policy.max_stale.count() > 0))
    return {
        "with autocommit off, only the server knows whether a read outside InnoDB starts a transaction; turn "
        "autocommit on, or use InnoDB"};
  // Under max_stale, a refresh also comes early for a result that has changed.
  if (is(reason::refreshed) && clues.age && *clues.age < miss.policy.max_stale &&
      miss.policy.max_stale < miss.policy.ttl)
    return diagnose_change(miss, logged);
  if (has_run_out && clues.age) return diagnose_expiry(miss);
  if (is(reason::changed) || (is(reason::not_reused) && clues.age)) return diagnose_change(miss, logged);
  if (is(reason::evicted)) return {reason::evicted.advice, Tuning::memory};
  if (is(reason::absent) && clues.has_moment)
    return {
        "this read was new to the cache; if the time in it comes from the clock, round that or leave it out"};
  for (const session::Reason* known : reason::all)
    if (is(*known)) return {known->advice};
  return {};
}

}  // namespace rowstash::advice
