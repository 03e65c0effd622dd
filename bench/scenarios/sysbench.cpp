// sysbench as an outside check. It does not judge the answers, and times only whole transactions.
#include <fmt/core.h>

#include <cmath>

#include "harness/bench.hpp"

namespace rowstash::bench {
namespace {

class Sysbench : public Load {
 public:
  explicit Sysbench(std::string test) : test_(std::move(test)) {}

  std::string execute(const Endpoint& at, const test::Command& rest) const {
    using test::operator+;
    return test::output_of(test::Command{"sysbench", test_, "--mysql-host=" + at.host,
                                         fmt::format("--mysql-port={}", at.port), "--mysql-user=" + at.user,
                                         "--mysql-password=" + at.password, "--mysql-db=" + at.schema,
                                         "--table-size=2000", "--rand-type=uniform"} +
                           rest);
  }

  bool restarts_targets() const override { return test_ == "oltp_read_write"; }

  TurnTotals run(const Turn& turn) override {
    const auto for_seconds = [&](double seconds) {
      return execute(turn.endpoint, {"--threads=8", fmt::format("--time={}", std::ceil(seconds)), "run"});
    };
    // Long enough to fill thousands of ranges, or to learn that under writes they are not worth it.
    if (turn.cold) for_seconds(test_ == "oltp_point_select" ? 1 : 15);
    turn.begin();
    const std::string output = for_seconds(turn.length.count());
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
};

void run_sysbench(Bench& bench) {
  Rig& rig = bench.rig();
  rig.query("DROP TABLE IF EXISTS sbtest1");
  Sysbench("oltp_common").execute(rig.server(), {"prepare"});
  for (const std::string test : {"oltp_point_select", "oltp_read_only", "oltp_read_write"}) {
    Sysbench load(test);
    bench.compare(rig, "sysbench " + test, load, {target::rowstash(), target::direct()});
  }
}

const Scenario sysbench_scenario("workloads", "sysbench", "three of its OLTP tests", run_sysbench);

}  // namespace
}  // namespace rowstash::bench
