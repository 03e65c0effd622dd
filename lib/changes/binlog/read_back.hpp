// Where a starting proxy begins to read the binary log.
#pragma once

#include "changes/server.hpp"

namespace rowstash::changes {

/// A start reads at most this much of the log, to learn what changed since Redis was filled.
inline constexpr std::uint64_t max_read_back = std::uint64_t{64} << 20;

/// The earliest mark or start of a file that is within max_read_back of `end`; or else `end`.
cache::Position choose_read_back(const std::vector<FilePosition>& files, std::vector<cache::Position> marks,
                                 cache::Position end);

}  // namespace rowstash::changes
