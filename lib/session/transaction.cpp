#include "session/transaction.hpp"

namespace rowstash::session {

bool Transaction::before(const sql::Analysis& statement, const sql::Writes& writes, bool unlogged,
                         cache::Moment now) {
  sent_ = now;
  if (!writes.empty()) {
    written_.add(writes);
    unlogged_ = unlogged_ || unlogged;
  }
  if (written_.empty()) return false;
  const bool may_autocommit = !is_open() && (status_ & wire::status::autocommit) != 0;
  return !status_known_ || may_autocommit || statement.has(sql::ends_transaction) || writes.immediate;
}

void Transaction::after(const Shape& statement, const wire::Outcome& outcome, bool may_pin, cache::Time now) {
  const sql::Analysis& analysis = statement.analysis;
  const bool was_refused_whole = outcome.error != 0 && outcome.results == 0 && !statement.runs_other_sql;
  if (analysis.xa == sql::Xa::opens && !was_refused_whole) in_xa_ = true;

  const bool has_ended = analysis.kind == sql::Kind::finish || analysis.commits;
  decided_ = false;
  if (outcome.status) {
    const bool was_read_only = (status_ & wire::status::in_read_only_transaction) != 0;
    const bool was_special =
        special_ == Special::current || (is_open() && was_read_only != is_usually_read_only_);
    on_status(statement, *outcome.status);
    if (hold_ == Hold::none) in_xa_ = false;
    const sql::Writes& writes = analysis.writes;
    const bool used_innodb =
        analysis.transactional || (analysis.kind == sql::Kind::change && !writes.tables.empty() &&
                                   !writes.immediate && !writes.everything);
    if (special_ == Special::next && (is_open() || used_innodb || has_ended)) special_ = Special::current;
    if (special_ == Special::current && !is_held()) special_ = Special::no;
    // A transaction that SET autocommit ends leaves its access mode and isolation level to the next.
    if (was_special && !is_open() && !has_ended && analysis.has(sql::changes_settings))
      special_ = Special::next;
  } else if (outcome.error != 0) {
    decided_ = autocommits() && (!analysis.has(sql::ends_transaction) || has_ended);
    status_known_ = decided_;
    if (!decided_ && hold_ != Hold::hidden) hold_ = Hold::possible;
  }

  if (analysis.has(sql::sets_next_transaction)) special_ = Special::next;
  if (analysis.has(sql::changes_isolation) && is_held() && special_ == Special::no)
    special_ = Special::current;
  const bool reads_plainly = analysis.kind == sql::Kind::select && !analysis.writes_rows() &&
                             !statement.runs_other_sql && !analysis.runs_unseen() &&
                             analysis.advanced_sequences.empty() && !analysis.reaches_views_or_routines();
  if (!is_open() || outcome.error != 0 || !written_.empty() ||
      !(reads_plainly || statement.is_about_savepoint || analysis.opens_nothing))
    since_own_snapshot_ = Since::anything;
  else if (statement.is_savepoint && since_own_snapshot_ == Since::reads)
    since_own_snapshot_ = Since::savepoints;
  if (!is_open()) return;
  if (statement.may_undo_snapshot && !decided_) pinned_.reset();
  const bool is_first_write = !decided_ && !written_.empty() && !locked_.latest();
  if (analysis.has(sql::locks_rows) || analysis.kind == sql::Kind::change || is_first_write ||
      (!decided_ && !analysis.writes.empty()))
    locked_.add(statement, now);
  if (!pinned_ && may_pin && analysis.row_proves_snapshot && outcome.rows > 0 && outcome.error == 0)
    pinned_ = now;
}

void Transaction::on_status(const Shape& statement, std::uint16_t status) {
  const sql::Analysis& analysis = statement.analysis;
  const bool was_open = is_open(), had_autocommit = (status_ & wire::status::autocommit) != 0;
  status_ = status & wire::status::of_connection;
  if ((status_ & wire::status::autocommit) == 0) flag_may_lie_ = false;
  savepoints_ = savepoints() + (statement.is_savepoint ? 1 : 0);
  hold_ = is_open() ? Hold::shown : hold_without_flag(statement, had_autocommit);
  decided_ = !is_open() || analysis.kind == sql::Kind::begin || analysis.kind == sql::Kind::finish;
  if (decided_ || (!was_open && status_known_)) {
    spoilt_ = false;
    locked_ = {};
    pinned_.reset();
    began_ = sent_;
  } else if (analysis.has(sql::ends_transaction) || !status_known_) {
    spoilt_ = true;
  }
  status_known_ = true;
}

// For a statement that has succeeded, and whose reply shows no transaction.
Transaction::Hold Transaction::hold_without_flag(const Shape& statement, bool had_autocommit) const {
  const sql::Analysis& analysis = statement.analysis;
  // Where the flag for autocommit may lie, a SET that has ended a transaction shows that it was turned on.
  const bool set_has_committed = flag_may_lie_ && hold_ == Hold::shown && analysis.may_set_autocommit();
  const bool turned_autocommit_on =
      ((!had_autocommit && has_autocommit()) || set_has_committed) && !statement.runs_other_sql;
  if (analysis.kind == sql::Kind::finish || analysis.commits || analysis.xa == sql::Xa::ends ||
      turned_autocommit_on)
    return Hold::none;
  if (hold_ == Hold::possible || hold_ == Hold::hidden) return hold_;
  if (!has_autocommit() && hold_ == Hold::shown) return Hold::possible;
  // No flag shows whether this has turned autocommit on, and so dropped them.
  if (hold_ == Hold::savepoints && flag_may_lie_ && analysis.may_set_autocommit()) return Hold::possible;
  if (!has_autocommit() && statement.is_savepoint && savepoints_ <= max_savepoints) return Hold::savepoints;
  if (!has_autocommit()) return analysis.opens_nothing ? hold_ : Hold::possible;
  // A handler in stored code may have swallowed a deadlock.
  const bool was_inside = hold_ == Hold::shown || analysis.has(sql::ends_transaction);
  return statement.runs_other_sql && was_inside ? Hold::possible : Hold::none;
}

void Transaction::after_own(Own command, const wire::Outcome& outcome, cache::Moment sent,
                            std::optional<cache::Time> pinned) {
  static const std::array<Shape, 5> forms = [] {
    std::array all = {Shape({.opens_nothing = true}), Shape({.kind = sql::Kind::select}),
                      Shape({.kind = sql::Kind::begin}), Shape({.kind = sql::Kind::finish}), Shape()};
    all.back().is_savepoint = true;
    return all;
  }();
  if (outcome.error != 0 && (command == Own::nothing || command == Own::savepoint)) return;
  if (outcome.error != 0 && command == Own::begin) {
    hold_ = Hold::possible;
    return;
  }
  sent_ = sent;
  after(forms.at(static_cast<std::size_t>(command)), outcome, false, sent.time);
  if (!pinned || outcome.error != 0 || !is_open()) return;
  pinned_ = pinned;
  if (command == Own::begin) since_own_snapshot_ = Since::reads;
}

void Transaction::forget_written() {
  written_.tables.clear();
  written_ = {.tables = std::move(written_.tables)};
  unlogged_ = false;
}

}  // namespace rowstash::session
