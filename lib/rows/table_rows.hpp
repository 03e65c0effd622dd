// The rows that are held of one table, at one place in the binary log.
#pragma once

#include "cache/ledger.hpp"
#include "cache/table_change.hpp"
#include "rows/ordered.hpp"
#include "rows/row.hpp"

namespace rowstash::rows {

/// Names the rows that have one value in a column which leads an index.
struct KeyValue {
  std::size_t column = 0;
  sql::Value value;

  /// Whether rows can be held by values of that column.
  static bool suits(const sql::Table& table, std::size_t column);
  std::string id() const;
};

/// Says that all the rows with a value are held, which may be none.
struct RowSet : Counted<RowSet> {
  RowSet(const KeyValue& of, cache::Time now) : column(of.column), name(of.id()), used(now) {}
  std::string_view id() const { return name; }

  const std::size_t column;
  const std::string name;
  mutable std::atomic<cache::Time> used;
};

/// What has come of holding a table's rows. It outlasts them, and any thread may change it.
struct TableRecord {
  /// Microseconds of the server's time that they have lately saved, less what keeping them current has cost.
  std::atomic<std::int64_t> worth = 0;
  std::atomic<std::uint64_t> loads = 0, reads = 0;
  std::atomic<std::int64_t> saved = 0;  ///< Microseconds, since the last load.
  std::atomic<bool> was_lost = false;   ///< They were dropped since then, for writes or for room.
};

/// A change to one row, in the terms of a layout.
struct RowEdit {
  RowRef before;  ///< Only its key. Null for an insert.
  RowRef after;   ///< Null for a delete.
  bool is_partial = false;

  /// Nothing if an image lacks the key. With neither row, no held column has changed.
  static std::optional<RowEdit> of(const cache::RowChange& change, const Layout& layout,
                                   Row::Builder& builder);
};

/// It is not changed while it is shared.
class TableRows : public Counted<TableRows> {
 public:
  using Index = Ordered<Row>;

  TableRows(std::shared_ptr<const Layout> layout, bool is_whole, std::shared_ptr<TableRecord> record);

  const Layout& layout() const { return *layout_; }
  const std::shared_ptr<const Layout>& shared_layout() const { return layout_; }
  TableRecord& record() const { return *record_; }
  const std::shared_ptr<TableRecord>& shared_record() const { return record_; }
  /// Otherwise it has only sets by value.
  bool is_whole() const { return is_whole_; }
  std::size_t size() const { return indexes_.empty() ? 0 : indexes_.front().size(); }
  const Ordered<RowSet>& sets() const { return sets_; }
  std::size_t bytes() const;

  /// Null if the column has none.
  const Index* index(std::size_t column) const;
  /// Has every row, by the first column of the key.
  const Index& all() const { return indexes_.front(); }
  const RowSet* set(const KeyValue& name) const;
  /// Whether some row has ever had a value in the column that the server may warn of.
  bool had_odd_value(std::size_t column) const { return had_odd_value_[column]; }
  /// Whether nothing has happened that the feed does not tell: DDL, a notice or a new life.
  bool stands(const cache::Ledger& ledger) const {
    return ledger.fresh(since, {}) && ledger.definitions_unchanged(since, definitions_);
  }

  void put(const RowRef& row);
  void add_set(const KeyValue& name, cache::Time now);
  /// Also removes the rows that are in no other set.
  void remove_set(const Ordered<RowSet>::Item& set);
  /// Takes in the sets of another, which has the same layout and is at the same place in the log.
  void add(const TableRows& other);
  /// It may be repeated, and may come before rows that were read later. False if the rows can no longer be
  /// told.
  bool apply(const RowEdit& edit);
  /// Whether a cascade is sure to leave these rows alone, and to add none to a set.
  bool is_spared_by(const cache::RowChange& cascade) const;

  cache::Stamp since;  ///< Taken before the first rows were read.
  cache::Time loaded, expires;
  cache::Position changed = 0;  ///< Every later transaction so far has left it as it is.

 private:
  void erase(const Row& row);
  /// Nothing if only the server can tell.
  std::optional<bool> is_in_a_set(const Row& row) const;
  RowRef completed(const Row& partial, const Row& old) const;

  std::shared_ptr<const Layout> layout_;
  std::shared_ptr<TableRecord> record_;
  bool is_whole_;
  std::array<cache::Tag, 2> definitions_;
  std::vector<Index> indexes_;  ///< One for each of the layout's, and at least one.
  Ordered<RowSet> sets_;
  std::vector<std::size_t> set_columns_;
  std::vector<bool> had_odd_value_;
  std::size_t row_bytes_ = 0;
};

}  // namespace rowstash::rows
