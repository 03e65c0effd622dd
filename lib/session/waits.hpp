// What a client's command has waited for inside the proxy, for ROWSTASH CLIENTS and the slow log.
#pragma once

#include <array>
#include <string_view>
#include <utility>

#include "cache/stamp.hpp"

namespace rowstash::session {

enum class Wait : std::uint8_t { none, pool, other_client, redis, change_log, computing, catalog, replica };

inline constexpr std::array<std::string_view, 8> wait_names = {
    "", "pool", "other_client", "redis", "change_log", "computing", "catalog", "replica"};

struct Waits {
  Wait present = Wait::none;
  std::array<cache::Clock::duration, wait_names.size()> times{};  ///< By Wait, for the command in hand.
};

/// Counts the time for which it lives. One inside another counts nothing.
class Waiting {
 public:
  Waiting(Waits& waits, Wait kind) : waits_(waits), kind_(waits.present == Wait::none ? kind : Wait::none) {
    if (kind_ == Wait::none) return;
    waits_.present = kind_;
    began_ = cache::Clock::now();
  }
  Waiting(const Waiting&) = delete;
  ~Waiting() {
    if (kind_ == Wait::none) return;
    waits_.present = Wait::none;
    waits_.times[static_cast<std::size_t>(kind_)] += cache::Clock::now() - began_;
  }

 private:
  Waits& waits_;
  const Wait kind_;
  cache::Time began_;
};

}  // namespace rowstash::session
