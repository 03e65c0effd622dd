// Walking all pages of a list, with paging on.
#include <fmt/core.h>

#include <algorithm>

#include "harness/bench.hpp"

namespace rowstash::bench {
namespace {

constexpr std::size_t list_rows = 10'000, rows_per_page = 20;

/// One connection reads each page once, in order. Every walk starts cold: its list has a constant of its own.
class ListWalks : public Load {
 public:
  explicit ListWalks(Rig& rig) : rig_(rig), rows_(rig.query(list_query(0)).table()) {}

  TurnTotals run(const Turn& turn) override {
    LoadConnection connection(turn.endpoint);
    connection.query("SELECT id FROM articles WHERE id = 1");
    TurnTotals tally{.stale = 0};
    const std::int64_t selects = selects_of(connection);
    std::int64_t walks = 0;
    turn.begin();
    const Clock::time_point start = Clock::now();
    do {
      walk(connection, tally);
      ++walks;
      tally.elapsed = Clock::now() - start;
    } while (tally.elapsed < turn.length);
    turn.end();
    tally.reads = tally.statements;
    if (turn.endpoint.port != rig_.server().port) {
      const auto reads = static_cast<double>(selects_of(connection) - selects);
      most_reads_ = std::max(most_reads_, reads / static_cast<double>(walks));
    }
    return tally;
  }

  /// The server's reads for a walk through a proxy, in the worst turn.
  double most_reads() const { return most_reads_; }

 private:
  static std::string list_query(std::uint64_t constant) {
    return fmt::format(
        "SELECT id, views, title FROM articles WHERE views >= -{} ORDER BY views DESC, id DESC", constant);
  }

  /// The connection's own count leaves out what the proxy asks under its service account.
  static std::int64_t selects_of(LoadConnection& connection) {
    return std::stoll(connection.query("SHOW SESSION STATUS LIKE 'Com_select'").table().at(0).at(1));
  }

  void walk(LoadConnection& connection, TurnTotals& tally) {
    const std::string list = list_query(++lists_);
    for (auto row = rows_.begin(); row != rows_.end(); row += rows_per_page) {
      const Clock::time_point sent = Clock::now();
      const RawReply reply =
          connection.query(fmt::format("{} LIMIT {}, {}", list, row - rows_.begin(), rows_per_page));
      tally.latencies.push_back(microseconds(Clock::now() - sent));
      const auto page = reply.table();
      if (!std::equal(page.begin(), page.end(), row, row + rows_per_page))
        tally.stale = tally.stale.value_or(0) + 1;
      ++tally.statements;
    }
  }

  Rig& rig_;
  const std::vector<std::vector<std::string>> rows_;
  std::uint64_t lists_ = 0;
  double most_reads_ = 0;
};

void walk_lists(Bench& bench) {
  Rig& rig = bench.rig();
  const std::size_t rows = std::max(bench.scaled(list_rows / rows_per_page), std::size_t{1}) * rows_per_page;
  rig.query(
      "CREATE OR REPLACE TABLE articles (id INT PRIMARY KEY, views INT, title VARCHAR(60), KEY (views))");
  rig.query(
      fmt::format("INSERT INTO articles SELECT seq, CRC32(seq) % 5000, MD5(seq) FROM seq_1_to_{}", rows));
  ListWalks load(rig);
  bench.compare(rig, fmt::format("all pages of a list of {} rows, {} a page", rows, rows_per_page), load,
                {target::rowstash("Rowstash", "[cache]\npaging = true"), target::direct()},
                {{"Rowstash", "direct", 10, Goal::Kind::rate_at_least}});
  if (load.most_reads() > 0)
    bench.record({"server reads for all pages of a list", fmt::format("{:.2f}", load.most_reads()), "1",
                  load.most_reads() <= 1});
}

const Scenario paging_scenario("features", "paging", "walking all pages of a list", walk_lists);

}  // namespace
}  // namespace rowstash::bench
