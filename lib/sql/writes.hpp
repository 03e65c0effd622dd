// What a statement may change for other connections.
#pragma once

#include "sql/catalog.hpp"

namespace rowstash::sql {

/// Directly, and through views, triggers, cascades and routines.
struct Writes {
  std::vector<TableName> tables;  ///< Sorted, each once.
  bool everything = false;
  bool definitions = false;  ///< The catalog may have changed. Implies `everything`.
  bool privileges = false;   ///< Implies `everything`.
  bool immediate = false;    ///< Some of it may show without a commit, as in a MyISAM table.

  bool empty() const { return tables.empty() && !everything; }
  void add(const Writes& more);
};

}  // namespace rowstash::sql
