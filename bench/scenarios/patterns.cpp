// Other ways in which apps read.
#include <fmt/core.h>

#include "client/workloads.hpp"
#include "harness/bench.hpp"

namespace rowstash::bench {
namespace {

void one_connection(Bench& bench) {
  FixedReads load(bench.rig().server(), item_reads(1000), {.connections = 1});
  bench.compare(bench.rig(), "one row, 1 connection", load,
                {target::floor(), target::rowstash(), target::direct()});
}

void short_connections(Bench& bench) {
  FixedReads load(bench.rig().server(), item_reads(1000), {.statements_per_connection = 10});
  bench.compare(bench.rig(), "a connection for each 10 reads", load, {target::rowstash(), target::direct()},
                {{"Rowstash", "direct", 0.55}});
}

void prepare_each(Bench& bench) {
  std::vector<std::string> reads(1000);
  for (std::size_t id = 0; id < reads.size(); ++id)
    reads[id] = execute_command({static_cast<std::int64_t>(id)});
  FixedReads load(bench.rig().server(), reads, {.prepared = item_query("?"), .prepares_each = true});
  bench.compare(bench.rig(), "a prepare, an execute and a close for each read", load,
                {target::rowstash(), target::direct()}, {{"Rowstash", "direct", 1. / 4}});
}

void heavy_report(Bench& bench) {
  std::vector<std::string> reads(4);
  for (std::size_t digit = 0; digit < reads.size(); ++digit)
    reads[digit] =
        query_command(fmt::format("SELECT LEFT(name, 1) AS initial, COUNT(*), MAX(name) FROM items WHERE "
                                  "name LIKE '%{}%' GROUP BY initial",
                                  digit));
  FixedReads load(bench.rig().server(), reads, {.connections = 8});
  // The short TTL runs out several times in a turn, which shows what expiry does to the tail.
  bench.compare(bench.rig(), "a report over 20,000 rows, 8 connections", load,
                {target::rowstash(), target::rowstash("Rowstash, TTL 500 ms", "[cache]\nttl = \"500ms\"\n"),
                 target::direct()});
}

void larger_than_memory(Bench& bench, std::string work, double skew) {
  FixedReads load(bench.rig().server(), item_reads(item_count / 2), {}, skew);
  bench.compare(bench.rig(), std::move(work), load,
                {target::rowstash("Rowstash, 2 MB tier", "[cache]\nmemory = \"2MB\"\n"), target::direct()});
}

const Scenario single_scenario("workloads", "1-connection", "one row, on one connection", one_connection);
const Scenario short_scenario("workloads", "reconnect", "a connection for each request", short_connections);
const Scenario prepare_scenario("workloads", "prepare-each", "a prepare for each read", prepare_each);
const Scenario report_scenario("workloads", "report", "a heavy report", heavy_report);
const Scenario large_scenario("workloads", "large-set", "five times the memory tier, read evenly",
                              [](Bench& bench) { larger_than_memory(bench, "10,000 keys, even", 0); });
const Scenario skewed_scenario("workloads", "skewed", "the same keys, by Zipf's law",
                               [](Bench& bench) { larger_than_memory(bench, "10,000 keys, Zipf", 1); });

}  // namespace
}  // namespace rowstash::bench
