// The words that either server knows before a parenthesis. Private to this library.
#pragma once

#include <cstdint>
#include <string_view>

namespace rowstash::sql {

enum class Builtin : std::uint8_t {
  unknown,
  reserved,   ///< Syntax, such as IN, that no stored function can be named after without quotes.
  pure,       ///< Depends only on its arguments and on settings that are part of a result's key.
  aggregate,  ///< Pure, and may give a row where no table gave one.
  changing,   ///< May differ from one call to the next, but writes no table that is cached.
};

/// Whatever the case of the name.
Builtin builtin(std::string_view name);

}  // namespace rowstash::sql
