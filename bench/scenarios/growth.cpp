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

/// A new proxy's CPU and growth from filling some entries, hearing of rows that change the column which they
/// read but none of their results, and serving them again.
Cost cost_of_second_looks(Rig& rig, std::size_t entries, std::size_t changes) {
  constexpr std::size_t rows_per_write = 50;
  const auto rowstash = start_rowstash(rig, "[cache]\nrow_memory = '0'\n");
  LoadConnection connection(rowstash->endpoint);
  // Few entries are slow reads, or a look at so many changes would not be worth taking.
  const auto read = [&](std::size_t i) {
    connection.query(
        fmt::format("SELECT SUM(version), {} FROM items WHERE id {} < 10", i, entries < 100 ? "+ 0" : ""));
  };
  connection.query(item_query("1"));
  const Seconds start = cpu_time(rowstash->proxy);
  const auto memory = static_cast<double>(resident_bytes(rowstash->proxy));
  for (std::size_t i = 0; i < 2 * entries; ++i) read(i / 2);
  for (std::size_t id = 100; id < 100 + changes; id += rows_per_write)
    connection.query(
        fmt::format("UPDATE items SET version = version + 1 WHERE id >= {} LIMIT {}", id, rows_per_write));
  const auto misses = [&] {
    return std::stod(connection.query("SHOW SESSION STATUS LIKE 'Com_select'").table().at(0).at(1));
  };
  const double before = misses();
  for (std::size_t i = 0; i < entries; ++i) read(i);
  const Cost cost{(cpu_time(rowstash->proxy) - start).count() * 1000,
                  (static_cast<double>(resident_bytes(rowstash->proxy)) - memory) / (1 << 20)};
  const double kept = static_cast<double>(entries) - (misses() - before);
  if (kept < 0.9 * static_cast<double>(entries))
    throw std::runtime_error(
        fmt::format("only {} of {} entries outlasted {} changes", kept, entries, changes));
  return cost;
}

void history_growth(Bench& bench) {
  Rig& rig = bench.rig();
  record_growth(bench, "200 changes since 20 entries were filled, then 2,000", 200,
                [&](std::size_t changes) { return cost_of_second_looks(rig, 20, changes); });
  record_growth(bench, "1,000 entries on a table with 50 changes, then 10,000", 1000,
                [&](std::size_t entries) { return cost_of_second_looks(rig, entries, 50); });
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
const Scenario history_scenario("bounds", "history", "ten times the changes, and the entries on one table",
                                history_growth);
const Scenario catalog_scenario("bounds", "catalog", "ten times the tables", catalog_growth);

}  // namespace
}  // namespace rowstash::bench
