#include "proxy/admin/pools.hpp"

#include <fmt/format.h>

#include <numeric>

namespace rowstash::proxy::admin {

shortcut::Report pools_report(const backend::Pools& pools) {
  shortcut::Report report{{"user", "size", "clients", "in_use", "idle", "tied", "reasons", "waiters",
                           "borrows", "waits", "waited_seconds", "timeouts", "logins"}};
  const auto text = [](std::uint64_t count) { return fmt::to_string(count); };
  for (const backend::PoolUsage& pool : pools.usage()) {
    report.rows.push_back({pool.user, text(pool.size), text(pool.clients), text(pool.lent), text(pool.idle),
                           text(std::reduce(pool.tied.begin(), pool.tied.end())), pool.reasons(),
                           text(pool.waiters), text(pool.borrows), text(pool.waits),
                           fmt::format("{:.6f}", std::chrono::duration<double>(pool.waited).count()),
                           text(pool.timeouts), text(pool.logins)});
  }
  return report;
}

}  // namespace rowstash::proxy::admin
