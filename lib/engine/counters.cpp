#include "engine/counters.hpp"

namespace rowstash::engine {

void Latency::add(const Latency& more) {
  for (std::size_t i = 0; i < bucket_count; ++i) buckets[i] += more.buckets[i];
  sum += more.sum;
}

std::uint64_t Counters::reads() const {
  std::uint64_t count = 0;
  for (const std::uint64_t in_tier : hits) count += in_tier;
  for (const auto& [reason, for_reason] : misses) count += for_reason;
  return count;
}

void Counters::add(const Counters& more) {
  for (std::size_t i = 0; i < hits.size(); ++i) hits[i] += more.hits[i];
  for (std::size_t i = 0; i < answered.size(); ++i) answered[i] += more.answered[i];
  for (const auto& [code, count] : more.misses) misses[code] += count;
  for (const auto field :
       {&Counters::other_commands, &Counters::old_changed, &Counters::old_lagging, &Counters::old_drifting,
        &Counters::old_down, &Counters::refreshes, &Counters::fills, &Counters::verified,
        &Counters::harmless_looks, &Counters::stale_looks, &Counters::needless, &Counters::mismatches,
        &Counters::hits_after_locking, &Counters::logins, &Counters::failed_logins,
        &Counters::broken_connections})
    this->*field += more.*field;
  saved += more.saved;
  probe_time += more.probe_time;
  probe_timings.add(more.probe_timings);
  spent += more.spent;
  would_save += more.would_save;
  hit_latency.add(more.hit_latency);
  server_latency.add(more.server_latency);
}

}  // namespace rowstash::engine
