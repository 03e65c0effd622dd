// A connection's transaction: what it has written, and what it may take from the cache.
#pragma once

#include "cache/stamp.hpp"
#include "session/reasons.hpp"
#include "session/settings.hpp"
#include "sql/analysis.hpp"
#include "wire/reply_tracker.hpp"

namespace rowstash::session {

/// A stamp and when it was taken.
struct Moment {
  cache::Stamp stamp;
  cache::Time time;
};

/// What a connection may do with the cache for one read.
struct Terms {
  const Reason* no_hit = nullptr;  ///< Null if it may hit.
  bool may_fill = false;
  bool may_wait = false;  ///< For another connection's read of the same result.
  /// The server reads from a snapshot that is no older than this, so a fill carries it.
  std::optional<Moment> snapshot;
  /// If set, a hit must equal that snapshot, which was pinned by this time.
  std::optional<cache::Time> pinned;
};

class Transaction {
 public:
  explicit Transaction(std::uint16_t status) : status_(status) {}

  /// For a reply that the proxy makes.
  std::uint16_t status() const { return status_ | (owed_start_ ? wire::status::in_transaction : 0); }
  /// Whether the next statement is sure to be a transaction of its own.
  bool autocommits() const {
    return status_known_ && !is_open() && (status_ & wire::status::autocommit) != 0;
  }
  /// Whether the server is sure to hold no transaction.
  bool is_over() const { return status_known_ && !is_open(); }

  Terms terms(const sql::Analysis& read, Isolation isolation, bool relaxed) const;
  /// With autocommit off, a hit starts a transaction that the server has not heard of.
  void on_hit();
  /// Whether the server must be brought into that transaction before it runs this statement.
  bool must_start_before(const sql::Analysis& statement) const;

  /// Before a statement is sent. Gives whether it may commit written().
  bool before(const sql::Analysis& statement, const sql::Writes& writes, Moment now);
  /// `may_pin` is false where a row may have come from the server's own cache or a temporary table.
  void after(const sql::Analysis& statement, const wire::Outcome& outcome, bool may_pin, cache::Time now);
  /// For a read that the proxy sent in the client's place.
  void after_own_read(const wire::Outcome& outcome, Moment sent);

  /// Everything that the transaction has written and that is not yet published.
  sql::Writes& written() { return written_; }
  /// Whether written() is now committed or undone, and so must be published and cleared.
  bool writes_settled() const { return settled_; }

 private:
  bool is_open() const { return (status_ & wire::status::in_transaction) != 0; }
  void restart();

  std::uint16_t status_;
  bool status_known_ = true;  ///< An error carries no status, and may have ended the transaction.
  bool owed_start_ = false;
  bool spoilt_ = false;  ///< It has written, locked or failed.
  bool settled_ = false;
  /// Whether the session's isolation level may not be that of this transaction, or of the next.
  enum class Special : std::uint8_t { no, current, next } special_ = Special::no;
  Moment sent_;   ///< Of the statement under way.
  Moment began_;  ///< Of the statement that opened the transaction.
  std::optional<cache::Time> pinned_;
  sql::Writes written_;
};

}  // namespace rowstash::session
