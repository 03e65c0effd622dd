// Names and strings as SQL that the proxy writes holds them.
#pragma once

#include <boost/algorithm/hex.hpp>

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

/// A string literal that reads the same under any sql_mode and character_set_client.
inline std::string quote_bytes(std::string_view bytes, std::string_view character_set = "utf8mb4") {
  std::string quoted = '_' + std::string(character_set) + " X'";
  boost::algorithm::hex_lower(bytes, std::back_inserter(quoted));
  return quoted + '\'';
}

}  // namespace rowstash::sql
