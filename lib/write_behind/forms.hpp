// Matches the statements that can be queued, or read from a hash. No I/O.
#pragma once

#include "shortcut/constants.hpp"
#include "write_behind/listed_table.hpp"

namespace rowstash::write_behind {

/// A statement that names just this table.
struct TableStatement {
  const ListedTable& table;
  const sql::Tree& tree;
  shortcut::Constants constants;
  Repertoire client = Repertoire::none;  ///< What its connection can send.
};

/// The rows that a statement on the server may change: any, only new ones, or "=" and one key's id.
inline constexpr std::string_view any_row = "*", new_rows = "+";

struct Guard {
  std::string column;
  std::string test;  ///< Those of <, = and > under which it holds; or "same", for the very same bytes.
  Stored operand;
};

struct HashAssignment {
  std::string column;
  Stored value;
  bool adds = false;
  wire::Integer min = 0, max = 0;  ///< Of the sum.
};

struct WritePlan {
  std::string scope{any_row};  ///< If it goes to the server.
  std::string_view obstacle;   ///< Why it must. If there is none, the rest is complete.
  RowKey key;                  ///< Empty for an insert whose key is to be issued.
  std::vector<Guard> guards;
  std::vector<HashAssignment> assignments;  ///< For an insert, all that is known of the row.
  QueuedWrite change;
};

/// Syntax is not checked beyond what tells the forms apart: the server has seen each shape before one is
/// queued.
WritePlan plan_write(const TableStatement& source);
/// The key of a SELECT of plain columns from one row.
std::optional<RowKey> plan_read(const TableStatement& source);

}  // namespace rowstash::write_behind
