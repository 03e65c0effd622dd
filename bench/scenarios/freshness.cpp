// What the choices of freshness cost and save.
#include <fmt/core.h>

#include "client/background_writer.hpp"
#include "client/workloads.hpp"
#include "harness/bench.hpp"

namespace rowstash::bench {
namespace {

void strict_hits(Bench& bench) {
  FixedReads load(bench.rig().server(), item_reads(5000));
  bench.compare(bench.rig(), "one row, strict", load,
                {target::rowstash("Rowstash", "[cache]\nstrict = true\n"), target::direct()},
                {{"Rowstash", "direct", 1. / 3}});
}

/// Each write stores the time, so the report's highest version tells how old it is.
void busy_report(Bench& bench) {
  using namespace std::chrono_literals;
  const std::string report = "SELECT MAX(a.version), SUM(CRC32(CONCAT(a.name, b.n))) FROM items a, few b";
  Rig rig;
  rig.query("CREATE TABLE few SELECT seq AS n FROM seq_1_to_20");
  const auto rowstash =
      start_rowstash(rig, fmt::format("[cache]\nmax_stale = '2s'\n[[pool]]\nuser = 'app'\npassword = '{}'\n",
                                      test::account_password));
  const auto began = Clock::now();
  const auto clock_ms = [began] { return (Clock::now() - began) / 1ms; };
  rig.query(report);
  const auto cost = clock_ms();
  std::size_t row = 0;
  const BackgroundWriter writer(rig.server(), 1ms, [&] {
    return fmt::format("UPDATE items SET version = {} WHERE id = {}", clock_ms(), ++row % item_count);
  });
  LoadConnection reader(rowstash->endpoint);
  std::this_thread::sleep_for(100ms);
  reader.query(report);

  const Seconds length = 20 * bench.options().turn_length;
  const std::int64_t joins = rig.status("Select_full_join");
  const std::uint64_t writes = writer.sent();
  std::int64_t oldest = 0, slowest = 0;
  for (const auto start = Clock::now(); Clock::now() - start < length; std::this_thread::sleep_for(2ms)) {
    const auto asked = clock_ms();
    oldest = std::max(oldest, asked - reader.query(report).number());
    slowest = std::max(slowest, clock_ms() - asked);
  }
  const double runs = static_cast<double>(rig.status("Select_full_join") - joins) / length.count();
  bench.record(
      {fmt::format("a report of {} ms under {:.0f} writes a second, with max_stale = \"2s\" and a pool", cost,
                   static_cast<double>(writer.sent() - writes) / length.count()),
       fmt::format("{:.2f} runs a second, oldest answer {} ms, slowest read {} ms", runs, oldest, slowest),
       "at most 1 run, at most 2000 ms, no read waits for a run",
       runs > 0 && runs <= 1 && oldest <= 2000 && slowest < cost / 2});
}

const Scenario strict_scenario("goals", "strict", "one row by key, with strict = true", strict_hits);
const Scenario stale_scenario("bounds", "max-stale", "a slow report on a busy table", busy_report);

}  // namespace
}  // namespace rowstash::bench
