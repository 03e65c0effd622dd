// Finds the values to which a SELECT's conditions pin its tables. Private to this library.
#pragma once

#include "sql/analysis.hpp"
#include "sql/tokens.hpp"

namespace rowstash::sql {

/// One item of a FROM clause.
struct Source {
  TableName name;  ///< Empty for a subquery or a common table expression.
  std::string alias;
  const Table* table = nullptr;  ///< Null unless it is surely this base table.
};

/// A WHERE, ON or USING clause. Its ranges other than `tokens` are of the block's sources.
struct Condition {
  Range tokens;
  Range visible;   ///< Those that its column names can mean.
  Range filtered;  ///< Those whose rows count only if they pass it: not the kept side of an outer join.
  std::size_t using_split = 0;  ///< For USING, the first source on the right; else zero.
};

/// The FROM and WHERE clauses of one SELECT, less its subqueries.
struct Block {
  std::vector<Source> sources;
  std::vector<Condition> conditions;
  bool merges_columns = false;  ///< By USING or NATURAL.
  bool joins_in_doubt = false;  ///< The server may group its joins in another way.
  bool incomplete = false;      ///< It may have more sources.
};

/// One dependency for each source that is a base table.
void add_dependencies(const Tokens& tokens, const Block& block, bool may_pin, std::vector<Dependency>& out);

}  // namespace rowstash::sql
