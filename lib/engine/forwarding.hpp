// One command's way to the server and back: what goes before it, and how a commit is published before its OK.
#pragma once

#include "engine/ok_timing.hpp"
#include "engine/stamp_wait.hpp"
#include "engine/state.hpp"
#include "session/session.hpp"

namespace rowstash::engine {

/// Each step gives what to do next. start(), on_part(), on_reply() and on_lost() each lead to `proceed`.
class Forwarding {
 public:
  using Ticket = std::uint64_t;
  enum class Next : std::uint8_t {
    level,    ///< Pay what the client owes the server. Then call on_level().
    pause,    ///< Ask the change log for a newer stamp, and sleep for stamp_pause. Then call on_paused().
    expect,   ///< Tell the change log to expect writes(). Then call on_expected().
    commit,   ///< Have it commit writes() under ticket(). Then call on_committed().
    proceed,  ///< Send the command, or pass on what has come of its reply.
  };

  /// For the understood request. Both outlive it.
  Forwarding(session::Session& session, SharedState& shared);
  Forwarding(const Forwarding&) = delete;
  ~Forwarding() { end_ddl(); }

  Next start(cache::Time now) { return await_stamp(now); }
  /// Before a part of the reply is passed on, of which so many results have ended.
  Next on_part(std::uint32_t results);
  Next on_reply(const wire::Outcome& outcome, cache::Time now);
  /// A statement whose end is not known counts as committed.
  Next on_lost();

  Next on_level(cache::Time now);
  Next on_paused(cache::Time now) { return await_stamp(now); }
  Next on_expected(Ticket ticket);
  Next on_committed();

  const sql::Writes& writes();
  Ticket ticket() const { return *ticket_; }
  /// Whether sql_log_bin may have been off for writes().
  bool unlogged() const { return session_.server.transaction.is_unlogged(); }
  OkTiming when_ok(const policy::Config& config) const;
  /// If so, the reply must be read to its end even if the client has gone.
  bool may_commit() const { return ticket_.has_value(); }

 private:
  enum class Phase : std::uint8_t { sending, between_results, ending };

  Next await_stamp(cache::Time now);
  bool distrusts_catalog() const;
  void end_ddl();

  session::Session& session_;
  SharedState& shared_;
  const session::ShapePtr shape_;
  Phase phase_ = Phase::sending;
  std::optional<cache::Time> stamp_deadline_;
  std::optional<Ticket> ticket_, next_ticket_;
  std::uint32_t results_committed_ = 0;
  bool runs_ddl_ = false, is_lost_ = false;
  bool decided_ = false;  ///< The transaction's writes are committed or undone.
  sql::Writes widened_;
};

}  // namespace rowstash::engine
