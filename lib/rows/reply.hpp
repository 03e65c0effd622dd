// Spells computed values as the server would.
#pragma once

#include "rows/selection.hpp"
#include "wire/result_set.hpp"

namespace rowstash::rows {

/// The server's description of a result's columns.
struct Head {
  explicit Head(const wire::ResultSet& result);
  Head(const Head&) = delete;

  const wire::ResultSet empty;
  const std::vector<wire::ResultColumn> columns;
  std::vector<sql::ColumnType> types;
};

/// Whether numbers and ASCII stay as they are in this value of character_set_results, which is empty for
/// NULL.
bool can_spell_in(std::string_view character_set);

/// It stops the computation at a value that only the server can spell.
wire::ResultSet reply_of(const Selected& selected, const Head& head, Workspace& workspace);

}  // namespace rowstash::rows
