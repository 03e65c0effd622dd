// Walks expressions, SELECTs and FROM clauses. Private to this library.
#pragma once

#include "sql/findings.hpp"
#include "sql/pins.hpp"

namespace rowstash::sql {

/// Reports the tables, functions and variables in a text to the findings. It does not check syntax: what it
/// cannot place, it reports as tables that could not be made out.
class QueryWalker {
 public:
  /// `code` is null for the client's own statement.
  QueryWalker(const Tokens& tokens, std::string_view schema, Findings& findings, const Code* code)
      : t_(tokens), findings_(findings), code_(code), schema_(schema) {}

  const Tokens& tokens() const { return t_; }
  Findings& findings() const { return findings_; }
  const Code* code() const { return code_; }
  /// Follows the USE whose name is here.
  void use_schema(std::size_t at) { schema_ = catalog_name(at); }

  /// Any run of expressions and queries.
  void walk(Range range);
  /// Reads the WITH clause that starts the range, if one does, and gives the position after it. Its names
  /// last until the end of the enclosing walk, or forget_common_tables.
  std::size_t with_clause(Range range);
  void forget_common_tables() { common_tables_.clear(); }
  /// Reads the table references that start the range, and gives the position after them.
  std::size_t from_clause(Range range, Block& block);
  /// Reads `name` or `schema.name`, and moves past it.
  std::optional<TableName> object_name(std::size_t& at) const;
  /// Notes a table that the text reads, and gives it if it is a base table.
  const Table* read(const TableName& name);

  /// Whether the range, once walked, is one SELECT each of whose rows comes from a row of a base table.
  bool rows_come_from_tables(Range range) const;
  /// Whether the parenthesis here opens a query.
  bool opens_query(std::size_t open) const;

 private:
  struct Join {
    std::size_t end = 0;  ///< The position after its words.
    bool left = false, right = false, natural = false;
  };

  std::string catalog_name(std::size_t at) const;
  void note(std::size_t at);
  void note_word(std::size_t at);
  void note_call(std::size_t at);
  std::size_t select(Range range);
  std::size_t table_statement(Range range);
  void depend_on(const Block& block);

  bool is_set_operator(std::size_t at) const;
  bool ends_clause(std::size_t at) const;
  std::optional<Join> join_at(std::size_t at) const;
  std::size_t joined_tables(Range range, Block& block);
  std::size_t join_condition(Range range, Condition condition, Block& block);
  std::size_t table_factor(Range range, Block& block);
  std::size_t named_table(Range range, Source& source);
  std::size_t alias(Range range, Source& source) const;

  const Tokens& t_;
  Findings& findings_;
  const Code* code_;
  std::string schema_;
  std::vector<std::string> common_tables_;  ///< The names in scope.
  bool first_select_is_plain_ = false;      ///< The text starts with a SELECT of base tables only.
};

}  // namespace rowstash::sql
