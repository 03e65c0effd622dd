// The feed of committed transactions from the binary log, for whoever keeps something current from them.
#pragma once

#include <string>
#include <vector>

#include "cache/table_change.hpp"
#include "changes/position.hpp"

namespace rowstash::changes {

/// Roughly the most memory that the rows of one transaction take. Past it, its largest table is hidden.
inline constexpr std::size_t max_transaction_bytes = std::size_t{16} << 20;

/// Its calls never overlap, and come in the log's order. They hold up every commit, so they only take note.
class RowSubscriber {
 public:
  /// Every transaction after `from` will be told, and nothing is known of those before. It is the first
  /// call, and comes again after a gap and with each new life, when positions may start again.
  virtual void on_start(cache::Stamp from) = 0;
  /// Once for each transaction that concerns it, before the ledger is synced past that commit. The client may
  /// have had its OK by then: see Ledger::unheard(). What it is given is valid only during the call.
  virtual void on_transaction(const cache::CommittedRows& transaction) = 0;
  /// Asked of a subscriber to all tables, for each row. If not, it may lack that row's long values.
  virtual bool wants_long_values(const sql::TableName& /*table*/) const { return false; }

 protected:
  ~RowSubscriber() = default;
};

/// Thread-safe, but a subscriber's calls must not call subscribe() or unsubscribe().
class RowFeed {
 public:
  /// Names the server that was followed at the start, alike for all of its proxies and for no other server's.
  virtual const std::string& server_identity() const = 0;
  /// `tables` are spelt as the catalog spells them. The calls come on any thread.
  virtual void subscribe(RowSubscriber& subscriber, std::vector<sql::TableName> tables) = 0;
  /// It hears of every table. A transaction's rows past the first few thousand hide their tables.
  virtual void subscribe_to_all(RowSubscriber& subscriber) = 0;
  /// No call is under way once it returns.
  virtual void unsubscribe(RowSubscriber& subscriber) = 0;

  /// Every transaction up to here has been told to the subscribers. It is never behind the ledger's stamp.
  virtual cache::Stamp read_so_far() const = 0;
  /// Has the ledger's stamp follow what was told as soon as it can. It costs the server a query.
  virtual void hurry_stamp() {}

  /// Reads the log again, on a connection of its own, and tells of the transactions after `from` and up to
  /// `to`, without on_start(). Both are the ends of transactions, or values of read_so_far(). It blocks the
  /// calling thread. False if that part is of another life or is gone; some may have been told by then.
  virtual bool replay(RowSubscriber& subscriber, std::vector<sql::TableName> tables, cache::Stamp from,
                      cache::Position to) = 0;

 protected:
  ~RowFeed() = default;
};

}  // namespace rowstash::changes
