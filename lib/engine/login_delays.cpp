#include "engine/login_delays.hpp"

#include <algorithm>
#include <vector>

namespace rowstash::engine {

std::optional<cache::Time> LoginDelays::attempt(const std::string& address, bool is_right, cache::Time now) {
  constexpr unsigned most_doublings = 8;
  if (!records_.contains(address)) {
    if (is_right) return now;
    make_room();
  }
  Record& record = records_[address];
  if (now - record.last_turn > remembered) record.failures = 0;
  cache::Time turn = std::max(now, record.last_turn);
  if (record.failures >= free_failures)
    turn +=
        std::min(longest_gap, first_gap * (1 << std::min(record.failures - free_failures, most_doublings)));
  if (turn - now > longest_delay) return std::nullopt;
  record = {is_right ? 0 : record.failures + 1, turn};
  if (is_right && turn == now) records_.erase(address);
  return turn;
}

// Half go at once, which keeps the cost of each attempt level.
void LoginDelays::make_room() {
  if (records_.size() < max_addresses) return;
  std::vector<cache::Time> turns;
  turns.reserve(records_.size());
  for (const auto& [address, record] : records_) turns.push_back(record.last_turn);
  const auto middle = turns.begin() + max_addresses / 2;
  std::ranges::nth_element(turns, middle);
  std::erase_if(records_, [&](const auto& one) { return one.second.last_turn <= *middle; });
}

}  // namespace rowstash::engine
