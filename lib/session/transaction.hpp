// A client's transaction: what it has written, and what it may take from the cache.
#pragma once

#include <utility>

#include "cache/stamp.hpp"
#include "session/reasons.hpp"
#include "session/settings.hpp"
#include "sql/analysis.hpp"
#include "wire/reply_tracker.hpp"

namespace rowstash::session {

/// What a connection may do with the cache for one read.
struct CacheAccess {
  const Reason* no_hit = nullptr;  ///< Null if it may hit.
  bool may_pin = false;  ///< It may hit all the same, once the proxy has had the server take a snapshot.
  bool may_fill = false;
  bool may_wait = false;  ///< For another connection's read of the same result.
  /// The server reads from a snapshot that is no older than this, so a fill carries it.
  std::optional<cache::Moment> snapshot;
  /// If set, a hit must equal that snapshot, which was pinned by this time.
  std::optional<cache::Time> pinned;
  /// If set, a hit must show all that was committed by this time.
  std::optional<cache::Time> barrier;
  /// A hit that is old must have been read after this time.
  cache::Time own_write{};
  /// The connection last wrote then. It may have been told so before the binary log was read that far.
  cache::Time last_write{};
};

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

  /// Whether the server may hold one. If not, any that the client believes in is owed.
  bool is_on_server() const { return !status_known_ || has_savepoint_ || (is_open() && !owed_begin_); }
  /// Whether its status is sure, and no setting is pending for one transaction only.
  bool is_plain() const { return status_known_ && special_ == Special::no; }
  bool has_pending_setting() const { return special_ != Special::no; }
  bool may_yet_pin() const { return !pinned_ && !spoilt_ && is_plain(); }

  CacheAccess access(const sql::Analysis& read, Isolation isolation, bool relaxed) const;
  /// With autocommit off, a hit begins a transaction that the server has not heard of.
  void on_hit();
  /// The proxy has answered a statement as the server once did. `begin` is its text, if it begins a
  /// transaction.
  void after_owed(const sql::Analysis& statement, const wire::Outcome& outcome, cache::Time now,
                  std::optional<std::string> begin);
  /// The statement that began it, which is empty for a hit. Nothing if none is owed. It then counts as not
  /// open until a reply says that it is, so its snapshot dates from the command that had that reply.
  std::optional<std::string> take_owed_begin() {
    if (owed_begin_) status_ &= ~wire::status::in_transaction;
    return std::exchange(owed_begin_, std::nullopt);
  }
  /// A statement of the proxy's own has begun it on the server, and may have pinned its snapshot by some
  /// time.
  void after_begun(const wire::Outcome& outcome, cache::Moment sent, std::optional<cache::Time> pinned);

  /// Before a statement is sent. Gives whether it may commit written().
  bool before(const sql::Analysis& statement, const sql::Writes& writes, cache::Moment now);
  /// `may_pin` is false where a row may have come from the server's own cache or a temporary table.
  void after(const sql::Analysis& statement, const wire::Outcome& outcome, bool may_pin, cache::Time now);
  void on_savepoint() { has_savepoint_ = !autocommits(); }
  /// For a read that the proxy sent in the client's place.
  void after_own_read(const wire::Outcome& outcome, cache::Moment sent);

  /// Everything that the transaction has written and that is not yet published.
  sql::Writes& written() { return written_; }
  const sql::Writes& written() const { return written_; }
  /// Whether written() is now committed or undone, and so must be published and cleared.
  bool writes_decided() const { return decided_; }

 private:
  void restart();

  std::uint16_t status_;
  bool status_known_ = true;  ///< An error carries no status, and may have ended the transaction.
  bool spoilt_ = false;       ///< It has written, locked or failed.
  bool decided_ = false;
  bool has_savepoint_ = false;  ///< With autocommit off, the flags do not show a first one.
  /// Whether the session's isolation level may not be that of this transaction, or of the next.
  enum class Special : std::uint8_t { no, current, next } special_ = Special::no;
  cache::Moment sent_;   ///< Of the statement under way.
  cache::Moment began_;  ///< Of the statement that opened the transaction.
  std::optional<cache::Time> pinned_;
  std::optional<std::string> owed_begin_;
  sql::Writes written_;
};

}  // namespace rowstash::session
