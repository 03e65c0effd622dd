// Serves every page of a list, in any order of its numbers and times, from one read on the server.
#pragma once

#include "cache/ledger.hpp"
#include "cache/memory_tier.hpp"
#include "shortcut/shortcut.hpp"

namespace rowstash::store {
class Store;
}

namespace rowstash::paging {

/// Never null, since a reload may turn paging on. `store` is null without Redis. All but the configuration
/// must outlive the shortcut.
std::unique_ptr<shortcut::Shortcut> open(const policy::Config& config, const cache::Ledger& ledger,
                                         cache::MemoryTier& memory, store::Store* store);

}  // namespace rowstash::paging
