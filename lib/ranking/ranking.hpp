// Answers top lists, ranks and counts from Redis sorted sets that follow the binary log.
#pragma once

#include "cache/memory_tier.hpp"
#include "changes/change_log.hpp"
#include "shortcut/shortcut.hpp"

namespace rowstash::ranking {

/// Null if no ranking is configured. Without Redis or the binary log it logs why, and answers nothing. All
/// but the configuration must outlive the shortcut.
std::unique_ptr<shortcut::Shortcut> open(const policy::Config& config, const cache::Ledger& ledger,
                                         cache::MemoryTier& memory, mysql::CatalogKeeper& catalog,
                                         changes::ChangeLog& log, redis::Client* redis);

}  // namespace rowstash::ranking
