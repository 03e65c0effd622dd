// Gathers what each subscriber is to hear of the transaction that is being read.
#pragma once

#include "changes/row_changes.hpp"
#include "sql/writes.hpp"

namespace rowstash::changes {

/// Its owner locks it.
class Subscribers {
 public:
  /// `midway`: part of a transaction has been read, so that all of its tables are hidden.
  void add(RowSubscriber& subscriber, std::vector<sql::TableName> tables, bool midway);
  void remove(const RowSubscriber& subscriber);
  void start(cache::Stamp from, bool midway);

  bool want(const sql::TableName& table) const;
  /// Whether the change may alter the rows of any subscriber's table.
  bool concerned_by(const sql::Writes& writes) const;
  void add_row(const sql::CatalogPtr& catalog, const RowChange& row);
  void hide(const sql::TableName& table);
  void hide_all();
  /// Turns the rows so far into hidden tables, since some may not have been committed.
  void hide_rows();

  /// Tells them of the transaction.
  void finish(cache::Position position);
  /// Forgets the transaction, which will be read again.
  void abandon();

 private:
  struct Subscription {
    RowSubscriber* subscriber;
    std::vector<sql::TableName> tables;
    CommittedRows pending;
    std::size_t bytes = 0;

    bool wants(const sql::TableName& table) const;
    void hide(const sql::TableName& table);
    void hide_all();
    void hide_rows();
    CommittedRows take();
  };

  std::vector<Subscription> subscriptions_;
};

}  // namespace rowstash::changes
