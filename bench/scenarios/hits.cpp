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
  bench.compare(bench.rig(), "one row", load, every_tier(), {{"Rowstash", "floor", 1.12}});
}

void hundred_rows(Bench& bench) {
  std::vector<std::string> reads;
  for (std::size_t first = 0; first < item_count; first += 100)
    reads.push_back(query_command(
        fmt::format("SELECT id, version, name FROM items WHERE id BETWEEN {} AND {}", first, first + 99)));
  FixedReads load(bench.rig().server(), reads);
  bench.compare(bench.rig(), "100 rows", load, every_tier(),
                {{"Rowstash", "floor", 1.15}, {"Rowstash string", "direct", 0.8}});
}

void against_floor(Bench& bench, std::string work, std::size_t connections, bool prepared) {
  auto reads = item_reads(hot_items);
  for (std::size_t id = 0; prepared && id < reads.size(); ++id)
    reads[id] = execute_command({static_cast<std::int64_t>(id)});
  FixedReads load(bench.rig().server(), reads,
                  {.connections = connections, .prepared = prepared ? item_query("?") : ""});
  bench.compare(bench.rig(), std::move(work), load, {target::floor(), target::rowstash()},
                {{"Rowstash", "floor", connections > 32 ? 1.25 : 1.12}});
}

/// Each read has a comment of its own, before it or after it, as tracing adds.
class TracedReads : public FixedReads {
 public:
  using FixedReads::FixedReads;

  void next(Sending& request) override {
    FixedReads::next(request);
    const std::string comment = fmt::format("/*traceparent='00-{0:032x}-{0:016x}-01'*/", ++sent_);
    const std::string_view sql = request.command.substr(1);
    request.text = query_command(sent_ % 2 == 0 ? fmt::format("{} {}", comment, sql)
                                                : fmt::format("{} {}", sql, comment));
    request.command = request.text;
  }

 private:
  std::uint64_t sent_ = 0;
};

void traced_row(Bench& bench) {
  TracedReads load(bench.rig().server(), item_reads(hot_items));
  bench.compare(bench.rig(), "one row, with a comment that varies", load,
                {target::floor(), target::rowstash()}, {{"Rowstash", "floor", 1.2}});
}

void row_over_tls(Bench& bench) {
  FixedReads load(bench.rig().server(), item_reads(hot_items), {.tls = true});
  bench.compare(bench.rig(), "one row, over TLS", load, {target::floor(), target::rowstash()},
                {{"Rowstash", "floor", 1.2}});
}

void row_on_two_threads(Bench& bench) {
  FixedReads load(bench.rig().server(), item_reads(hot_items));
  bench.compare(bench.rig(), "one row, by threads", load, {target::rowstash(), target::two_threads()});
}

void row_after_a_pause(Bench& bench) {
  FixedReads load(bench.rig().server(), item_reads(hot_items),
                  {.connections = 1, .pause = std::chrono::milliseconds(1)});
  bench.compare(bench.rig(), "one row, 1 connection that pauses 1 ms", load,
                {target::floor(), target::rowstash(), target::direct()});
}

void prepared_row(Bench& bench) {
  against_floor(bench, "one row, prepared", 32, true);
}

void many_connections(Bench& bench) {
  against_floor(bench, "one row, 400 connections", 400, false);
  against_floor(bench, "one row, 1,000 connections", 1000, false);
}

const Scenario one_row_scenario("goals", "one-row", "one row by key", one_row);
const Scenario hundred_rows_scenario("goals", "100-rows", "a range of 100 rows", hundred_rows);
const Scenario prepared_scenario("goals", "prepared", "one row by a prepared statement", prepared_row);
const Scenario traced_scenario("goals", "comment", "one row, with a comment that varies", traced_row);
const Scenario tls_scenario("goals", "tls", "one row, over TLS", row_over_tls);
const Scenario threads_scenario("workloads", "two-threads", "one row, from two threads", row_on_two_threads);
const Scenario pause_scenario("workloads", "pauses", "one row, on a connection that pauses",
                              row_after_a_pause);
const Scenario many_scenario("goals", "connections", "one row, on 400 and 1,000 connections",
                             many_connections);

}  // namespace
}  // namespace rowstash::bench
