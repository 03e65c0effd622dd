#include "engine/forwarding.hpp"

#include <cassert>

#include "policy/config.hpp"
#include "session/relaying.hpp"

namespace rowstash::engine {

Forwarding::Forwarding(session::Session& session, SharedState& shared)
    : session_(session), shared_(shared), shape_(session.request.shape) {}

// Just after DDL a stamp is stale for what that names, and would leave a whole transaction without hits on
// it.
Forwarding::Next Forwarding::await_stamp(cache::Time now) {
  // The binary log gives rows of a table that the catalog does not yet know 50 ms to become visible.
  constexpr std::chrono::milliseconds patience(150), rest(5000);
  if (!stamp_deadline_) {
    if (!session::may_open_snapshot(session_) || now < shared_.snapshots_wait_from.load()) return Next::level;
    stamp_deadline_ = now + patience;
  }
  const StampTry taken = try_stamp(shared_.ledger, {}, now, *stamp_deadline_);
  if (taken.pauses) return Next::pause;
  if (taken.is_stale) shared_.snapshots_wait_from = now + rest;
  return Next::level;
}

Forwarding::Next Forwarding::on_level(cache::Time now) {
  assert(phase_ == Phase::sending && !ticket_);
  runs_ddl_ = session_.request.runs() && shape_->analysis.writes.reroutes();
  if (runs_ddl_) ++shared_.ddl_under_way;
  return session::before_send(session_, {shared_.ledger.stamp(), now}, distrusts_catalog()) ? Next::expect
                                                                                            : Next::proceed;
}

// The end of each of several results acknowledges what came before it.
Forwarding::Next Forwarding::on_part(std::uint32_t results) {
  if (!ticket_ || results <= results_committed_) return Next::proceed;
  results_committed_ = results;
  phase_ = Phase::between_results;
  return Next::expect;
}

Forwarding::Next Forwarding::on_reply(const wire::Outcome& outcome, cache::Time now) {
  assert(phase_ != Phase::ending);
  phase_ = Phase::ending;
  if (session_.request.has_reply() && !session_.may_be_elsewhere()) shared_.note_server_answered(now);
  if (session_.request.runs() && shape_->analysis.sets_globals) shared_.globals_changed = now;
  decided_ = session::after_reply(session_, outcome, now, distrusts_catalog());
  if (session_.server.transaction.written().moves_scores) shared_.scores_moved = now;
  const bool may_show = decided_ || ticket_;
  if (may_show && !session_.server.transaction.written().empty())
    session_.client.own_writes.note(writes(), now);
  if (ticket_) return Next::commit;
  return decided_ ? Next::expect : on_committed();
}

Forwarding::Next Forwarding::on_lost() {
  is_lost_ = true;
  phase_ = Phase::ending;
  return ticket_ ? Next::commit : on_committed();
}

Forwarding::Next Forwarding::on_expected(Ticket ticket) {
  (phase_ == Phase::between_results ? next_ticket_ : ticket_) = ticket;
  return phase_ == Phase::sending ? Next::proceed : Next::commit;
}

Forwarding::Next Forwarding::on_committed() {
  ticket_ = std::exchange(next_ticket_, std::nullopt);
  if (phase_ != Phase::ending) return Next::proceed;
  if (decided_) session_.server.transaction.forget_written();
  end_ddl();
  return Next::proceed;
}

const sql::Writes& Forwarding::writes() {
  if (phase_ == Phase::sending || session_.server.transaction.written().empty() || !distrusts_catalog())
    return session_.server.transaction.written();
  widened_ = session_.server.transaction.written();
  widened_.everything = true;
  return widened_;
}

// A table with an unheard write could not be served in an outage. Write-behind answers from rows
// of its own, and counts on each commit having been heard.
OkTiming Forwarding::when_ok(const policy::Config& config) const {
  if (is_lost_) return OkTiming::never;
  const bool must_wait = config.longest_if_down.count() > 0 || config.write_behind;
  return must_wait ? OkTiming::after_log : OkTiming::early;
}

// DDL is counted until the catalog has heard of it, so these two are read in this order.
bool Forwarding::distrusts_catalog() const {
  if (shape_->analysis.writes.tables.empty()) return false;
  if (shared_.ddl_under_way.load() != 0) return true;
  return shared_.catalog_version() != shape_->catalog_version &&
         shared_.rerouted_since(shape_->catalog_version);
}

void Forwarding::end_ddl() {
  if (std::exchange(runs_ddl_, false)) --shared_.ddl_under_way;
}

}  // namespace rowstash::engine
