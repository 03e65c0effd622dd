#include "board.hpp"

#include <fmt/format.h>

namespace rowstash::test {

std::string ranking_of(const std::string& table, const std::string& group) {
  return fmt::format("[[ranking]]\ntable = 'game.{}'\nscore = 'score'\n{}\n", table,
                     group.empty() ? "" : "group = '" + group + "'");
}

std::string insert_numbers(const std::string& table, int count, const std::string& values) {
  return fmt::format(
      "INSERT INTO {0} WITH RECURSIVE d(v) AS (SELECT 0 UNION ALL SELECT v + 1 FROM d WHERE v < 299) "
      "SELECT i, {1} FROM (SELECT a.v * 300 + b.v + 1 AS i FROM d a, d b WHERE a.v * 300 < {2}) n WHERE i <= "
      "{2}",
      table, values, count);
}

Database& with_game(const std::string& sql, Flavor flavor) {
  Database& database = shared_database(flavor);
  database.fresh_schema("game").query(sql);
  return database;
}

// A busy machine must not cost these tests their hits.
Board::Board(const Database& server, const std::string& redis_url, const std::string& rankings)
    : database(server),
      proxy(server,
            {.redis = redis_url, .config = "redis_timeout = '5s'\n[cache]\nmax_lag = '30s'\n" + rankings}),
      twin(std::make_unique<Twin>(database, proxy, Login{.schema = "game"})) {}

void Board::await_current() const {
  if (!eventually(
          [&] { return proxy.metric("rowstash_rankings_current") == proxy.metric("rowstash_rankings"); }))
    throw std::runtime_error("the rankings were never current:\n" + proxy.log());
}

bool Board::ranks(const std::string& sql, const std::optional<std::vector<Parameter>>& parameters) {
  return eventually([&] { return twin->raises(answers_metric, sql, parameters); });
}

bool Board::passes(const std::string& sql) {
  twin->same(sql);
  return !twin->raises(answers_metric, sql);
}

void Board::restart() {
  twin.reset();
  if (proxy.process().running()) proxy.stop();
  proxy.start();
  twin = std::make_unique<Twin>(database, proxy, Login{.schema = "game"});
}

}  // namespace rowstash::test
