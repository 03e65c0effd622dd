// Reads that go to the server, where a cache can only cost.
#include "client/workloads.hpp"
#include "harness/bench.hpp"

namespace rowstash::bench {
namespace {

void uncached_reads(Bench& bench) {
  auto reads = item_reads(1000);
  for (auto& read : reads) read.insert(read.find(' '), " SQL_NO_CACHE");
  FixedReads load(bench.rig().server(), reads);
  bench.compare(bench.rig(), "a read that is not cached", load,
                {target::direct(), target::haproxy(), target::rowstash()}, {{"Rowstash", "HAProxy", 1.05}});
}

void unique_reads(Bench& bench) {
  ItemTraffic load(bench.rig().server(), {.never_repeat = true});
  bench.compare(bench.rig(), "reads that never repeat", load, {target::direct(), target::rowstash()},
                {{"Rowstash", "direct", 1.35}});
}

const Scenario uncached_scenario("goals", "uncached", "one row, with SQL_NO_CACHE", uncached_reads);
const Scenario unique_scenario("goals", "never-repeat", "reads that could be cached, each new", unique_reads);

}  // namespace
}  // namespace rowstash::bench
