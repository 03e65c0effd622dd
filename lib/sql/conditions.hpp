// Finds what a query's conditions demand of each of its tables. Private to this library.
#pragma once

#include "sql/predicates.hpp"

namespace rowstash::sql {

/// A row matters only if its `column` equals one of the values of `other`.
struct Equated {
  std::size_t column = 0;
  BaseColumn other;
  bool same_row = false;  ///< The two are joined, so they are equal in each row that both have a part in.
};

/// One item that is a base table.
struct Filtered {
  const FromItem* item = nullptr;
  /// The table could be cut down to the rows that meet them, and the query would give the same result.
  std::vector<Predicate> conditions;
  std::vector<Equated> equated;
  /// Its columns in the query's outermost FROM clause, if its rows come that far one by one.
  std::optional<ColumnMap> at_root;
  bool nullable = false;  ///< An outer join may put NULLs in its place.
};

std::vector<Filtered> filtered_tables(const Tree& tree);

}  // namespace rowstash::sql
