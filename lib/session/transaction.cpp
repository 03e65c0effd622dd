#include "session/transaction.hpp"

#include <utility>

namespace rowstash::session {
namespace {

bool marks_boundary(const sql::Analysis& statement) {
  return statement.kind == sql::Kind::begin || statement.kind == sql::Kind::finish;
}

}  // namespace

Terms Transaction::terms(const sql::Analysis& read, Isolation isolation, bool relaxed) const {
  if (isolation == Isolation::other || special_ != Special::no) return {&reason::isolation};
  if (spoilt_ || !status_known_) return {&reason::transaction};
  Terms terms{.may_fill = true, .may_wait = !is_open()};
  if (autocommits()) return terms;

  const bool repeatable = isolation == Isolation::repeatable_read;
  if (repeatable && is_open()) terms.snapshot = began_;
  if (repeatable && !relaxed) {
    terms.pinned = pinned_;
    if (!pinned_) terms.no_hit = &reason::no_snapshot;
  } else if (!is_open() && !owed_start_ && !read.transactional) {
    terms.no_hit = &reason::no_snapshot;  // Only the server knows whether this read starts a transaction.
  }
  return terms;
}

void Transaction::on_hit() {
  owed_start_ = !is_open() && !autocommits();
}

bool Transaction::must_start_before(const sql::Analysis& statement) const {
  return owed_start_ && !statement.transactional && !marks_boundary(statement);
}

bool Transaction::before(const sql::Analysis& statement, const sql::Writes& writes, Moment now) {
  sent_ = now;
  if (!writes.empty()) written_.add(writes);
  if (written_.empty()) return false;
  return !status_known_ || autocommits() || statement.has(sql::ends_transaction) || writes.immediate;
}

void Transaction::after(const sql::Analysis& statement, const wire::Outcome& outcome, bool may_pin,
                        cache::Time now) {
  const bool was_open = is_open();
  const bool was_alone = autocommits();
  const bool may_end = statement.has(sql::ends_transaction);
  settled_ = false;
  if (outcome.status) {
    status_ = *outcome.status & wire::status::of_connection;
    const bool renewed = marks_boundary(statement);
    if (renewed || is_open()) owed_start_ = false;
    settled_ = !is_open() || renewed;
    if (settled_ || (!was_open && status_known_))
      restart();
    else if (may_end || !status_known_)
      spoilt_ = true;
    status_known_ = true;

    if (special_ == Special::next && (is_open() || (statement.transactional && outcome.error == 0)))
      special_ = Special::current;
    if (special_ == Special::current && !is_open()) special_ = Special::no;
  } else if (outcome.error != 0) {
    settled_ = was_alone && !may_end;
    status_known_ = settled_;
  }

  if (statement.has(sql::sets_next_transaction)) special_ = Special::next;
  const bool inside = is_open() || !status_known_;
  if (statement.has(sql::changes_isolation) && inside && special_ == Special::no) special_ = Special::current;
  if (!is_open()) return;
  if (statement.has(sql::locks_rows) || statement.kind == sql::Kind::change ||
      (!settled_ && !written_.empty()))
    spoilt_ = true;
  if (!pinned_ && may_pin && statement.row_proves_snapshot && outcome.rows > 0 && outcome.error == 0)
    pinned_ = now;
}

void Transaction::after_own_read(const wire::Outcome& outcome, Moment sent) {
  static const sql::Analysis plain_read{.kind = sql::Kind::select};
  const Moment client_sent = std::exchange(sent_, sent);
  after(plain_read, outcome, false, sent.time);
  sent_ = client_sent;
}

void Transaction::restart() {
  spoilt_ = false;
  pinned_.reset();
  began_ = sent_;
}

}  // namespace rowstash::session
