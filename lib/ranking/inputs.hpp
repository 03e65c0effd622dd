// What rankings are made from.
#pragma once

#include "cache/memory_tier.hpp"
#include "changes/change_log.hpp"

namespace rowstash::ranking {

/// What it refers to must outlive the rankings.
struct Inputs {
  const cache::Ledger& ledger;
  cache::MemoryTier& memory;
  mysql::CatalogKeeper& catalog;
  changes::ChangeLog& log;
  redis::Client* redis;  ///< Null if there is none.
};

}  // namespace rowstash::ranking
