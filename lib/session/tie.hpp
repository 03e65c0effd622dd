// Why a pooled client keeps its server connection between commands.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace rowstash::session {

enum class Tie : std::uint8_t {
  none,
  opaque,
  locks,
  temporary_tables,
  variables,
  settings,
  statements,
  transaction,
  catalog,      ///< It has run what the catalog cannot yet explain.
  diagnostics,  ///< The only one that ends when another client needs the connection.
};

/// Whether the client would miss the connection.
constexpr bool binds(Tie tie) {
  return tie != Tie::none && tie != Tie::diagnostics;
}

inline constexpr std::array<std::string_view, 10> tie_names = {
    "",         "opaque",     "locks",       "temporary_tables", "variables",
    "settings", "statements", "transaction", "catalog",          "diagnostics"};

}  // namespace rowstash::session
