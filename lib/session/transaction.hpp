// The transaction of a server connection, as far as the server's replies show it.
#pragma once

#include "cache/stamp.hpp"
#include "session/locked_tables.hpp"
#include "session/settings.hpp"
#include "session/shapes.hpp"
#include "wire/reply_tracker.hpp"

namespace rowstash::session {

/// Only before() and the functions that take a reply change it.
class Transaction {
 public:
  /// Whether the server holds a transaction, a savepoint or a metadata lock. Its flags show only some.
  enum class Hold : std::uint8_t {
    none,
    shown,
    savepoints,  ///< With autocommit off, and nothing else. They can be made again on another connection.
    /// With autocommit off, a statement may have left one. With it on, an error or stored code may have left
    /// the connection inside BEGIN with the flag clear, as MariaDB was once left by a deadlock.
    possible,
    hidden,  ///< The server has been asked, and is inside BEGIN.
  };

  static constexpr std::size_t max_savepoints = 16;

  Transaction() = default;
  /// For a new session. MySQL's flags show autocommit there, whatever its default is.
  Transaction(std::uint16_t status, sql::Flavor flavor)
      : status_(status & wire::status::of_connection), flag_may_lie_(flavor == sql::Flavor::mysql) {}

  /// Of the last reply that had flags.
  std::uint16_t status() const { return status_; }
  /// An error carries no flags, and may have ended the transaction.
  bool knows_status() const { return status_known_; }
  bool is_open() const { return (status_ & wire::status::in_transaction) != 0; }
  Hold hold() const { return hold_; }
  bool is_held() const { return hold_ != Hold::none || in_xa_; }
  /// How many SAVEPOINT statements have led to Hold::savepoints.
  std::size_t savepoints() const { return hold_ == Hold::savepoints ? savepoints_ : 0; }
  bool is_in_xa() const { return in_xa_; }
  bool has_autocommit() const { return (status_ & wire::status::autocommit) != 0 && !flag_may_lie_; }
  /// Whether the flags show autocommit, and it is off or has not been read.
  bool flag_may_lie() const { return flag_may_lie_; }
  /// Whether the next statement is sure to be a transaction of its own.
  bool autocommits() const { return !is_held() && has_autocommit(); }
  /// Whether an isolation level or an access mode may be set for this transaction only, or for the next.
  bool has_pending_setting() const { return special_ != Special::no; }
  const LockedTables& locked() const { return locked_; }
  /// Whether it may have failed, or have been ended and begun again.
  bool is_spoilt() const { return spoilt_ || !status_known_; }
  /// Of the statement that opened it.
  cache::Moment began() const { return began_; }
  /// By when it had its snapshot, if it is known to have one.
  std::optional<cache::Time> pinned() const { return pinned_; }

  /// Whether the proxy began it with a snapshot, and it has since had savepoints and at most plain reads.
  bool is_own_snapshot_with_savepoints() const { return since_own_snapshot_ == Since::savepoints; }

  /// Before a client's statement is sent. Gives whether it may commit written().
  bool before(const sql::Analysis& statement, const sql::Writes& writes, bool unlogged, cache::Moment now);
  /// `may_pin` is false where a row may have come from the server's own cache or a temporary table.
  void after(const Shape& statement, const wire::Outcome& outcome, bool may_pin, cache::Time now);

  /// What a command of the proxy's own does.
  enum class Own : std::uint8_t { nothing, read, begin, finish, savepoint };
  /// `pinned`: it has taken the snapshot by then, if it succeeded.
  void after_own(Own command, const wire::Outcome& outcome, cache::Moment sent,
                 std::optional<cache::Time> pinned = {});
  void on_settings(const Settings& settings) {
    flag_may_lie_ = !settings.autocommit && (status_ & wire::status::autocommit) != 0;
    is_usually_read_only_ = settings.read_only;
  }
  /// The answer to whether a Hold::possible with autocommit on is real.
  void on_hold_tested(bool is_inside) { hold_ = is_inside ? Hold::hidden : Hold::none; }

  /// Everything that the transaction has written and that is not yet published.
  const sql::Writes& written() const { return written_; }
  /// Whether the binary log may lack some of that.
  bool is_unlogged() const { return unlogged_; }
  /// Whether written() is now committed or undone, and so must be published and forgotten.
  bool writes_decided() const { return decided_; }
  void widen_written() { written_.everything = true; }
  void doubt_log() { unlogged_ = true; }
  void forget_written();

 private:
  void on_status(const Shape& statement, std::uint16_t status);
  Hold hold_without_flag(const Shape& statement, bool had_autocommit) const;

  std::uint16_t status_ = 0;
  bool status_known_ = true, flag_may_lie_ = false, is_usually_read_only_ = false;
  Hold hold_ = Hold::none;
  std::size_t savepoints_ = 0;
  bool in_xa_ = false;  ///< An XA transaction keeps its state through a deadlock, and a plain ROLLBACK.
  bool spoilt_ = false, decided_ = false, unlogged_ = false;
  enum class Special : std::uint8_t { no, current, next } special_ = Special::no;
  enum class Since : std::uint8_t { anything, reads, savepoints } since_own_snapshot_ = Since::anything;
  cache::Moment sent_;  ///< Of the command under way.
  cache::Moment began_;
  std::optional<cache::Time> pinned_;
  sql::Writes written_;
  LockedTables locked_;
};

}  // namespace rowstash::session
