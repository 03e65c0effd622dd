// Builds a tree from tokens, with names still unresolved. Private to this library.
#pragma once

#include "sql/tokens.hpp"

namespace rowstash::sql {

/// It never fails and never goes back: what it cannot place becomes an opaque node around what it can.
class Parser {
 public:
  /// `text` is what the tokens are of, or null for the statement itself. `catalog` may be null.
  Parser(const Tokens& tokens, std::string_view schema, const Catalog* catalog, Tree& tree,
         const Scan* text = nullptr)
      : t_(tokens), schema_(schema), catalog_(catalog), tree_(tree), text_(text) {}

  /// A query, INSERT, REPLACE, UPDATE or DELETE, as the tree's root.
  void statement(Range range);
  /// What follows the word SET in a statement of its own.
  void set_statement(Range range);
  QueryBlock* query(Range range);
  /// One expression, or any run of expressions, keywords and queries.
  Expression* expression(Range range);

 private:
  using Op = Expression::Op;
  enum Precedence : int;

  /// A common table whose name is in scope.
  struct InScope {
    std::string name;
    QueryBlock* owner = nullptr;
    Range columns, body;
    QueryBlock* unused = nullptr;  ///< Its query, until a use takes that.
  };
  struct Nesting {
    explicit Nesting(std::size_t& counter) : depth(++counter) {}
    ~Nesting() { --depth; }
    std::size_t& depth;
  };

  // Those that take a range by reference move its start past what they read.
  Expression* node(Op op, Range tokens, std::vector<Expression*> operands = {}, std::string name = {});
  Expression* too_deep(Range& in);
  Expression* operation(Range& in, int weakest);
  int precedence_at(std::size_t at) const;
  bool add_operand(Expression& to, Range& in, int weakest);
  Expression* comparison(Range& in, Expression* left);
  Expression* prefix(Range& in);
  Expression* primary(Range& in);
  Expression* case_expression(Range& in);
  Expression* named(Range& in);
  Expression* call(Range& in, std::size_t open);
  void name_cast(Expression& argument) const;
  Expression* variable(Range& in);
  Expression* subquery(Range range);
  std::vector<Expression*> list(std::size_t open);

  QueryBlock& new_block(Range tokens);
  void with_clause(Range& in, QueryBlock& block);
  void set_operation(Range range, QueryBlock& block);
  void simple_query(Range in, QueryBlock& block);
  SelectItem select_item(Range range);
  void clauses(Range in, QueryBlock& block, bool selects);
  bool known_clause(Range clause, QueryBlock& block);
  std::vector<SortItem> sort_items(Range range);

  std::optional<Join> join_words(std::size_t& at) const;
  void from_clause(Range& in, QueryBlock& block);
  void joined_tables(Range& in, QueryBlock& block);
  bool join_condition(Range& in, Join& join, QueryBlock& block);
  void table_factor(Range& in, QueryBlock& block);
  FromItem& named_table(Range& in, QueryBlock& block);
  void use_common_table(FromItem& item);
  FromItem& new_item(std::size_t at, QueryBlock& block);
  void alias(Range& in, FromItem& item) const;
  std::vector<std::string> names(Range list) const;

  void insert(Range in, QueryBlock& block);
  void remove(Range in, QueryBlock& block);
  void assignments(Range range);

  const Tokens& t_;
  std::string_view schema_;
  const Catalog* catalog_;
  Tree& tree_;
  const Scan* text_;
  std::vector<InScope> common_tables_;
  std::size_t depth_ = 0;
  std::size_t copied_tokens_ = 0;
};

/// The most tokens of common tables, and the most nodes of views and of `*`, that one tree gets copies of.
inline constexpr std::size_t max_copies = 50'000;

/// Gives the tree's names their meaning, and puts the views that it names into it.
void resolve(Tree& tree, const Scan& scan, std::string_view schema, const Catalog& catalog);

}  // namespace rowstash::sql
