// How the rows of an event stand to the catalog's table.
#pragma once

#include "changes/binlog/row_decoder.hpp"

namespace rowstash::changes {

/// Whether the logged columns are those of the catalog's table. They are not where the server keeps
/// hidden ones or old versions of rows, or the table has changed since.
bool fits(const sql::Table& table, std::span<const ColumnFormat> columns);

/// Whether an update may have changed a column that a foreign key can refer to.
bool changes_a_key(const sql::Table& table, const RowDecoder& row);

}  // namespace rowstash::changes
