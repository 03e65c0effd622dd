// Reads and writes of single rows, over 5,000 keys.
#include <fmt/core.h>

#include "client/workloads.hpp"
#include "harness/bench.hpp"

namespace rowstash::bench {
namespace {

void some_writes(Bench& bench, double share, std::vector<Goal> goals) {
  ItemTraffic load(bench.rig().server(), {.writes = share});
  bench.compare(bench.rig(), fmt::format("reads with {:g}% writes", share * 100), load,
                {target::rowstash(), target::query_cache(), target::direct()}, std::move(goals));
}

void only_writes(Bench& bench) {
  ItemTraffic load(bench.rig().server(), {.writes = 1});
  bench.compare(bench.rig(), "only writes", load, {target::direct(), target::rowstash()},
                {{"Rowstash", "direct", 1.4}});
}

const Scenario few_writes_scenario("goals", "1%-writes", "one row by key, with 1% updates", [](Bench& bench) {
  some_writes(bench, 0.01, {{"Rowstash", "direct", 1. / 5}});
});
const Scenario many_writes_scenario("workloads", "10%-writes", "one row by key, with 10% updates",
                                    [](Bench& bench) { some_writes(bench, 0.1, {}); });
const Scenario only_writes_scenario("goals", "only-writes", "updates by key", only_writes);

}  // namespace
}  // namespace rowstash::bench
