// The server's tables, views, triggers, foreign keys and routines, as an immutable value.
#pragma once

#include <compare>
#include <memory>
#include <string>
#include <vector>

#include "wire/value.hpp"

namespace rowstash::sql {

/// In UTF-8, spelt as the catalog spells it where the catalog has it.
struct TableName {
  std::string schema, name;
  auto operator<=>(const TableName&) const = default;
};

struct Column {
  /// How values are compared, which decides whether one can be a tag.
  enum class Key : std::uint8_t { none, integer, text };

  std::string name;
  std::string type;  ///< DATA_TYPE, in lower case.
  bool is_unsigned = false;
  bool nullable = true;
  bool indexed = false;  ///< Part of any index.
  Key key = Key::none;
};

struct Table {
  TableName name;
  std::string engine;
  std::vector<Column> columns;           ///< In the order of row events.
  std::vector<std::size_t> primary_key;  ///< Indexes into `columns`.
  /// Tables whose rows a delete or an update here can change through foreign keys, at any depth.
  std::vector<TableName> delete_cascades, update_cascades;
};

class Catalog {
 public:
  /// A base table, under the server's rule for the case of names.
  const Table* table(std::string_view schema, std::string_view name) const;
};

using CatalogPtr = std::shared_ptr<const Catalog>;

}  // namespace rowstash::sql
