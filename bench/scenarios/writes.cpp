// Reads and writes of single rows, over 5,000 keys.
#include <fmt/core.h>

#include "client/background_writer.hpp"
#include "client/workloads.hpp"
#include "harness/bench.hpp"

namespace rowstash::bench {
namespace {

void some_writes(Bench& bench, double share, std::vector<Goal> goals) {
  ItemTraffic load(bench.rig().server(), {.writes = share});
  FixedReads hits(bench.rig().server(), item_reads(1));
  bench.compare(bench.rig(), fmt::format("reads with {:g}% writes", share * 100), load,
                {target::floor_of(hits), target::rowstash(), target::query_cache(), target::direct()},
                std::move(goals));
}

void only_writes(Bench& bench) {
  ItemTraffic load(bench.rig().server(), {.writes = 1});
  bench.compare(bench.rig(), "only writes", load, {target::direct(), target::haproxy(), target::rowstash()},
                {{"Rowstash", "HAProxy", 1.1}});
}

/// One connection's updates, while another table gets updates of 20,000 rows straight at the server.
class BesideBulkWrites : public ItemTraffic {
 public:
  explicit BesideBulkWrites(const Endpoint& server)
      : ItemTraffic(server, {.writes = 1, .connections = 1}), server_(server) {}

  TurnTotals run(const Turn& turn) override {
    const BackgroundWriter bulk(server_, {}, [] { return "UPDATE bulk SET version = version + 1"; });
    return ItemTraffic::run(turn);
  }

 private:
  const Endpoint& server_;
};

void commit_beside_bulk_writes(Bench& bench) {
  Rig& rig = bench.rig();
  rig.query("CREATE OR REPLACE TABLE bulk (PRIMARY KEY (id)) SELECT * FROM items");
  BesideBulkWrites load(rig.server());
  bench.compare(rig, "a small commit, beside bulk writes", load, {target::direct(), target::rowstash()},
                {{"Rowstash", "direct", 2, Goal::Kind::p50_at_most}});
}

const Scenario bulk_scenario("goals", "beside-bulk", "a small commit, beside bulk writes",
                             commit_beside_bulk_writes);
const Scenario few_writes_scenario("goals", "1%-writes", "one row by key, with 1% updates", [](Bench& bench) {
  some_writes(bench, 0.01, {{"Rowstash", "floor", 1.7}});
});
const Scenario many_writes_scenario("workloads", "10%-writes", "one row by key, with 10% updates",
                                    [](Bench& bench) { some_writes(bench, 0.1, {}); });
const Scenario only_writes_scenario("goals", "only-writes", "updates by key", only_writes);

}  // namespace
}  // namespace rowstash::bench
