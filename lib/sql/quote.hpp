// Names as SQL that the proxy writes holds them.
#pragma once

#include "sql/catalog.hpp"

namespace rowstash::sql {

inline std::string quote_name(std::string_view name) {
  std::string quoted = "`";
  for (const char c : name) quoted.append(c == '`' ? 2 : 1, c);
  return quoted + '`';
}

inline std::string quote_name(const TableName& table) {
  return quote_name(table.schema) + '.' + quote_name(table.name);
}

}  // namespace rowstash::sql
