// Dates and times of the binary protocol.
#pragma once

#include <string>

#include "wire/value.hpp"

namespace rowstash::shortcut {

/// The bytes of a binary DATE, DATETIME, TIMESTAMP or TIME as text, with six digits of fraction:
/// "2024-02-29 13:00:00.120000" or "-838:59:59.000000".
std::string temporal_text(std::string_view bytes, wire::Type type);

}  // namespace rowstash::shortcut
