// What write-behind knows of a table: its columns, and what on the server could refuse or alter a write.
#pragma once

#include "write_behind/field.hpp"
#include "write_behind/queued_write.hpp"

namespace rowstash::write_behind {

/// A row's primary key.
struct RowKey {
  std::string id;  ///< Stands for it in Redis's keys.
  std::vector<Term> terms;
};

struct ListedTable {
  /// `table` is one of the catalog's. Nothing of either is borrowed.
  ListedTable(const sql::Catalog& catalog, const sql::Table& table);

  sql::TableName name;      ///< As the server spells it.
  std::string id;           ///< Its table_id().
  std::string fingerprint;  ///< Alike in all proxies that would fill a hash alike.
  std::vector<Field> fields;
  std::vector<std::size_t> key;  ///< Indexes into `fields`, in ascending order.
  bool counts_keys = false;      ///< The key is one AUTO_INCREMENT column.
  bool has_aliases = false;      ///< The key has text, which other spellings may match.
  /// Why no statement of that kind can be queued. Empty if some can.
  std::string_view update_obstacle, insert_obstacle;
  std::vector<sql::TableName> children;  ///< Their foreign keys refer to this table.

  const Field* field(std::string_view column) const;
  /// From a value for each of `key`. Nothing unless the server is sure to take them as they stand.
  std::optional<RowKey> make_key(std::span<const sql::Value> values, Repertoire client) const;
};

using ListedTablePtr = std::shared_ptr<const ListedTable>;

/// Those of the configuration's tables that one catalog has.
struct ListedTables {
  ListedTables(sql::CatalogPtr from, std::span<const sql::TableName> names);

  sql::CatalogPtr catalog;
  std::vector<ListedTablePtr> tables;

  ListedTablePtr find(const sql::TableName& table) const;
};

using ListedTablesPtr = std::shared_ptr<const ListedTables>;

}  // namespace rowstash::write_behind
