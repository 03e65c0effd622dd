// Places in the server's binary log.
#pragma once

#include <optional>
#include <string_view>

#include "cache/stamp.hpp"
#include "sql/text.hpp"

namespace rowstash::changes {

/// A position is the number of its file, then this many bits of offset. It may not fit a double.
inline constexpr int offset_bits = 36;

constexpr std::uint64_t file_of(cache::Position position) {
  return position >> offset_bits;
}

constexpr std::uint64_t offset_of(cache::Position position) {
  return position & ((std::uint64_t{1} << offset_bits) - 1);
}

constexpr cache::Position position_of(std::uint64_t file, std::uint64_t offset) {
  return file << offset_bits | offset;
}

/// From a name such as "binlog.000012" and an offset, as the server reports them. Nothing if the name
/// ends in no number, or either is out of range.
inline std::optional<cache::Position> position_of(std::string_view file, std::uint64_t offset) {
  const auto number = sql::number_in<std::uint64_t>(file.substr(file.rfind('.') + 1));
  if (!number || *number >> (64 - offset_bits) != 0 || offset != offset_of(offset)) return std::nullopt;
  return position_of(*number, offset);
}

}  // namespace rowstash::changes
