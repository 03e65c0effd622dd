// A statement as query blocks and expressions, with its names resolved.
//
// A tree follows from the statement's shape alone, so it holds no literal's value: a node gives the position
// of its tokens, and those are the same in every statement of the shape. The shape does not tell a number
// from a parameter either. Syntax is not checked: a tree of a statement that the server refuses means
// nothing.
#pragma once

#include <deque>

#include "sql/catalog.hpp"
#include "sql/lexer.hpp"

namespace rowstash::sql {

struct FromItem;
struct QueryBlock;
struct Tree;

/// The tokens from `first` up to `end`. It holds whole pairs of parentheses.
struct Range {
  std::size_t first = 0, end = 0;
  bool empty() const { return first >= end; }
  std::size_t size() const { return empty() ? 0 : end - first; }
  bool holds(std::size_t at) const { return at >= first && at < end; }
};

struct Expression {
  enum class Op : std::uint8_t {
    /// Whatever the parser does not know, and a name that may mean several columns. Its operands are all the
    /// columns, calls, variables and subqueries that may be inside it.
    opaque,
    literal,   ///< One token: a number, a string, a parameter, NULL, TRUE or FALSE.
    prefixed,  ///< A literal after the word `name`: _binary, _utf8mb4, n, date, time or timestamp.
    column,    ///< Number `index` of `from`, which is null if no table has a column of this `name`.
    output,    ///< Number `index` of the outputs of `query`, as when ORDER BY names an alias.
    star,      ///< `*` or `t.*`
    variable,  ///< `name` is "@" for any user variable, and else a system variable's, less its scope.
    /// Of the function `name`. Arguments with words of their own, as in COUNT(DISTINCT a), are opaque. A call
    /// with OVER is inside an opaque node.
    call,
    subquery,  ///< `query`
    exists,    ///< `query`
    row,       ///< (a, b)
    choice,    ///< Only in a Predicate.
    all,       ///< AND, of two or more.
    any,       ///< OR, of two or more.
    negation,  ///< NOT or `!`. NOT IN, NOT LIKE, IS NOT NULL and the like are the negation of the plain form.
    equal,
    not_equal,
    less,
    at_most,
    greater,
    at_least,
    same,     ///< <=>
    between,  ///< The value and its two bounds.
    in,       ///< The value, and then the list or one subquery.
    like,     ///< The value, the pattern and perhaps the escape character.
    is_null,
    is_true,
    is_false,
    minus,       ///< Of one operand.
    arithmetic,  ///< Of two, with the sign in `name`: + - * / div % & | ^ << >>
  };

  Op op = Op::opaque;
  Range tokens;  ///< Less the parentheses around it.
  /// What `tokens` are positions in: a view's definition, or if null the statement itself.
  const Scan* text = nullptr;
  std::string name;  ///< A column's as it was written; any other in lower case.
  std::vector<Expression*> operands;
  QueryBlock* query = nullptr;
  const FromItem* from = nullptr;
  std::size_t index = 0;

  /// As in `INTERVAL 1 DAY`. A column or a function may have the same name.
  bool is_interval() const { return op == Op::opaque && name == "interval"; }
  /// As in `a = ANY (SELECT ...)`, which is true or false of no rows even if `a` is NULL.
  bool is_quantified() const { return op == Op::opaque && name == "quantified"; }
  /// Its operands are all that stands between its words.
  bool is_case() const { return op == Op::opaque && name == "case"; }
  /// As in `MATCH (a) AGAINST ('x' IN BOOLEAN MODE)`. Its operands are those two calls.
  bool is_boolean_search() const { return op == Op::opaque && name == "boolean search"; }
  /// For CAST(value AS type) with a type of one word, or DECIMAL(p, s): its argument, which is an opaque node
  /// whose `name` is as in "as_signed". That has the value and then the type, whose own operands are p and s.
  const Expression* cast() const {
    const bool is_cast = op == Op::call && name == "cast" && operands.size() == 1;
    return is_cast && operands[0]->op == Op::opaque && operands[0]->name.starts_with("as_") ? operands[0]
                                                                                            : nullptr;
  }

  /// Whether the test holds of this node or one below it. It does not enter subqueries.
  template <typename Test>
  bool contains(const Test& test) const {
    for (const Expression* operand : operands)
      if (operand->contains(test)) return true;
    return test(*this);
  }
};

constexpr bool is_condition(Expression::Op op) {
  return op >= Expression::Op::all && op <= Expression::Op::is_false;
}

/// The operands of an AND at any depth, or else the condition itself. None for null.
std::vector<const Expression*> conjuncts(const Expression* condition);

/// The conditions that WHERE and ON join by AND, OR and NOT, in all of the statement's own blocks.
std::vector<const Expression*> filters(const Tree& tree);

/// A table, view, derived table or common table in a FROM clause, or the target of a write.
struct FromItem {
  Range tokens;       ///< With its alias and index hints.
  TableName name;     ///< Empty for a derived table, and for what is surely a common table.
  std::string alias;  ///< The name that qualifies its columns.
  const QueryBlock* block = nullptr;
  /// A base table, whose columns are this item's.
  std::shared_ptr<const Table> table;
  /// Or else a query, whose outputs are. Each use of a view or a common table has a copy of its own.
  QueryBlock* query = nullptr;
  /// It may be either `table` or `query`, or something else, so no name surely means one of its columns.
  bool in_doubt = false;
  bool lateral = false;
  bool has_options = false;               ///< PARTITION or index hints.
  std::vector<std::string> column_names;  ///< Those given after its alias or its common table's name.
  Expression* argument = nullptr;         ///< Of JSON_TABLE.

  /// How many columns it is known to have.
  std::size_t width() const;
};

/// The items from `first` up to `split`, joined to those from there up to `end`. A comma makes none.
struct Join {
  enum class Kind : std::uint8_t { inner, left, right };

  Kind kind = Kind::inner;
  std::size_t first = 0, split = 0, end = 0;
  Expression* on = nullptr;  ///< It stands for USING and NATURAL too.
  bool natural = false;
  std::vector<std::string> using_columns;

  /// The items that it may replace with NULLs.
  Range nullable() const {
    return kind == Kind::left ? Range{split, end} : kind == Kind::right ? Range{first, split} : Range{};
  }
};

struct SelectItem {
  Expression* value = nullptr;
  Range tokens;      ///< With its alias.
  std::string name;  ///< Its alias, or its column's name. Empty where a literal or its text names it.
};

/// Of ORDER BY. A literal may be a position in the select list, which only its token can tell.
struct SortItem {
  Expression* value = nullptr;
  bool descending = false;
};

struct CommonTable {
  std::string name;
  QueryBlock* query = nullptr;
};

/// One SELECT, TABLE or VALUES; or a set operation on `parts`; or what a write names and its conditions.
struct QueryBlock {
  Range tokens;
  const Scan* text = nullptr;     ///< As in Expression.
  std::vector<CommonTable> with;  ///< One for each use, if there are several.
  bool recursive = false;
  /// The operands of UNION, EXCEPT or INTERSECT; or one, if more clauses follow its parentheses.
  std::vector<QueryBlock*> parts;

  bool distinct = false;
  bool counts_rows = false;  ///< SQL_CALC_FOUND_ROWS
  bool has_options = false;  ///< Any word between SELECT and its list, those two included.
  std::vector<SelectItem> items;
  std::vector<SelectItem> outputs;  ///< The items with each `*` spelt out.
  bool outputs_in_order = true;     ///< Not so after `*` with USING, NATURAL or an item in doubt.

  std::vector<FromItem*> from;
  std::vector<Join> joins;      ///< Each after those inside it.
  bool joins_in_doubt = false;  ///< The server may group them in another way.
  bool incomplete = false;      ///< It may have more items in `from`.
  Expression* where = nullptr;
  std::vector<Expression*> group;
  Expression* having = nullptr;
  std::vector<SortItem> order;
  Expression *limit = nullptr, *offset = nullptr;  ///< Opaque for any form but LIMIT's.
  /// WINDOW, WITH ROLLUP, INTO, FOR UPDATE, RETURNING, ON DUPLICATE KEY and whatever else there is.
  std::vector<Expression*> other_clauses;
  /// These two begin with their keywords.
  Range order_tokens, limit_tokens;
  Range item_tokens, from_tokens;

  bool calls_aggregate = false;  ///< Outside its subqueries.
  /// An aggregate function may make one row of several. One in a subquery does if it uses this block's
  /// columns.
  bool may_aggregate = false;
  bool has_window = false;

  /// The output that a key of GROUP BY or ORDER BY names, or else the key.
  const Expression& unaliased(const Expression& key) const {
    return key.op == Expression::Op::output && key.query == this ? *outputs[key.index].value : key;
  }
  /// Whether each row that passes FROM and WHERE gives one row, by itself, until ORDER BY and LIMIT.
  bool row_by_row() const {
    return parts.empty() && !distinct && !may_aggregate && !has_window && group.empty() &&
           having == nullptr && other_clauses.empty();
  }
};

/// Of SET, UPDATE or INSERT ... SET.
struct SetItem {
  Range tokens;
  /// A column or a variable. Opaque for SET NAMES, SET ROLE and others that have no equals sign.
  Expression* target = nullptr;
  Expression* value = nullptr;
  std::string
      scope;  ///< Of a system variable, in lower case: "global", "session"; empty if none is in force.
};

/// Owns its nodes. It is immutable once it is in an Analysis, and may outlive the catalog.
struct Tree {
  enum class Verb : std::uint8_t { other, select, insert, replace, update, remove, set };
  /// Of the parser's recursion. What lies deeper is one opaque node.
  static constexpr std::size_t max_depth = 400;

  Verb verb = Verb::other;
  /// The query; or for a write its tables, WHERE, ORDER BY and LIMIT, with `has_options` for IGNORE and the
  /// like. INSERT ... SELECT has its query among the other clauses.
  QueryBlock* root = nullptr;
  std::vector<SetItem> assignments;
  std::vector<Expression*> columns;  ///< The list of an INSERT.
  /// Each is a `row`, or opaque where the lexer left rows out. DEFAULT is a `call` with no operands.
  std::vector<Expression*> rows;
  std::vector<std::string> targets;  ///< The aliases that a DELETE of several tables deletes from.

  bool too_deep = false;
  bool lost_tables = false;  ///< It may name tables that are in no FromItem.
  bool resolved = true;  ///< Else it is too large or there is no catalog, and names may lack their meaning.

  // Every node, those of views too.
  std::deque<Expression> expressions;
  std::deque<FromItem> from_items;
  std::deque<QueryBlock> blocks;
  std::deque<std::string> view_definitions;
  std::deque<Scan> view_scans;

  Tree() = default;
  Tree(const Tree&) = delete;
  Tree& operator=(const Tree&) = delete;

  /// About how much memory it takes.
  std::size_t bytes() const;
};

/// A column of a base table, as one item of a FROM clause reads it.
struct BaseColumn {
  const FromItem* from = nullptr;
  std::size_t index = 0;

  const Column& column() const { return from->table->columns[index]; }
  auto operator<=>(const BaseColumn&) const = default;
};

/// The column whose values the expression passes on as they are, through aliases, views, derived tables and
/// common tables, if there surely is one. An outer join may put NULLs among them.
std::optional<BaseColumn> base_column(const Expression& expression);

}  // namespace rowstash::sql
