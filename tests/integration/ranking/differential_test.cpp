// Random writes and ranking reads on two proxies, against the server. ROWSTASH_RANKING_STEPS and
// ROWSTASH_SEED make a longer or another run.
#include <fmt/format.h>

#include <algorithm>
#include <boost/test/unit_test.hpp>
#include <future>
#include <numeric>
#include <random>

#include "board.hpp"
#include "support/redis_group.hpp"

using namespace rowstash::test;

namespace {

constexpr const char* random_table =
    "CREATE TABLE p (id INT PRIMARY KEY, team INT, score BIGINT, name VARCHAR(9), KEY (score));"
    "CREATE TABLE beat (n INT)";

/// Few ids, teams and scores, so that ties, NULLs and moves between groups are common.
class Player {
 public:
  explicit Player(unsigned seed) : random_(seed) {}

  int below(int limit) { return static_cast<int>(random_() % static_cast<unsigned>(limit)); }

  std::string write() {
    const int key = id();
    const std::string team = or_null(below(3)), points = or_null(score());
    switch (below(9)) {
      case 0:
        return fmt::format("DELETE FROM p WHERE id = {}", key);
      case 1:
        return fmt::format("UPDATE p SET team = {} WHERE id = {}", team, key);
      case 2:
        return fmt::format("UPDATE IGNORE p SET id = {} WHERE id = {}", id(), key);
      case 3:
        return fmt::format("UPDATE p SET score = 3 - score WHERE id > {}", key);
      case 4:
        return fmt::format("UPDATE p SET name = 'n{}' WHERE id = {}", below(1000), key);
      case 5:
        return fmt::format("UPDATE p SET score = {} WHERE id = {}", points, key);
      default:
        return fmt::format("REPLACE INTO p VALUES ({}, {}, {}, 'n{}')", key, team, points, below(1000));
    }
  }

  /// With a placeholder for each of `values`.
  std::string read(std::vector<Parameter>& values) {
    const auto value = [&](int number) {
      values.emplace_back(number);
      return "?";
    };
    const bool counts = below(2) == 0;
    std::string sql = counts ? "SELECT COUNT(*) + 1" : pick({"SELECT id, score", "SELECT *"});
    std::vector<std::string> where;
    if (below(2) == 0) where.push_back(fmt::format("team = {}", value(below(4))));
    const int range = below(counts ? 4 : 8);
    const char* const comparison = pick({">", ">=", "<", "="});
    if (range == 1) where.push_back(fmt::format("score {} {}", comparison, value(score())));
    if (range == 2)
      where.push_back(fmt::format("score {} (SELECT score FROM p WHERE id = {})", comparison, value(id())));
    if (range == 3) where.push_back(fmt::format("score BETWEEN {1} AND {0}", value(score()), value(score())));
    sql += fmt::format(" FROM p{}{}", where.empty() ? "" : " WHERE ", fmt::join(where, " AND "));
    if (counts) return sql;
    sql += pick({" ORDER BY score", " ORDER BY score DESC"});
    sql += pick({", id", ", id DESC", ", name, id"});
    sql += fmt::format(" LIMIT {}, ", value(below(15)));
    return sql + value(1 + below(12));
  }

 private:
  int id() { return below(50) - 10; }
  int score() { return below(12) - 4; }
  std::string or_null(int value) { return below(10) == 0 ? "NULL" : std::to_string(value); }
  const char* pick(const std::vector<const char*>& choices) { return choices[random_() % choices.size()]; }

  std::mt19937 random_;
};

void compare_read(Player& player, Twin& twin) {
  std::vector<Parameter> values;
  std::string sql = player.read(values);
  if (player.below(4) == 0) return void(twin.same(sql, values));
  for (const Parameter& value : values)
    sql.replace(sql.find('?'), 1, std::to_string(std::get<std::int64_t>(value)));
  twin.same(sql);
}

void play(Flavor flavor, const std::string& redis_url, const std::function<void()>& flush) {
  const int steps = std::stoi(environment("ROWSTASH_RANKING_STEPS", "100"));
  const auto seed = static_cast<unsigned>(std::stoul(environment("ROWSTASH_SEED", "1")));
  BOOST_TEST_INFO_SCOPE(flavor << ", seed " << seed);
  const Database& database =
      with_game(random_table + (";" + insert_numbers("p", 30, "i % 3, i % 7, i")), flavor);
  const std::string rankings = ranking_of("p") + ranking_of("p", "team");
  Board first(database, redis_url, rankings), second(database, redis_url, rankings);
  Client outsider = database.admin("game");
  Player player(seed);

  // `midway` comes between a write and the reads that must show it.
  const auto run = [&](const std::vector<Board*>& boards, const std::function<void()>& midway) {
    const double answers = boards[0]->proxy.metric(answers_metric);
    for (int step = 0; step < steps; ++step) {
      Board& writer = *boards[static_cast<std::size_t>(player.below(2)) % boards.size()];
      Board& reader = *boards[static_cast<std::size_t>(player.below(2)) % boards.size()];
      const bool is_direct = player.below(5) == 0;
      Client& client = is_direct ? outsider : writer.twin->proxied;
      const int kind = player.below(8);
      if (kind < 2) client.query("BEGIN");
      for (int i = 0; i < (kind < 2 ? 3 : 1); ++i) client.query(player.write());
      if (kind < 2) client.query(kind == 0 ? "COMMIT" : "ROLLBACK");
      if (step == steps / 2) midway();
      // A proxy that has acknowledged a write knows of every earlier one.
      if (is_direct || &reader != &writer) reader.twin->proxied.query("INSERT INTO beat VALUES (1)");
      for (int i = 0; i < 4; ++i) compare_read(player, *reader.twin);
    }
    for (Board* board : boards) BOOST_TEST(board->ranks("SELECT * FROM p ORDER BY score, id"));
    BOOST_TEST(boards[0]->proxy.metric(answers_metric) - answers > steps / 10);
  };
  first.await_current();
  second.await_current();
  run({&first, &second}, flush);
  second.proxy.kill();
  run({&first}, flush);
  second.restart();
  run({&second, &first}, [&] {
    first.proxy.kill();
    first.restart();
  });
}

}  // namespace

BOOST_AUTO_TEST_CASE(random_writes_and_reads_through_a_kill_and_a_flush) {
  for (const Flavor flavor : flavors()) {
    const RedisServer redis;
    play(flavor, redis.url(), [&] { redis.command({"FLUSHALL"}); });
  }
}

BOOST_AUTO_TEST_CASE(the_same_on_a_cluster) {
  RedisCluster cluster;
  play(Flavor::mariadb, cluster.url(), [&] {
    for (const RedisServer& node : cluster.nodes()) node.command({"FLUSHALL"});
  });
}

// Each transaction moves points between players and writes the new scores into their names.
BOOST_AUTO_TEST_CASE(a_page_is_of_one_moment_while_others_write) {
  const RedisServer redis;
  const Database& database = with_game(random_table + (";" + insert_numbers("p", 8, "0, 100, 100")));
  Board first(database, redis.url(), ranking_of("p")), second(database, redis.url(), ranking_of("p"));
  first.await_current();
  auto writer = std::async(std::launch::async, [&] {
    Player player(2);
    for (int i = 0; i < 300; ++i) {
      const int from = 1 + player.below(8), to = from % 8 + 1;
      second.twin->proxied.query(fmt::format(
          "UPDATE p SET score = score + IF(id = {0}, -9, 9), name = score WHERE id IN ({0}, {1})", from, to));
    }
  });
  const double answers = first.proxy.metric(answers_metric);
  const auto is_writing = [&] {
    return writer.wait_for(std::chrono::seconds(0)) != std::future_status::ready;
  };
  for (int reads = 0; reads < 20 || is_writing(); ++reads) {
    const Result page = first.twin->proxied.query(
        fmt::format("SELECT {} FROM p ORDER BY score DESC, id LIMIT 8", reads % 2 == 0 ? "score" : "name"));
    std::vector<int> scores;
    for (const Row& row : page.rows) scores.push_back(std::stoi(row[0]));
    BOOST_TEST_REQUIRE(std::accumulate(scores.begin(), scores.end(), 0) == 800, page);
    BOOST_TEST_REQUIRE(std::is_sorted(scores.rbegin(), scores.rend()), page);
  }
  writer.get();
  BOOST_TEST(first.proxy.metric(answers_metric) > answers);
}
