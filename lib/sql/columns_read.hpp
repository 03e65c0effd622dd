// Finds which columns of its tables a query's result follows from. Private to this library.
#pragma once

#include <map>

#include "sql/tree.hpp"

namespace rowstash::sql {

/// What a column does for a result, from least to most.
enum class ColumnRole : std::uint8_t { none, shown, decisive };

/// For each item that is a base table, and each of its columns. The outputs of a view or a derived table
/// count only as far as something uses them.
std::map<const FromItem*, std::vector<ColumnRole>> columns_read(const Tree& tree);

/// Raises the need for each column that a generated one is computed from to that one's.
void add_generated_bases(const Table& table, ServerVersion server, std::vector<ColumnRole>& needs);

}  // namespace rowstash::sql
