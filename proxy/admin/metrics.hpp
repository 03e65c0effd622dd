// Every number that the proxy reports, for Prometheus and for ROWSTASH STATS.
#pragma once

#include "engine/counters.hpp"
#include "proxy/services.hpp"

namespace rowstash::proxy::admin {

using engine::Counters;
using engine::Latency;

/// The sum of all workers' counters.
io::Task<Counters> gather_counters(Services& services);

std::uint64_t total_hits(const Counters& counters);
/// They are among the misses.
std::uint64_t hits_sent_to_verify(const Counters& counters);
std::uint64_t total_count(const Latency& latency);
/// How long ago the change log was last known to be complete.
std::chrono::duration<double> log_lag(const Services& services);

/// In Prometheus's text format. Names and labels are the proxy's own words, but for the users of pools.
std::string prometheus_text(const Services& services, const Counters& counters);
shortcut::Report stats_report(const Services& services, const Counters& counters);

}  // namespace rowstash::proxy::admin
