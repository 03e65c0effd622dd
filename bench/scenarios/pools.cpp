// Clients that share server connections.
#include <fmt/core.h>

#include "client/workloads.hpp"
#include "harness/bench.hpp"

namespace rowstash::bench {
namespace {

Target pooled(std::size_t size) {
  return target::rowstash(
      "Rowstash, pool",
      fmt::format("max_connections = 20000\n[[pool]]\nuser = 'app'\npassword = '{}'\nsize = {}\n",
                  test::account_password, size));
}

void pooled_short_connections(Bench& bench) {
  FixedReads load(bench.rig().server(), item_reads(1000), {.statements_per_connection = 10});
  bench.compare(bench.rig(), "a pooled login for each 10 reads", load, {pooled(20), target::direct()},
                {{"Rowstash, pool", "direct", 0.3}});
}

void pooled_uncached_reads(Bench& bench) {
  auto reads = item_reads(1000);
  for (auto& read : reads) read.insert(read.find(' '), " SQL_NO_CACHE");
  FixedReads load(bench.rig().server(), reads);
  bench.compare(bench.rig(), "a pooled read that is not cached", load, {target::rowstash(), pooled(20)},
                {{"Rowstash, pool", "Rowstash", 1.05}});
}

// Any error ends the scenario, and a stale read fails the run.
void pooled_crowd(Bench& bench) {
  const std::size_t clients = bench.scaled(10'000);
  ItemTraffic load(bench.rig().server(), {.writes = 0.1, .connections = clients});
  bench.compare(bench.rig(), fmt::format("{} clients on 20 connections, 10% writes", clients), load,
                {pooled(20)});
}

const Scenario pooled_short_scenario("goals", "pool-reconnect", "a pooled login for each request",
                                     pooled_short_connections);
const Scenario pooled_uncached_scenario("goals", "pool-uncached",
                                        "one row, with SQL_NO_CACHE, through a pool", pooled_uncached_reads);
const Scenario pooled_crowd_scenario("workloads", "pool-crowd", "10,000 clients on 20 server connections",
                                     pooled_crowd);

}  // namespace
}  // namespace rowstash::bench
