// The name of a table, a view or a routine.
#pragma once

#include <compare>
#include <string>

namespace rowstash::sql {

/// In UTF-8, spelt as the catalog spells it where the catalog has it.
struct TableName {
  std::string schema, name;
  auto operator<=>(const TableName&) const = default;
};

}  // namespace rowstash::sql
