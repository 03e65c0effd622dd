// Feeds the held rows from the binary log, and loads those that are earned on a thread of its own.
#pragma once

#include "changes/change_log.hpp"
#include "engine/replicas.hpp"
#include "rows/held_rows.hpp"

namespace rowstash::row_loader {

/// Destroying it ends the load that is under way.
class RowLoader {
 public:
  virtual ~RowLoader() = default;
};

/// The log is a binary log. All of them outlive it.
std::unique_ptr<RowLoader> open(rows::HeldRows& held, const cache::Ledger& ledger,
                                mysql::CatalogKeeper& catalog, changes::ChangeLog& log,
                                engine::Replicas& replicas);

}  // namespace rowstash::row_loader
