// A server connection's transaction: what it has written, and what it may take from the cache.
#pragma once

#include "cache/stamp.hpp"
#include "session/reasons.hpp"
#include "session/settings.hpp"
#include "sql/analysis.hpp"
#include "wire/reply_tracker.hpp"

namespace rowstash::session {

/// What a connection may do with the cache for one read.
struct CacheAccess {
  const Reason* no_hit = nullptr;  ///< Null if it may hit.
  bool may_fill = false;
  bool may_wait = false;  ///< For another connection's read of the same result.
  /// The server reads from a snapshot that is no older than this, so a fill carries it.
  std::optional<cache::Moment> snapshot;
  /// If set, a hit must equal that snapshot, which was pinned by this time.
  std::optional<cache::Time> pinned;
  /// If set, a hit must show all that was committed by this time.
  std::optional<cache::Time> barrier;
};

inline bool marks_boundary(const sql::Analysis& statement) {
  return statement.kind == sql::Kind::begin || statement.kind == sql::Kind::finish;
}

class Transaction {
 public:
  explicit Transaction(std::uint16_t status) : status_(status) {}

  std::uint16_t status() const { return status_; }
  bool is_open() const { return (status_ & wire::status::in_transaction) != 0; }
  /// Whether the next statement is sure to be a transaction of its own.
  bool autocommits() const {
    return status_known_ && !is_open() && (status_ & wire::status::autocommit) != 0;
  }
  /// Whether the server is sure to hold no transaction.
  bool is_over() const { return status_known_ && !is_open(); }

  /// `begun`: the client believes it to be open, whatever the server does.
  CacheAccess access(const sql::Analysis& read, Isolation isolation, bool relaxed, bool begun) const;

  /// Before a statement is sent. Gives whether it may commit written().
  bool before(const sql::Analysis& statement, const sql::Writes& writes, cache::Moment now);
  /// `may_pin` is false where a row may have come from the server's own cache or a temporary table.
  void after(const sql::Analysis& statement, const wire::Outcome& outcome, bool may_pin, cache::Time now);
  /// For a read that the proxy sent in the client's place.
  void after_own_read(const wire::Outcome& outcome, cache::Moment sent);

  /// Everything that the transaction has written and that is not yet published.
  sql::Writes& written() { return written_; }
  /// Whether written() is now committed or undone, and so must be published and cleared.
  bool writes_decided() const { return decided_; }

 private:
  void restart();

  std::uint16_t status_;
  bool status_known_ = true;  ///< An error carries no status, and may have ended the transaction.
  bool spoilt_ = false;       ///< It has written, locked or failed.
  bool decided_ = false;
  /// Whether the session's isolation level may not be that of this transaction, or of the next.
  enum class Special : std::uint8_t { no, current, next } special_ = Special::no;
  cache::Moment sent_;   ///< Of the statement under way.
  cache::Moment began_;  ///< Of the statement that opened the transaction.
  std::optional<cache::Time> pinned_;
  sql::Writes written_;
};

}  // namespace rowstash::session
