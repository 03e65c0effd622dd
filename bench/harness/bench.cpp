#include "harness/bench.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace rowstash::bench {
namespace {

/// The counters that a turn is judged by, which are all kept outside the target.
struct Usage {
  Seconds server{}, proxy{}, redis{};
  std::int64_t reads = 0, writes = 0;

  void read_clocks(Rig& rig, const Running& running) {
    if (running.uses_server) server = cpu_time(rig.database().process().pid());
    if (running.proxy != 0) proxy = cpu_time(running.proxy);
    if (running.redis != 0) redis = cpu_time(running.redis);
  }

  void read_status(Rig& rig) {
    // MariaDB counts its query cache's hits among the SELECTs.
    reads = rig.status("Com_select") - rig.status("Qcache_hits");
    writes = rig.status("Com_update") + rig.status("Com_insert");
  }
};

TargetResult take_turn(Rig& rig, Load& load, const Running& running, Seconds length, bool cold) {
  Usage before, after;
  const auto begin = [&] {
    before.read_status(rig);
    before.read_clocks(rig, running);
  };
  const auto end = [&] {
    after.read_clocks(rig, running);
    after.read_status(rig);
  };
  const TurnTotals tally = load.run({running.endpoint, length, cold, begin, end, running.has_cache});

  const auto statements = static_cast<double>(std::max<std::uint64_t>(tally.statements, 1));
  const auto each = [&](Seconds used) { return used.count() * 1e6 / statements; };
  TargetResult row{.rate = statements / tally.elapsed.count(),
                   .proxy_cpu = each(after.proxy - before.proxy),
                   .redis_cpu = each(after.redis - before.redis),
                   .server_writes = static_cast<double>(after.writes - before.writes) / statements};
  row.cpu = each(after.server - before.server) + row.proxy_cpu + row.redis_cpu;
  if (!tally.latencies.empty()) {
    row.p50 = quantile(tally.latencies, 0.5);
    row.p99 = quantile(tally.latencies, 0.99);
  }
  if (!running.uses_server) return row;
  row.stale = tally.stale;
  if (tally.reads != 0)
    row.hit_rate =
        std::max(0.0, 1 - static_cast<double>(after.reads - before.reads) / static_cast<double>(tally.reads));
  return row;
}

TargetResult medians(std::string target, const std::vector<TargetResult>& turns) {
  const auto median = [&](auto field) {
    std::vector<float> values;
    for (const TargetResult& turn : turns)
      if (const std::optional<double> value = turn.*field) values.push_back(static_cast<float>(*value));
    return values.empty() ? std::nullopt : std::optional(quantile(values, 0.5));
  };
  TargetResult row{std::move(target)};
  for (const auto field : {&TargetResult::rate, &TargetResult::cpu, &TargetResult::proxy_cpu,
                           &TargetResult::redis_cpu, &TargetResult::server_writes})
    row.*field = median(field).value_or(0);
  for (const auto field : {&TargetResult::p50, &TargetResult::p99, &TargetResult::hit_rate})
    row.*field = median(field);
  for (const TargetResult& turn : turns)
    if (turn.stale) row.stale = row.stale.value_or(0) + *turn.stale;
  return row;
}

}  // namespace

std::size_t Bench::scaled(std::size_t size) const {
  return std::max<std::size_t>(1, static_cast<std::size_t>(static_cast<double>(size) * options_.scale));
}

Rig& Bench::rig() {
  if (!rig_) rig_ = std::make_unique<Rig>();
  return *rig_;
}

Comparison Bench::compare(Rig& rig, std::string work, Load& load, std::vector<Target> targets,
                          std::vector<Goal> goals) {
  const auto left_out = [&](const std::string& name) {
    return !options_.only.empty() && std::ranges::count(options_.only, name) == 0;
  };
  targets.insert(targets.end(), options_.endpoints.begin(), options_.endpoints.end());
  std::erase_if(targets, [&](const Target& target) { return left_out(target.name); });
  std::erase_if(goals, [&](const Goal& goal) { return left_out(goal.target) || left_out(goal.baseline); });

  std::vector<std::unique_ptr<Running>> running(targets.size());
  std::vector<std::vector<TargetResult>> turns(targets.size());
  for (unsigned turn = 1; turn <= options_.turns; ++turn) {
    std::string progress = fmt::format("{}, turn {}, CPU us:", work, turn);
    for (std::size_t i = 0; i < targets.size(); ++i) {
      const bool cold = !running[i];
      Load& sent = targets[i].load != nullptr ? *targets[i].load : load;
      if (cold) {
        const OnCore pinned(Core::servers);
        running[i] = targets[i].start(rig, sent);
      }
      turns[i].push_back(take_turn(rig, sent, *running[i], options_.turn_length, cold));
      if (targets[i].changes_server || load.restarts_targets()) running[i].reset();
      progress += fmt::format("  {} {:.2f}", targets[i].name, turns[i].back().cpu);
    }
    fmt::print(stderr, "{}\n", progress);
  }

  Comparison comparison{.work = std::move(work), .goals = std::move(goals)};
  for (std::size_t i = 0; i < targets.size(); ++i)
    comparison.rows.push_back(medians(targets[i].name, turns[i]));
  return report_.comparisons.emplace_back(std::move(comparison));
}

void Bench::record(Figure bound) {
  fmt::print(stderr, "{}: {}\n", bound.what, bound.figure);
  report_.bounds.push_back(std::move(bound));
}

Scenario::Scenario(Group group, std::string_view name, std::string_view summary, void (*run)(Bench&))
    : group(group), name(name), summary(summary), run(run) {
  all().push_back(this);
}

std::vector<const Scenario*>& Scenario::all() {
  static std::vector<const Scenario*> scenarios;
  return scenarios;
}

std::unique_ptr<RunningRowstash> start_rowstash(Rig& rig, std::string config) {
  const OnCore pinned(Core::servers);
  return std::make_unique<RunningRowstash>(rig, std::move(config));
}

}  // namespace rowstash::bench
