// What one transaction did to each table: its rows in order, or only that it changed.
#pragma once

#include <functional>

#include "cache/history.hpp"
#include "sql/catalog.hpp"

namespace rowstash::cache {

/// It borrows all that it has.
struct RowChange {
  /// Each is empty, or has a cell for each of the table's columns. A partial image has absent cells.
  std::span<const ImageCell> before, after;
  /// Those that it touched. A large transaction's later rows have none, and touch the table's bulk_tag().
  std::span<const Tag> tags;
  /// It stands for any number of rows that a foreign key may have changed, and has only that key's columns.
  bool is_cascade = false;
};

class TableChange {
 public:
  explicit TableChange(sql::TableName name) : name_(std::move(name)) {}

  const sql::TableName& name() const { return name_; }
  /// Whether the rows may have changed in ways that cannot be told: by a statement logged as text, DDL, a
  /// cascade to a table that a subscriber has named, XA COMMIT, a logged rollback, too many rows, or while
  /// there was no catalog. It then has no rows.
  bool is_hidden() const { return table_ == nullptr; }
  /// What the rows were read by, unless it is hidden. The catalog owns the table.
  const sql::CatalogPtr& catalog() const { return catalog_; }
  const sql::Table& table() const { return *table_; }
  void for_each_row(const std::function<void(const RowChange&)>& visit) const;

  /// Of a value that is longer than `longest`, it keeps only whether it changed.
  void add(const sql::CatalogPtr& catalog, const sql::Table& table, const RowChange& row,
           std::size_t longest);
  void hide();
  std::size_t bytes() const { return cells_.size() + tags_.size() * sizeof(Tag); }

 private:
  sql::TableName name_;
  sql::CatalogPtr catalog_;
  const sql::Table* table_ = nullptr;
  std::string cells_;
  std::vector<Tag> tags_;
};

/// What one transaction did to the tables of a subscriber. It has no row that was rolled back or only
/// prepared.
struct CommittedRows {
  /// Just past its commit, and alike in every proxy. It may not be visible on the server yet: it is once
  /// the ledger's stamp has reached this.
  Position position = 0;
  std::vector<const TableChange*> tables;
  bool hides_all = false;  ///< Any table may also have changed in ways that cannot be told.
};

}  // namespace rowstash::cache
