// Increments of a few hot rows, with both Redis and the server flushing every commit to disk.
#include <fmt/core.h>

#include "harness/bench.hpp"

namespace rowstash::bench {
namespace {

class HotIncrements : public Workload {
 public:
  static constexpr std::size_t row_count = 10;

  HotIncrements() : Workload({.connections = 32, .warm_up = 320}) {}

  bool restarts_targets() const override { return true; }

  /// A proxy is killed after its turn, so its queue is drained first, by a read that has to wait for it.
  TurnTotals run(const Turn& turn) override {
    TurnTotals tally = Workload::run(turn);
    LoadConnection(turn.endpoint).query("SELECT SUM(gold) FROM teams");
    return tally;
  }

  void next(Sending& request) override {
    request.text =
        query_command(fmt::format("UPDATE teams SET gold = gold + 1 WHERE id = {}", sent_++ % row_count));
    request.command = request.text;
    request.is_read = false;
  }

  bool check(const Sending& /*request*/, const RawReply& /*reply*/, Clock::duration /*latency*/) override {
    ++acknowledged_;
    return true;
  }

  std::uint64_t acknowledged() const { return acknowledged_; }

 private:
  std::uint64_t sent_ = 0, acknowledged_ = 0;
};

void hot_increments(Bench& bench) {
  Rig rig({.durable = true});
  rig.query("CREATE TABLE teams (id INT PRIMARY KEY, gold BIGINT NOT NULL DEFAULT 0)");
  rig.query(fmt::format("INSERT INTO teams (id) SELECT seq FROM seq_0_to_{}", HotIncrements::row_count - 1));
  const std::string config =
      fmt::format("[write_behind]\nmysql = '{}/bench'\ntables = ['bench.teams']", rig.database().url("app"));
  const test::RedisOptions durable{.flags = {"--appendonly", "yes", "--appendfsync", "always"}};

  HotIncrements load;
  const Comparison result = bench.compare(rig, "increments of 10 hot rows, flushed to disk", load,
                                          {target::direct(), target::rowstash("Rowstash", config, durable)},
                                          {{"Rowstash", "direct", 5, Goal::Kind::rate_at_least}});
  for (const TargetResult& row : result.rows)
    if (row.target == "Rowstash")
      bench.record({"write-behind: the server's writes for 100 increments",
                    fmt::format("{:.2f}", row.server_writes * 100), "at most 10", row.server_writes <= 0.1});
  const auto stored = static_cast<std::uint64_t>(rig.query("SELECT SUM(gold) FROM teams").number());
  bench.record({"write-behind: increments on the server",
                fmt::format("{} of {}", stored, load.acknowledged()), "all that were acknowledged",
                stored == load.acknowledged()});
}

const Scenario write_behind_scenario("features", "write-behind", "32 clients add to 10 rows, durably",
                                     hot_increments);

}  // namespace
}  // namespace rowstash::bench
