// All that a process keeps in order to compute reads.
#pragma once

#include "rows/earnings.hpp"
#include "rows/forms.hpp"

namespace rowstash::rows {

/// Thread-safe.
struct HeldRows {
  HeldRows(const cache::Ledger& ledger, std::size_t capacity) : store(ledger, capacity) {}

  Store store;
  Earnings earnings{store};
  Forms forms;
  /// After a read has waited in vain for changed rows to become visible, none waits until this time.
  std::atomic<cache::Time> waits_from{};
};

}  // namespace rowstash::rows
