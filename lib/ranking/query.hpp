// Recognises the reads of one table that a ranking may be able to answer:
//
//   SELECT {COUNT(*) [+ n] | * | column, ...} FROM table [WHERE condition AND ...] [ORDER BY column, ...]
//   [LIMIT ...]
//
// A condition compares a column with a constant, or with (SELECT column FROM table WHERE column = constant
// AND ...).
#pragma once

#include "ranking/score.hpp"
#include "shortcut/cursor.hpp"

namespace rowstash::ranking {

// Columns are indexes into the table's.

struct Equality {
  std::size_t column = 0;
  Constant constant;
};

struct Subquery {
  std::size_t column = 0;
  std::vector<Equality> where;
};

enum class Comparison : std::uint8_t { equal, above, at_least, below, at_most };

struct Condition {
  std::size_t column = 0;
  Comparison comparison = Comparison::equal;
  Constant constant;
  std::optional<Subquery> subquery;  ///< In place of the constant.
};

struct Ordering {
  std::size_t column = 0;
  bool descending = false;
};

/// It borrows the statement's text and the catalog's table.
struct Query {
  const sql::Table* table = nullptr;
  std::string_view select_text, from_text;
  std::string_view qualifier;  ///< The table's alias or name, as it was written.

  std::optional<std::uint64_t> count_plus;  ///< Set if it selects a count: what is added to that.
  std::vector<std::size_t> columns;         ///< Empty for a count. For *, the invisible ones too.
  std::vector<Condition> where;
  std::vector<Ordering> order;
  std::optional<shortcut::Window> window;
};

/// `schema` is the default one.
std::optional<Query> parse_query(const sql::Scan& scan, std::span<const wire::Parameter> parameters,
                                 std::string_view schema, const sql::Catalog& catalog);

/// Whether a text can stand between quotes as it is, in every dialect and character set.
bool is_plain_text(std::string_view text);

}  // namespace rowstash::ranking
