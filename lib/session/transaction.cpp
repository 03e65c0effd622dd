#include "session/transaction.hpp"

namespace rowstash::session {

CacheAccess Transaction::access(const sql::Analysis& read, Isolation isolation, bool relaxed) const {
  if (isolation == Isolation::other || special_ != Special::no) return {&reason::isolation};
  if (spoilt_ || !status_known_) return {&reason::transaction};
  CacheAccess access{.may_fill = true, .may_wait = !is_on_server()};
  if (autocommits()) return access;
  if (has_savepoint_ && !is_open()) return {&reason::no_snapshot};

  const bool repeatable = isolation == Isolation::repeatable_read;
  if (repeatable && is_on_server()) access.snapshot = began_;
  if (repeatable && !relaxed) {
    access.pinned = pinned_;
    if (!pinned_) access.no_hit = &reason::no_snapshot;
    access.may_pin = !pinned_ && read.transactional && !read.named.empty();
  } else if (!is_open() && !read.transactional) {
    access.no_hit = &reason::no_snapshot;  // Only the server knows whether this read starts a transaction.
  }
  return access;
}

void Transaction::on_hit() {
  if (is_open() || autocommits()) return;
  status_ |= wire::status::in_transaction;
  owed_begin_.emplace();
  restart();
}

void Transaction::after_owed(const sql::Analysis& statement, const wire::Outcome& outcome, cache::Time now,
                             std::optional<std::string> begin) {
  after(statement, outcome, false, now);
  if (begin || !is_open()) owed_begin_ = std::move(begin);
}

void Transaction::after_begun(const wire::Outcome& outcome, cache::Moment sent,
                              std::optional<cache::Time> pinned) {
  after_own_read(outcome, sent);
  if (outcome.error == 0 && is_open()) pinned_ = pinned;
}

bool Transaction::before(const sql::Analysis& statement, const sql::Writes& writes, cache::Moment now) {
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
  decided_ = false;
  if (outcome.status) {
    status_ = *outcome.status & wire::status::of_connection;
    const bool renewed = statement.kind == sql::Kind::begin || statement.kind == sql::Kind::finish;
    decided_ = !is_open() || renewed;
    if (renewed || is_open()) has_savepoint_ = false;
    if (decided_ || (!was_open && status_known_))
      restart();
    else if (may_end || !status_known_)
      spoilt_ = true;
    status_known_ = true;

    if (special_ == Special::next && (is_open() || (statement.transactional && outcome.error == 0)))
      special_ = Special::current;
    if (special_ == Special::current && !is_open()) special_ = Special::no;
  } else if (outcome.error != 0) {
    decided_ = was_alone && !may_end;
    status_known_ = decided_;
  }

  if (statement.has(sql::sets_next_transaction)) special_ = Special::next;
  const bool inside = is_open() || !status_known_;
  if (statement.has(sql::changes_isolation) && inside && special_ == Special::no) special_ = Special::current;
  if (!is_open()) return;
  if (statement.has(sql::locks_rows) || statement.kind == sql::Kind::change ||
      (!decided_ && !written_.empty()))
    spoilt_ = true;
  if (!pinned_ && may_pin && statement.row_proves_snapshot && outcome.rows > 0 && outcome.error == 0)
    pinned_ = now;
}

void Transaction::after_own_read(const wire::Outcome& outcome, cache::Moment sent) {
  static const sql::Analysis plain_read{.kind = sql::Kind::select};
  const cache::Moment client_sent = std::exchange(sent_, sent);
  const auto autocommit = static_cast<std::uint16_t>(status_ & wire::status::autocommit);
  after(plain_read, outcome, false, sent.time);
  // The server may still be owed the SET that the client's flag comes from.
  status_ = (status_ & ~wire::status::autocommit) | autocommit;
  sent_ = client_sent;
}

void Transaction::restart() {
  spoilt_ = false;
  pinned_.reset();
  began_ = sent_;
}

}  // namespace rowstash::session
