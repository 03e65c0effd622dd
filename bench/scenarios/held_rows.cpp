// What it costs to hold rows and to compute reads from them.
#include <fmt/core.h>

#include <thread>

#include "client/workloads.hpp"
#include "harness/bench.hpp"

namespace rowstash::bench {
namespace {

constexpr const char* holding = "admins = 'admin'\n[cache]\nhold_rows = true\n";

double figure_of(const RunningRowstash& rowstash, std::string_view name) {
  const test::Result stats = rowstash.process.connect({.user = "admin"}).query("ROWSTASH STATS");
  for (const test::Row& row : stats.rows)
    if (row.at(0) == name) return std::stod(row.at(1));
  throw std::runtime_error(fmt::format("no figure is called {}", name));
}

/// Returns once the read, in which `{}` is a new number each time, has been computed.
void await_computed(const RunningRowstash& rowstash, std::string_view form) {
  LoadConnection reader(rowstash.endpoint);
  const double before = figure_of(rowstash, R"(hits_total{tier="rows"})");
  for (int i = 1; figure_of(rowstash, R"(hits_total{tier="rows"})") == before; ++i) {
    if (i == 2000) throw std::runtime_error("the read was never computed");
    reader.query(fmt::format(fmt::runtime(form), -i));
  }
}

/// Each read is of one item by its id, and none repeats: the ids are spelt with ever more zeros before them.
class ReadsByKey : public Workload {
 public:
  explicit ReadsByKey(bool repeats) : Workload({.warm_up = item_count}), repeats_(repeats) {}

  void next(Sending& request) override {
    request.key = count_ * 7919 % (repeats_ ? 1000 : item_count);
    const std::size_t round = repeats_ ? 0 : count_ / item_count;
    ++count_;
    request.text = query_command(item_query(fmt::format("{:0{}}", request.key, 5 + round % 60)));
    request.command = request.text;
  }
  bool check(const Sending& /*request*/, const RawReply& reply, Clock::duration /*latency*/) override {
    return reply.row_count == 1;
  }

 private:
  const bool repeats_;
  std::size_t count_ = 0;
};

void never_seen(Bench& bench) {
  ReadsByKey repeated(true), unseen(false);
  Target plain_hit = target::rowstash("Rowstash, a plain hit");
  plain_hit.load = &repeated;
  bench.compare(
      bench.rig(), "one row by key, never seen", unseen,
      {target::rowstash("Rowstash", std::string(holding) + "memory = '16MB'"), plain_hit, target::direct()},
      {{"Rowstash", plain_hit.name, 2}});
}

void held_writes(Bench& bench) {
  const Target held{"Rowstash, held", [](Rig& rig, Load& /*load*/) -> std::unique_ptr<Running> {
                      auto rowstash = start_rowstash(rig, holding);
                      await_computed(*rowstash,
                                     "SELECT id, version, name FROM items WHERE id = 1 AND version <> {}");
                      return rowstash;
                    }};
  ItemTraffic load(bench.rig().server(), {.writes = 1});
  bench.compare(bench.rig(), "only writes, to a table that is held or not", load, {target::rowstash(), held},
                {{held.name, "Rowstash", 1.1}});
}

void make_table(Rig& rig, const std::string& name, std::size_t rows) {
  rig.query(
      fmt::format("CREATE OR REPLACE TABLE {} (id INT PRIMARY KEY, k INT, name CHAR(100), KEY (k)) "
                  "SELECT seq AS id, seq % 100 AS k, REPEAT('x', 100) AS name FROM seq_1_to_{}",
                  name, rows));
}

/// The slowest of one connection's hits while `work` runs, in milliseconds.
float slowest_hit_beside(const RunningRowstash& rowstash, const std::function<void()>& work) {
  LoadConnection reader(rowstash.endpoint);
  for (int i = 0; i < 100; ++i) reader.query(item_query("1"));
  float slowest = 0;
  {
    const std::jthread hitting([&](const std::stop_token& stop) {
      for (; !stop.stop_requested(); std::this_thread::sleep_for(std::chrono::microseconds(200))) {
        const Clock::time_point sent = Clock::now();
        reader.query(item_query("1"));
        slowest = std::max(slowest, microseconds(Clock::now() - sent) / 1000);
      }
    });
    work();
  }
  return slowest;
}

void held_stalls(Bench& bench) {
  const std::size_t count = bench.scaled(200'000);
  make_table(bench.rig(), "many", count);
  std::vector<float> loading, computing;
  for (unsigned turn = 0; turn < bench.options().turns; ++turn) {
    const auto rowstash = start_rowstash(bench.rig(), holding);
    move_to_core(rowstash->proxy, Core::any);
    const std::string report = "SELECT k, COUNT(*), MAX(name) FROM many WHERE id <> {} GROUP BY k ORDER BY k";
    LoadConnection reader(rowstash->endpoint);
    reader.query(fmt::format(fmt::runtime(report), 0));
    loading.push_back(slowest_hit_beside(*rowstash, [&] {
      while (figure_of(*rowstash, "held_rows") < static_cast<double>(count))
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }));
    await_computed(*rowstash, report);
    computing.push_back(
        slowest_hit_beside(*rowstash, [&] { reader.query(fmt::format(fmt::runtime(report), 1)); }));
  }
  for (const auto& [what, stalls] : {std::pair{"loaded", &loading}, {"grouped", &computing}})
    bench.record({fmt::format("the slowest hit while {} rows are {}", count, what),
                  fmt::format("median {:.1f} ms, worst {:.1f} ms of {}", quantile(*stalls, 0.5),
                              quantile(*stalls, 1), stalls->size()),
                  "median under 5 ms", quantile(*stalls, 0.5) < 5});
}

// Each table is read for longer than the one before, so that it comes to be worth more and takes the place of
// others.
void held_memory(Bench& bench) {
  constexpr std::size_t tables = 40, megabyte = 1 << 20, bytes_of_a_row = 160;
  const std::size_t bound = bench.scaled(32) * megabyte;
  for (std::size_t i = 0; i < tables; ++i)
    make_table(bench.rig(), fmt::format("part{}", i), 10 * bound / tables / bytes_of_a_row);
  const auto rowstash = start_rowstash(
      bench.rig(),
      fmt::format("admins = 'admin'\n[cache]\nmemory = '1MB'\nrow_memory = '{}MB'", bound / megabyte));
  LoadConnection reader(rowstash->endpoint);
  for (int i = 0; i < 2000; ++i)
    reader.query(fmt::format("SELECT CRC32(name) FROM items WHERE CRC32(id) > 0 AND id = {}", i));
  const std::size_t before = resident_bytes(rowstash->proxy);
  std::size_t most = 0;
  for (std::size_t i = 0, number = 0; i < tables; ++i) {
    for (std::size_t read = 0; read < 10 + 2 * i; ++read) {
      reader.query(fmt::format("SELECT MAX(name) FROM part{} WHERE id <> {}", i, ++number));
      most = std::max(most, resident_bytes(rowstash->proxy));
    }
  }
  const double share = static_cast<double>(most - before) / static_cast<double>(bound);
  bench.record({fmt::format("growth of memory with {} MB of rows on offer, over {:.0f} loads",
                            10 * bound / megabyte, figure_of(*rowstash, "row_loads_total")),
                fmt::format("{:.2f} x row_memory", share), "at most 1.1", share <= 1.1});
  for (std::size_t i = 0; i < tables; ++i) bench.rig().query(fmt::format("DROP TABLE part{}", i));
}

const Scenario never_seen_scenario("features", "held-reads", "reads by key that were never seen", never_seen);
const Scenario held_writes_scenario("features", "held-writes", "updates of a table that is held",
                                    held_writes);
const Scenario held_stalls_scenario("bounds", "held-stall",
                                    "hits beside a load, and beside a large computed read", held_stalls);
const Scenario held_memory_scenario("bounds", "held-memory", "ten times as many rows as row_memory holds",
                                    held_memory);

}  // namespace
}  // namespace rowstash::bench
