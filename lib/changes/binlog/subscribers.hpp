// Gathers the transaction that is being read, and tells the subscribers of it once it is committed.
#pragma once

#include <map>

#include "changes/row_changes.hpp"
#include "sql/writes.hpp"

namespace rowstash::changes {

/// Its owner locks it.
class Subscribers {
 public:
  /// The subscriber gets the rows of these tables with all of their values, up to max_transaction_bytes.
  void add(RowSubscriber& subscriber, std::vector<sql::TableName> tables);
  /// It hears of every table, but may lack long values, and the rows of a large transaction.
  void add_for_all(RowSubscriber& subscriber) { subscriptions_.push_back({&subscriber, std::nullopt}); }
  void remove(const RowSubscriber& subscriber);
  /// `midway`: part of a transaction has been read, and the rest will follow.
  void start(cache::Stamp from, bool midway);

  /// Whether a subscriber has named the table, and this transaction has not hidden it.
  bool want(const sql::TableName& table) const;
  /// Whether the change may alter the rows of a table that a subscriber has named.
  bool concerned_by(const sql::Writes& writes) const;
  void add_row(const sql::CatalogPtr& catalog, const sql::Table& table, const cache::RowChange& row);
  void hide(const sql::TableName& table);
  void hide_all() { hides_all_ = true; }
  /// Turns the rows so far into hidden tables, since some may not have been committed.
  void hide_rows();
  /// For a transaction that is only prepared: leaves just the tables that may not wait for its commit,
  /// hidden.
  void drop_prepared(const sql::Catalog* catalog);

  /// Tells them of the transaction.
  void finish(cache::Position position);
  /// Forgets the transaction, which will be read again.
  void abandon();

 private:
  struct Subscription {
    RowSubscriber* subscriber;
    std::optional<std::vector<sql::TableName>> tables;  ///< Nothing for all.

    bool names(const sql::TableName& table) const;
  };

  bool is_named(const sql::TableName& table) const;

  std::vector<Subscription> subscriptions_;
  std::map<sql::TableName, cache::TableChange> pending_;
  std::size_t bytes_ = 0;
  bool hides_all_ = false;
};

}  // namespace rowstash::changes
