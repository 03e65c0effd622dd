// Parses the queries and expressions in a text, and reports what they use. Private to this library.
#pragma once

#include "sql/findings.hpp"
#include "sql/tokens.hpp"

namespace rowstash::sql {

/// Reports the tables, functions and variables in a text to the findings. It does not check syntax: what it
/// cannot place, it reports as tables that could not be made out.
class QueryWalker {
 public:
  /// `code` is null for the client's own statement.
  QueryWalker(const Tokens& tokens, std::string_view schema, Findings& findings, const Code* code);

  const Tokens& tokens() const { return t_; }
  Findings& findings() const { return findings_; }
  const Code* code() const { return code_; }
  bool in_function() const { return code_ != nullptr && code_->function != nullptr; }
  /// The variables of stored code that are in scope throughout it, in lower case.
  std::set<std::string>& locals() { return locals_; }
  /// Follows the USE whose name is here.
  void use_schema(std::size_t at) { schema_ = t_.catalog_name(at); }

  /// Any run of expressions and queries.
  void walk(Range range);
  /// A query, INSERT, REPLACE, UPDATE or DELETE. The tables that it writes are only reported as read.
  const Tree& statement(Range range);
  /// What follows the word SET.
  const Tree& assignments(Range range);
  /// The last tree that one of those two gave.
  const std::shared_ptr<Tree>& tree() const { return tree_; }

  /// Reads `name` or `schema.name`, and moves past it.
  std::optional<TableName> object_name(std::size_t& at) const { return t_.object_name(at, schema_); }
  /// Notes a table that the text reads.
  void read(const TableName& name);
  bool opens_query(std::size_t open) const { return t_.opens_query(open); }

  /// Each user variable in the text counts as assigned, until it is found among expressions that only read
  /// it.
  void may_assign(Range range);
  /// For text that is not run now, and for accounts, whose hosts look like variables.
  void assigns_none(Range range);
  /// Notes what expressions do with user variables and sequences. The three ways of walking call it.
  void note_session(Range range);
  /// Notes the use of a sequence whose keyword is here. Gives it if it asks for the last value.
  std::optional<LastValueUse> note_sequence(std::size_t at);
  /// Call it once all of the text has been read.
  void finish();

 private:
  void report(const Tree& tree, Range range);
  void note_call(const Expression& call);
  void note_word(std::size_t at);

  const Tokens& t_;
  Findings& findings_;
  const Code* code_;
  std::string schema_;
  std::set<std::string> locals_;
  std::set<std::size_t> assignable_;  ///< The positions of user variables.
  std::shared_ptr<Tree> tree_;
};

}  // namespace rowstash::sql
