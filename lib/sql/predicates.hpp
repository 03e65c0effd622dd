// Cuts expressions down to conditions on a row, and reasons about those.
#pragma once

#include <functional>

#include "sql/footprint.hpp"

namespace rowstash::sql {

/// The columns of a FROM item that pass on those of one base table as they are.
struct ColumnMap {
  const FromItem* item = nullptr;
  std::vector<std::optional<std::size_t>> columns;  ///< The table's, for each of the item's.

  std::optional<std::size_t> operator()(const Expression& expression) const {
    return expression.op == Expression::Op::column && expression.from == item ? columns[expression.index]
                                                                              : std::nullopt;
  }
};

/// Gives what stands for a node, if that is a column of the row or is to be taken for one.
using Leaves = std::function<std::optional<Predicate>(const Expression&)>;
Predicate translate(const Expression& expression, const Leaves& leaves);

/// What the condition says of the table's row. Nothing if that is nothing.
std::optional<Predicate> predicate_of(const Expression& condition, const ColumnMap& map);

/// As in `1 = 0`, which holds of all rows or of none.
bool is_of_literals(const Predicate& predicate);

/// Whether it is surely not true of a row of NULLs.
bool rejects_nulls(const Predicate& predicate);

/// Whether values that the server finds equal in these two columns compare alike with any literal.
bool compare_alike(const Column& a, const Column& b);

/// The same predicate of the column `to`, if it only compares the column `from` with constants, in such a way
/// that it holds of all values that are equal if it holds of one.
std::optional<Predicate> carried(const Predicate& predicate, const Table& table, std::size_t from,
                                 std::size_t to);

/// Lower for a column whose values each tend to have fewer rows. It is 0 for a unique key of one column.
int breadth(const Table& table, std::size_t column);

std::vector<ColumnPin> pins_of(const std::vector<Predicate>& conditions, const Table& table);

}  // namespace rowstash::sql
