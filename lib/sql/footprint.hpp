// Which changes to its tables can matter to a read. Like the tree, it follows from the shape alone.
#pragma once

#include "sql/tree.hpp"

namespace rowstash::sql {

/// A condition on one row of one table: an expression with all else cut away.
///
///   column    the row's column number `column`, which is never a generated one
///   literal   the constant `source`, which may be any expression: 5, -5, _binary 'a', UNHEX(MD5(7))
///   row       an operand of IN, whose other operands are rows of the same width
///   choice    conditions that are each followed by a result, and perhaps a last result; only in a rows::Plan
///   opaque    a value that is not known, and could be NULL
///
/// Any other `op` is as in Expression, with `source->name` for a call or for arithmetic.
struct Predicate {
  Expression::Op op = Expression::Op::opaque;
  std::size_t column = 0;
  const Expression* source = nullptr;
  std::vector<Predicate> operands;
};

/// Only rows in which the column equals one of these constants can matter.
struct ColumnPin {
  std::size_t column = 0;
  std::vector<const Expression*> values;
};

/// A column of the table, and the column of the result that shows it as it is.
struct ShownColumn {
  std::size_t column = 0, position = 0;
};

/// One item of the read's ORDER BY.
struct SortKey {
  std::optional<ShownColumn> shown;
  /// Or else a literal. If it is a number n, the key is the one of TableUse::shown at position n - 1, if any.
  const Expression* ordinal = nullptr;
  bool descending = false;
};

/// A row can matter only if its `column` equals `near_column` in a row that can matter to the use `near`.
/// That use comes earlier in the footprint, so these links form no cycle.
struct FarSide {
  std::size_t column = 0, near = 0, near_column = 0;
};

/// The use is in an `IN (SELECT ...)` or an EXISTS that each row of the result must pass, and that depends on
/// that row only by comparing `column` with `outer`. The result shows `outer` at `position`.
struct Partnered {
  std::size_t column = 0, position = 0;
  BaseColumn outer;
};

/// One use of a base table. A change is harmless to it if any one rule says so.
struct TableUse {
  std::shared_ptr<const Table> table;

  /// Columns: for each, whether an update of it can matter.
  std::vector<bool> read;

  /// Conditions: a row matters only if all of them are true of it.
  std::vector<Predicate> conditions;
  /// What the conditions say of single columns by = and IN, each column once, the most telling first.
  std::vector<ColumnPin> pins;

  /// Limit: the first items of ORDER BY, as far as they are this use's. Empty where the rule does not hold.
  std::vector<SortKey> order;
  std::vector<ShownColumn> shown;

  /// Shown only: those of `read` that do more than be displayed.
  std::vector<bool> decisive;
  /// Unique keys that each row of the result shows if this use had a part in it. Empty where the rule does
  /// not hold. Their columns are decisive. A key with a NULL in it tells nothing.
  std::vector<std::vector<ShownColumn>> shown_keys;

  std::optional<FarSide> far_side;

  /// Further partner: a row that is added for a value which the result shows changes nothing.
  std::optional<Partnered> partnered;
};

/// `column > bound` or `column >= bound` on a date, a time or an integer that the result shows. The result
/// under an earlier bound is also the result under a later one, if each of its rows meets the later.
struct MovingBound {
  std::size_t token = 0;     ///< The bound: a literal or a parameter of the statement itself.
  std::size_t position = 0;  ///< Of the column in the result.
  bool inclusive = false;
  BaseColumn column;
};

/// The items of an IN list whose order makes no difference to the reply, with the commas between them.
struct FreeList {
  Range tokens;
  bool is_text = false;  ///< Its column is. Otherwise that has integers.

  std::size_t count() const { return (tokens.size() + 1) / 2; }
};

struct Footprint {
  std::shared_ptr<const Tree> tree;  ///< What the pointers lead to.
  std::vector<TableUse> uses;        ///< At least one for each table that the read depends on.
  /// How many columns the result must have for positions in it to mean anything.
  std::size_t width = 0;
  const Expression* limit = nullptr;  ///< The literal that says how many rows make the result full.
  std::optional<MovingBound> moving_bound;
  std::vector<FreeList> free_lists;
  /// The tables whose full-text scores it may show or go by. Those also follow the server's estimate of a
  /// table's number of rows, which moves with uncommitted writes and with its background work.
  std::vector<TableName> scored;

  /// About how much memory it takes, besides the tree.
  std::size_t bytes() const;
};

/// `tables` are all the catalog's base tables that the read depends on. Of those, `read_whole` are also read
/// in ways that the tree does not show. `text_searches` counts each MATCH that it reaches.
Footprint footprint_of(const std::shared_ptr<const Tree>& tree, const Catalog& catalog,
                       std::span<const TableName> tables, std::span<const TableName> read_whole,
                       std::size_t text_searches);

}  // namespace rowstash::sql
