// Computes one read from held rows: byte for byte the server's reply, or nothing.
#pragma once

#include "rows/forms.hpp"
#include "rows/workspace.hpp"

namespace rowstash::rows {

struct Computed {
  Obstacle obstacle = Obstacle::none;
  wire::ResultSet result;
  std::uint64_t rows_not_sent = 0;  ///< As in cache::Diagnostics.
  std::size_t steps = 0;
  std::vector<Lack> lacks;  ///< They point into the plan.
};

/// It has no effect but to mark the sets that it reads as used, so any thread may call it.
Computed compute(const Plan& plan, const cache::BoundRead& read, const Snapshot& tables, const Manner& manner,
                 const Heads& heads, std::size_t most_steps, cache::Time now);

}  // namespace rowstash::rows
