// How a read is computed from held rows. Like the tree, it follows from the statement's shape alone.
#pragma once

#include "rows/row.hpp"
#include "sql/analysis.hpp"
#include "sql/footprint.hpp"

namespace rowstash::rows {

/// A set of a plan's items, one bit for each.
using ItemSet = std::uint32_t;
constexpr ItemSet bit_of(std::size_t item) {
  return ItemSet{1} << item;
}

/// One use of a base table.
struct Item {
  std::size_t table = 0;  ///< In Plan::tables.
  bool is_outer = false;  ///< A LEFT JOIN gives it a row of NULLs if no row meets its ON.
};

/// What the `column` of a predicate stands for.
struct Slot {
  enum class Kind : std::uint8_t {
    column,     ///< Number `index` of the item `owner`.
    total,      ///< Number `index` of the block `owner`.
    exists,     ///< Whether the block `owner` has a row.
    subquery,   ///< The one value that the block `owner` gives.
    row_count,  ///< How many rows the block `owner` gives.
  };

  Kind kind = Kind::column;
  std::size_t owner = 0, index = 0;
  const sql::ColumnType* type = nullptr;
};

struct Term {
  sql::Predicate value;
  const sql::ColumnType* type = nullptr;  ///< Null if the value is a constant, or cannot be computed.
  /// In GROUP BY or ORDER BY: a literal, which may be the position of an output.
  const sql::Expression* position = nullptr;
  bool descending = false;
};

/// A value that is made from all the rows of a group.
struct Total {
  /// `same` is the value that each of them has.
  enum class Kind : std::uint8_t { same, count, count_distinct, sum, average, least, greatest };

  Kind kind = Kind::same;
  Term argument;
};

struct Condition {
  sql::Predicate test;
  ItemSet items = 0;                 ///< Those of its own block that it uses.
  std::optional<std::size_t> on_of;  ///< The outer item whose ON it is part of.
};

/// What a condition says of one column, in a way that an index can follow.
struct Bound {
  enum class Kind : std::uint8_t { equal, least, most };

  Kind kind = Kind::equal;
  std::size_t condition = 0, item = 0, column = 0;
  std::vector<const sql::Expression*> constants;
  std::optional<std::size_t> other;  ///< Or else the slot of another item's column, which it equals.
};

struct Block {
  std::size_t first_item = 0, end_item = 0;
  std::vector<Condition> conditions;
  std::vector<Bound> bounds;
  bool is_grouped = false;
  std::vector<Term> group;
  bool groups_by_outputs = false;  ///< As DISTINCT does.
  std::vector<Total> totals;
  // In a grouped block, these three are made of totals.
  std::vector<Term> outputs, order;
  std::optional<sql::Predicate> having;
  const sql::Expression *limit = nullptr, *offset = nullptr;
  bool counts_rows = false;  ///< SQL_CALC_FOUND_ROWS
  ItemSet outer_items = 0;   ///< Those of other blocks that it uses.
  /// For one table with no ORDER BY: the columns of each index that the server may read it by, the primary
  /// key first. Empty if its order cannot be told from those.
  std::vector<std::vector<std::size_t>> scan_orders;
};

/// A constant of a condition, and the type of what it is compared with.
struct TypedConstant {
  const sql::Expression* source = nullptr;
  const sql::ColumnType* type = nullptr;
};

struct Plan {
  static constexpr std::size_t most_items = 32;

  /// The part of the statement that keeps it from being computed, for people. If it is set, nothing else is.
  std::string obstacle;
  /// The same for a part that matters only if there are rows.
  std::string obstacle_to_rows;

  std::shared_ptr<const sql::Tree> tree;
  std::vector<Columns> tables;
  /// For each table, the columns in which the server may warn of a zero date, in a row that it does not
  /// return.
  std::vector<std::vector<std::size_t>> examined;
  std::vector<Item> items;
  std::vector<Slot> slots;
  std::deque<Block> blocks;  ///< The first is the statement's own.
  std::vector<TypedConstant> constants;
  std::vector<const sql::Expression*>
      arithmetic;  ///< What computes on rows that are not looked at here, and so might fail.
  /// Those that bear on the type of a selected value which is computed from them.
  std::vector<const sql::Expression*> typing_literals;
  std::size_t longest_list = 0;
  /// The literals, and the lists of them, that bear only on which rows there are. In the order of the text.
  std::vector<sql::Range> filter_values;
  /// Whether the server always describes the columns alike. A temporary table changes their flags, as does a
  /// row of a LEFT JOIN that MariaDB reads beforehand.
  bool has_steady_columns = false;

  /// Whether a result of several different rows can have an order that is known.
  bool may_order_rows() const { return !blocks.front().order.empty() || !blocks.front().scan_orders.empty(); }
};

/// For a cacheable read, and the scan that it was analysed from.
Plan plan_of(const sql::Analysis& analysis, const sql::Scan& scan);

}  // namespace rowstash::rows
