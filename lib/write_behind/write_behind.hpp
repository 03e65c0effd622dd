// Takes simple writes to the tables of [write_behind] into Redis, and from there to the server exactly once.
#pragma once

#include "changes/change_log.hpp"
#include "shortcut/shortcut.hpp"

namespace rowstash::write_behind {

/// Null unless [write_behind] is configured. Throws an error that names the cause if Redis could lose the
/// queue, or the account cannot write. The last three arguments must outlive the result.
std::unique_ptr<shortcut::Shortcut> open(const policy::Config& config, const cache::Ledger& ledger,
                                         mysql::CatalogKeeper& catalog, changes::ChangeLog& log);

/// Throws for what would keep it from starting, and gives the warnings that it would start with. It changes
/// nothing.
std::vector<std::string> check(const policy::Config& config);

}  // namespace rowstash::write_behind
