// What one transaction did to one table: its rows in order, or only that it changed.
#pragma once

#include <functional>

#include "cache/history.hpp"
#include "sql/catalog.hpp"

namespace rowstash::changes {

/// It borrows all that it has.
struct RowChange {
  /// Each is empty, or has a cell for each of the table's columns. A partial image has absent cells.
  std::span<const cache::ImageCell> before, after;
  /// Those that it touched. A large transaction's later rows have none, and touch the table's bulk_tag().
  std::span<const cache::Tag> tags;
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
  std::size_t bytes() const { return cells_.size() + tags_.size() * sizeof(cache::Tag); }

 private:
  sql::TableName name_;
  sql::CatalogPtr catalog_;
  const sql::Table* table_ = nullptr;
  std::string cells_;
  std::vector<cache::Tag> tags_;
};

}  // namespace rowstash::changes
