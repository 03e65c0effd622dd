// How long a direct write takes to show, and how long a large result holds up other connections.
#include <fmt/core.h>

#include <algorithm>

#include "client/workloads.hpp"
#include "harness/bench.hpp"

namespace rowstash::bench {
namespace {

void direct_write_delay(Bench& bench) {
  Rig& rig = bench.rig();
  const auto rowstash = start_rowstash(rig);
  LoadConnection reader(rowstash->endpoint);
  const std::string read = "SELECT version FROM items WHERE id = 1";
  std::int64_t version = reader.query(read).number();
  std::vector<float> delays;
  while (delays.size() < bench.scaled(2000)) {
    // A write counts only if the value that it replaces is being served from the cache.
    std::int64_t server_reads = 0;
    for (int tries = 0; server_reads != rig.status("Com_select"); ++tries) {
      if (tries == 10'000) throw std::runtime_error("the read never became a hit");
      server_reads = rig.status("Com_select");
      reader.query(read);
    }
    rig.query(fmt::format("UPDATE items SET version = {} WHERE id = 1", ++version));
    const auto acknowledged = Clock::now();
    while (reader.query(read).number() != version) continue;
    delays.push_back(microseconds(Clock::now() - acknowledged) / 1000);
  }
  const double p99 = quantile(delays, 0.99);
  bench.record({"from a direct write's OK until a cached read shows it",
                fmt::format("p50 {:.2f} ms, p99 {:.2f} ms", quantile(delays, 0.5), p99), "p99 at most 5 ms",
                p99 <= 5});
}

/// One connection reads large results while the other hits one row.
class BesideLargeReads : public Workload {
 public:
  static constexpr std::size_t rows = 10'000;

  explicit BesideLargeReads(bool fills) : Workload({.connections = 2, .warm_up = 1000}), fills_(fills) {}

  void next(Sending& request) override {
    // A result that is filled is read once more, since a shape that never repeats stops being filled.
    const std::size_t first = fills_ && request.connection == 0 ? large_reads_++ / 2 % rows : 0;
    request.text =
        query_command(request.connection == 0
                          ? fmt::format("SELECT id, version, name FROM items WHERE id BETWEEN {} AND {}",
                                        first, first + rows - 1)
                          : item_query("1"));
    request.command = request.text;
  }

  bool check(const Sending& request, const RawReply& reply, Clock::duration latency) override {
    if (request.connection != 0)
      slowest_ = std::max(slowest_, microseconds(latency) / 1000);
    else if (!fills_ || large_reads_ % 2 == 0)
      stalls.push_back(std::exchange(slowest_, 0));
    return reply.row_count == (request.connection == 0 ? rows : 1);
  }

  std::vector<float> stalls;  ///< The slowest hit beside each large result, in milliseconds.

 private:
  bool fills_;
  std::size_t large_reads_ = 0;
  float slowest_ = 0;
};

void large_result_stall(Bench& bench) {
  for (const bool fills : {true, false}) {
    // The tier is too small for the large result, so that comes from Redis. The proxy gets the client's core:
    // on the servers' a hit would wait for the scheduler, not for the proxy.
    const auto rowstash = start_rowstash(bench.rig(), "[cache]\nmemory = \"1MB\"\n");
    move_to_core(rowstash->proxy, Core::client);
    BesideLargeReads load(fills);
    const TurnTotals tally =
        load.run({rowstash->endpoint, 2 * bench.options().turn_length, true, [&] { load.stalls.clear(); }});
    if (tally.stale != 0U) throw std::runtime_error("a result had the wrong number of rows");
    const double usual = quantile(load.stalls, 0.5);
    bench.record({fmt::format("the slowest hit while 10,000 rows are {} Redis",
                              fills ? "filled into and read from" : "read from"),
                  fmt::format("median {:.1f} ms, worst {:.1f} ms of {} results", usual,
                              quantile(load.stalls, 1), load.stalls.size()),
                  "median at most 5 ms", usual <= 5});
  }
}

const Scenario lag_scenario("bounds", "lag", "the delay until a direct write shows", direct_write_delay);
const Scenario stall_scenario("bounds", "stall", "hits beside a 10,000-row result", large_result_stall);

}  // namespace
}  // namespace rowstash::bench
