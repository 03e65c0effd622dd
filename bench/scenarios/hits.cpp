// Reads that all hit, by tier and layout.
#include <fmt/core.h>

#include "client/workloads.hpp"
#include "harness/bench.hpp"

namespace rowstash::bench {
namespace {

constexpr std::size_t hot_items = 5000;

std::vector<Target> every_tier() {
  return {target::floor(),
          target::rowstash(),
          target::from_redis("packed"),
          target::from_redis("string"),
          target::from_redis("hash"),
          target::query_cache(),
          target::direct()};
}

void one_row(Bench& bench) {
  FixedReads load(bench.rig().server(), item_reads(hot_items));
  bench.compare(bench.rig(), "one row", load, every_tier(),
                {{"Rowstash", "floor", 1.18},
                 {"Rowstash", "query cache", 1. / 2},
                 {"Rowstash", "direct", 1. / 6},
                 {"Rowstash packed", "direct", 2. / 5},
                 {"Rowstash string", "direct", 2. / 3},
                 {"Rowstash hash", "direct", 1}});
}

void hundred_rows(Bench& bench) {
  std::vector<std::string> reads;
  for (std::size_t first = 0; first < item_count; first += 100)
    reads.push_back(query_command(
        fmt::format("SELECT id, version, name FROM items WHERE id BETWEEN {} AND {}", first, first + 99)));
  FixedReads load(bench.rig().server(), reads);
  bench.compare(
      bench.rig(), "100 rows", load, every_tier(),
      {{"Rowstash", "floor", 1.25}, {"Rowstash packed", "direct", 1. / 4}, {"Rowstash string", "direct", 1}});
}

void against_floor(Bench& bench, std::string work, std::size_t connections, bool prepared) {
  auto reads = item_reads(hot_items);
  for (std::size_t id = 0; prepared && id < reads.size(); ++id)
    reads[id] = execute_command({static_cast<std::int64_t>(id)});
  FixedReads load(bench.rig().server(), reads,
                  {.connections = connections, .prepared = prepared ? item_query("?") : ""});
  bench.compare(bench.rig(), std::move(work), load, {target::floor(), target::rowstash(), target::direct()},
                {{"Rowstash", "floor", 1.18}});
}

void prepared_row(Bench& bench) {
  against_floor(bench, "one row, prepared", 32, true);
}

void many_connections(Bench& bench) {
  against_floor(bench, "one row, 1,000 connections", 1000, false);
  against_floor(bench, "one row, prepared, 1,000 connections", 1000, true);
}

const Scenario one_row_scenario("goals", "one-row", "one row by key", one_row);
const Scenario hundred_rows_scenario("goals", "100-rows", "a range of 100 rows", hundred_rows);
const Scenario prepared_scenario("goals", "prepared", "one row by a prepared statement", prepared_row);
const Scenario many_scenario("goals", "connections", "one row, on 1,000 connections", many_connections);

}  // namespace
}  // namespace rowstash::bench
