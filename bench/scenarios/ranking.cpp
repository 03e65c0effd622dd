// A player's rank among a million, while scores change.
#include <fmt/core.h>

#include <algorithm>
#include <future>
#include <random>
#include <thread>

#include "harness/bench.hpp"
#include "support/eventually.hpp"

namespace rowstash::bench {
namespace {

constexpr std::size_t ranked_players = 1'000'000;
constexpr double score_updates_per_second = 500;

std::string rank_query(std::uint64_t player) {
  return fmt::format(
      "SELECT COUNT(*) + 1 FROM players WHERE score > (SELECT score FROM players WHERE id = {})", player);
}

/// One connection reads the ranks of random players. Another updates scores at a fixed rate, through the same
/// target. Once it has stopped, one more rank is checked against the server.
class RankReads : public Load {
 public:
  RankReads(Rig& rig, std::size_t players) : rig_(rig), players_(players) {}

  TurnTotals run(const Turn& turn) override {
    LoadConnection reader(turn.endpoint), writer(turn.endpoint);
    reader.query(rank_query(any_player(reads_)));
    writer.query("DO 0");
    TurnTotals tally;
    turn.begin();
    const Clock::time_point start = Clock::now();
    auto updates = std::async(std::launch::async, [&] { return update_scores(writer, start, turn.length); });
    do {
      const Clock::time_point sent = Clock::now();
      reader.query(rank_query(any_player(reads_)));
      tally.latencies.push_back(microseconds(Clock::now() - sent));
      tally.elapsed = Clock::now() - start;
    } while (tally.elapsed < turn.length);
    slowest_updates_ = std::min(slowest_updates_, updates.get());
    turn.end();
    tally.reads = tally.statements = tally.latencies.size();
    const std::string last = rank_query(last_updated_);
    tally.stale = reader.query(last).number() == rig_.query(last).number() ? 0 : 1;
    return tally;
  }

  /// Updates a second, in the turn that had the fewest.
  double slowest_updates() const { return slowest_updates_; }

 private:
  std::uint64_t any_player(std::mt19937_64& random) const { return 1 + random() % players_; }

  double update_scores(LoadConnection& connection, Clock::time_point start, Seconds length) {
    const Seconds interval(1 / score_updates_per_second);
    int count = 0;
    for (; count * interval < length && Clock::now() < start + length; ++count) {
      std::this_thread::sleep_until(start + count * interval);
      last_updated_ = any_player(writes_);
      connection.query(fmt::format("UPDATE players SET score = score + 1000 WHERE id = {}", last_updated_));
    }
    return count / length.count();
  }

  Rig& rig_;
  const std::size_t players_;
  std::mt19937_64 reads_{1}, writes_{2};
  std::uint64_t last_updated_ = 1;
  double slowest_updates_ = score_updates_per_second;
};

/// Starts once the ranking is built.
Target ranking_target(Bench& bench, std::size_t players) {
  return {"Rowstash", [&bench, players](Rig& rig, Load&) {
            const Clock::time_point start = Clock::now();
            auto running = std::make_unique<RunningRowstash>(
                rig, "[[ranking]]\ntable = 'bench.players'\nscore = 'score'");
            LoadConnection connection(running->endpoint);
            const auto is_built = [&] {
              const auto rows = connection.query("ROWSTASH EXPLAIN " + rank_query(1)).table();
              return std::ranges::count(rows, std::vector<std::string>{"ranking_state", "current"}) != 0;
            };
            if (!test::eventually(is_built))
              throw std::runtime_error("the ranking was not built: " + running->process.log());
            const double memory = static_cast<double>(resident_bytes(running->redis)) / (1 << 20);
            bench.record(
                {fmt::format("building a ranking of {} players", players),
                 fmt::format("{:.1f} s, {:.0f} MB in Redis", Seconds(Clock::now() - start).count(), memory),
                 "", true});
            return running;
          }};
}

void read_ranks(Bench& bench) {
  Rig& rig = bench.rig();
  const std::size_t players = bench.scaled(ranked_players);
  rig.query("CREATE OR REPLACE TABLE players (id INT PRIMARY KEY, name VARCHAR(20), score INT NOT NULL)");
  rig.query(
      fmt::format("SET STATEMENT unique_checks = 0, foreign_key_checks = 0 FOR INSERT INTO players "
                  "SELECT seq, CONCAT('player', seq), CRC32(seq) % 1000000 FROM seq_1_to_{}",
                  players));
  rig.query("ALTER TABLE players ADD KEY (score)");
  rig.query("ANALYZE TABLE players");
  RankReads load(rig, players);
  bench.compare(
      rig,
      fmt::format("a rank among {} players, with {} updates a second", players, score_updates_per_second),
      load, {ranking_target(bench, players), target::direct()},
      {{"Rowstash", "direct", 100, Goal::Kind::rate_at_least}});
  bench.record({"score updates a second, in the slowest turn", fmt::format("{:.0f}", load.slowest_updates()),
                fmt::format("{}", score_updates_per_second),
                load.slowest_updates() >= 0.98 * score_updates_per_second});
  rig.query("DROP TABLE players");
}

const Scenario ranking_scenario("features", "ranking", "a rank among a million changing scores", read_ranks);

}  // namespace
}  // namespace rowstash::bench
