// sysbench as an outside check. It does not judge the answers, and times only whole transactions.
#include <fmt/core.h>

#include <cmath>

#include "harness/bench.hpp"

namespace rowstash::bench {
namespace {

class Sysbench : public Load {
 public:
  /// With `cold_for`, each turn is the first so many seconds of a new proxy. The other targets are always
  /// warm.
  explicit Sysbench(std::string test, double cold_for = 0) : test_(std::move(test)), cold_for_(cold_for) {}

  std::string execute(const Endpoint& at, const test::CommandLine& rest) const {
    using test::operator+;
    return test::output_of(test::CommandLine{"sysbench", test_, "--mysql-host=" + at.host,
                                             fmt::format("--mysql-port={}", at.port),
                                             "--mysql-user=" + at.user, "--mysql-password=" + at.password,
                                             "--mysql-db=" + at.schema, "--table-size=2000",
                                             "--rand-type=uniform"} +
                           rest);
  }

  bool restarts_targets() const override { return cold_for_ > 0; }

  TurnTotals run(const Turn& turn) override {
    const auto for_seconds = [&](double seconds) {
      return execute(turn.endpoint, {"--threads=8", fmt::format("--time={}", std::ceil(seconds)), "run"});
    };
    const bool starts_cold = cold_for_ > 0 && turn.has_cache;
    if (turn.cold && cold_for_ == 0) for_seconds(1);
    turn.begin();
    const std::string output = for_seconds(starts_cold ? cold_for_ : turn.length.count() * 2);
    turn.end();
    const auto after = [&](std::string_view label) {
      const std::size_t at = output.find(label);
      if (at == std::string::npos) throw std::runtime_error("sysbench printed no totals:\n" + output);
      return std::stod(output.substr(at + label.size()));
    };
    return {.statements = static_cast<std::uint64_t>(after("queries:")),
            .reads = static_cast<std::uint64_t>(after("read:")),
            .elapsed = Seconds(after("total time:"))};
  }

 private:
  std::string test_;
  double cold_for_;
};

void run_sysbench(Bench& bench, const std::string& test, double cold_for, std::vector<Goal> goals) {
  Rig& rig = bench.rig();
  rig.query("DROP TABLE IF EXISTS sbtest1");
  Sysbench("oltp_common").execute(rig.server(), {"prepare"});
  Sysbench load(test, cold_for);
  const std::string when = cold_for > 0 ? fmt::format(", the first {} s", cold_for) : "";
  bench.compare(rig, "sysbench " + test + when, load,
                {target::rowstash(), target::haproxy(), target::direct()}, std::move(goals));
}

const Scenario point_scenario("workloads", "point-select", "sysbench's oltp_point_select",
                              [](Bench& bench) { run_sysbench(bench, "oltp_point_select", 0, {}); });
const Scenario read_only_scenario("workloads", "read-only", "sysbench's oltp_read_only, from a cold start",
                                  [](Bench& bench) {
                                    run_sysbench(bench, "oltp_read_only", 5, {{"Rowstash", "direct", 1}});
                                  });
const Scenario read_write_scenario(
    "goals", "read-write", "sysbench's oltp_read_write, from a cold start", [](Bench& bench) {
      run_sysbench(bench, "oltp_read_write", 5, {{"Rowstash", "HAProxy", 1.1}});
    });

}  // namespace
}  // namespace rowstash::bench
