// What a statement may change for other connections.
#pragma once

#include "sql/catalog.hpp"

namespace rowstash::sql {

/// Directly, and through views, triggers, cascades and routines.
struct Writes {
  std::vector<TableName> tables;  ///< Sorted, each once.
  /// Those whose definitions may change. Sorted, each once.
  std::vector<Redefinition> redefined;
  /// The users and roles whose privileges may change, as account_name() gives them. Sorted, each once. They
  /// are taken from literals, so statements of one shape differ in them.
  std::vector<std::string> accounts;
  bool everything = false;   ///< The rows of any table.
  bool definitions = false;  ///< Any definition. Implies `everything`.
  bool privileges = false;   ///< Any account's. Implies `everything`.
  bool immediate = false;    ///< Some of it may show without a commit, as in a MyISAM table.
  bool unlogged = false;     ///< The server leaves it out of the binary log, whatever sql_log_bin is.
  bool merged = false;  ///< It may reach MyISAM tables through a temporary MERGE table, which no log shows.
  bool moves_scores = false;  ///< Even uncommitted, it may change what MATCH gives in one of its tables.

  bool empty() const {
    return tables.empty() && redefined.empty() && accounts.empty() && !everything && !merged;
  }
  /// Whether the catalog may change.
  bool defines() const { return definitions || !redefined.empty(); }
  /// Whether other statements may then write tables that their analysis knows nothing of.
  bool reroutes() const;
  void add(const Writes& more);
  bool operator==(const Writes&) const = default;
};

/// The tables that a write to a MERGE table may change. `catalog` is null while there is none.
Writes merged_tables(const Catalog* catalog);

}  // namespace rowstash::sql
