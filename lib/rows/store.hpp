// All held rows, kept current from the feed of committed transactions and within a bound on memory.
#pragma once

#include <boost/container/small_vector.hpp>
#include <map>

#include "rows/table_rows.hpp"

namespace rowstash::rows {

/// Rows of several tables after one and the same transaction. Null for a table that is not held.
using Snapshot = boost::container::small_vector<Ref<const TableRows>, 4>;

/// Thread-safe. Readers are held up only while a small transaction is applied. One load is under way at a
/// time.
class Store {
 public:
  /// What applying a change to a row is taken to cost.
  static constexpr std::chrono::microseconds upkeep{2};
  /// Of the changes that wait for a load to end.
  static constexpr std::size_t most_backlog = 8 << 20;

  Store(const cache::Ledger& ledger, std::size_t capacity) : ledger_(ledger), capacity_(capacity) {}

  /// Has only rows that stand, and that have all the columns which are read.
  Snapshot snapshot(std::span<const Columns> tables) const;
  Ref<const TableRows> find(const sql::TableName& table) const;
  Snapshot all() const;
  std::size_t capacity() const { return capacity_; }
  std::size_t bytes() const { return bytes_.load(); }

  // These three are the feed's, as in changes::RowSubscriber.
  void on_start(cache::Stamp from);
  void on_transaction(const cache::CommittedRows& transaction);
  bool follows(const sql::TableName& table) const;

  void drop(const sql::TableName& table);
  /// Drops what has expired, no longer stands or costs more than it saves, and frees all that was dropped.
  void tidy(cache::Time now);

  /// From now on the table's changes are kept for the load. It has been told of all those up to the result.
  cache::Stamp begin_load(std::shared_ptr<const Layout> layout);
  /// What a load claims room by: the worth of its rows, and since when they have been missed.
  struct Claim {
    std::size_t bytes = 0;
    std::int64_t worth = 0;
    cache::Time missed_since;
    bool replaces = false;  ///< The table's present rows.
  };
  /// Drops rows that are clearly worth less, until the claim fits. If it would not, it drops none.
  bool make_room(const sql::TableName& table, const Claim& claim);
  /// Applies the changes that were kept, and has reads use the rows. The feed must have passed every commit
  /// that was visible when the last of them was read. False if they cannot be brought up to date.
  bool finish_load(Ref<TableRows> loaded, bool replaces);
  void abandon_load();

 private:
  struct Backlog {
    std::shared_ptr<const Layout> layout;
    std::vector<RowEdit> edits;
    std::size_t bytes = 0;
    cache::Position last = 0;
    bool is_broken = false;
  };
  using Tables = std::map<sql::TableName, Ref<TableRows>>;
  struct Edited {
    Tables::iterator table;
    std::vector<RowEdit> edits;
  };

  void keep_for_load(const cache::TableChange& change, cache::Position position);
  void apply(std::span<Edited> tables, cache::Position position);
  bool catch_up(TableRows& loaded, std::unique_lock<std::mutex>& writing, bool is_last);
  void install(const sql::TableName& table, Ref<TableRows> rows);
  void remove(Tables::iterator table, bool is_loss);
  bool shed_sets(const sql::TableName& table, cache::Time unused_since, std::size_t wanted);
  std::vector<Tables::iterator> least_useful_first();

  const cache::Ledger& ledger_;
  const std::size_t capacity_;
  /// `tables_` is changed under both locks, so either will do for reading it. The rest is under the first.
  mutable std::mutex writing_, reading_;
  Tables tables_;
  cache::Stamp told_;
  std::optional<Backlog> backlog_;
  std::vector<Ref<TableRows>> dropped_;  ///< Freeing many rows takes longer than a commit or a read can wait.
  std::size_t claimed_ = 0;
  std::atomic<std::size_t> bytes_ = 0;
};

}  // namespace rowstash::rows
