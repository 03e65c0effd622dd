// Whether the proxy's time and memory keep in proportion when the work is ten times as large.
#include <fmt/core.h>

#include <algorithm>

#include "client/workloads.hpp"
#include "harness/bench.hpp"

namespace rowstash::bench {
namespace {

struct Cost {
  double cpu_ms = 0, megabytes = 0;
};

/// A new proxy's CPU for a miss and then a hit of each of some statements, and its memory's growth by then.
/// `statement` is given a number that must make it differ from the others.
Cost cost_of_reads(Rig& rig, const std::function<std::string(std::size_t)>& statement) {
  constexpr std::size_t count = 20;
  const auto rowstash = start_rowstash(rig);
  LoadConnection connection(rowstash->endpoint);
  connection.query(item_query("1"));
  const Seconds start = cpu_time(rowstash->proxy);
  const auto memory = static_cast<double>(resident_bytes(rowstash->proxy));
  for (std::size_t i = 0; i < 2 * count; ++i) connection.query(statement(i / 2));
  return {(cpu_time(rowstash->proxy) - start).count() * 1000 / count,
          (static_cast<double>(resident_bytes(rowstash->proxy)) - memory) / (1 << 20)};
}

void record_growth(Bench& bench, std::string what, std::size_t usual,
                   const std::function<Cost(std::size_t)>& cost_at) {
  const auto median_at = [&](std::size_t size) {
    std::vector<Cost> costs(bench.options().turns);
    for (Cost& cost : costs) cost = cost_at(size);
    std::ranges::sort(costs, {}, &Cost::cpu_ms);
    return costs[costs.size() / 2];
  };
  const Cost small = median_at(usual), large = median_at(10 * usual);
  bench.record({std::move(what),
                fmt::format("CPU {:.3g} to {:.3g} ms ({:.1f} x), memory {:.1f} to {:.1f} MB ({:.1f} x)",
                            small.cpu_ms, large.cpu_ms, large.cpu_ms / small.cpu_ms, small.megabytes,
                            large.megabytes, large.megabytes / small.megabytes),
                "at most 10 x",
                large.cpu_ms <= 10 * small.cpu_ms && large.megabytes <= 10 * small.megabytes});
}

std::string repeated(std::size_t count, std::string_view before_each) {
  std::string out;
  for (std::size_t i = 0; i < count; ++i) out += fmt::format("{}{}", before_each, 100'000 + i);
  return out;
}

void statement_growth(Bench& bench) {
  Rig& rig = bench.rig();
  record_growth(bench, "a statement of 2 KB, then 20 KB", 100, [&](std::size_t terms) {
    const std::string tail = repeated(terms, " AND id + 1 <> ");
    return cost_of_reads(rig, [&](std::size_t i) { return item_query(std::to_string(i)) + tail; });
  });
  record_growth(bench, "an IN list of 1,000 values, then 10,000", 1000, [&](std::size_t values) {
    const std::string tail = repeated(values, ",");
    return cost_of_reads(rig, [&](std::size_t i) {
      return fmt::format("SELECT name FROM items WHERE id IN ({}{})", i, tail);
    });
  });
  record_growth(bench, "a result of 1,000 rows, then 10,000", 1000, [&](std::size_t rows) {
    return cost_of_reads(rig, [&](std::size_t i) {
      return fmt::format("SELECT * FROM items WHERE id >= {} LIMIT {}", i, rows);
    });
  });
}

void catalog_growth(Bench& bench) {
  Rig rig({.flags = {"--innodb-file-per-table=0"}});
  std::size_t made = 0;
  const std::size_t usual = bench.scaled(1000);
  record_growth(bench, fmt::format("start-up with {} tables, then {}", usual, 10 * usual), usual,
                [&](std::size_t tables) {
                  for (; made < tables; ++made)
                    rig.query(fmt::format(
                        "CREATE TABLE t{} (id INT PRIMARY KEY, a INT, b VARCHAR(20), KEY (a))", made));
                  const auto rowstash = start_rowstash(rig);
                  return Cost{cpu_time(rowstash->proxy).count() * 1000,
                              static_cast<double>(resident_bytes(rowstash->proxy)) / (1 << 20)};
                });
}

const Scenario growth_scenario("bounds", "growth", "ten times the statement, IN list and result",
                               statement_growth);
const Scenario catalog_scenario("bounds", "catalog", "ten times the tables", catalog_growth);

}  // namespace
}  // namespace rowstash::bench
