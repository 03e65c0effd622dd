#include "ranking/match.hpp"

#include <fmt/format.h>

#include <boost/test/unit_test.hpp>

#include "players.hpp"
#include "sql/analysis.hpp"

using namespace rowstash;
using namespace rowstash::ranking;

namespace {

/// The group, the range, and "count" or the page with its directions; or "no".
std::string match_of(std::string_view text, const std::string& group = "") {
  const sql::CatalogPtr catalog = players_catalog();
  sql::Scan scan;
  sql::scan(text, sql::Dialect::of({sql::Flavor::mariadb, 101119}, "", "utf8mb4"), scan);
  const sql::Analysis analysis = sql::analyze(scan, "game", catalog.get());
  const auto match =
      analysis.tree ? match_read(*analysis.tree, {scan}, RankedTable::of(by_score(group), *catalog), true)
                    : std::nullopt;
  if (!match) return "no";
  const SetQuery* const query = &match->query;
  const auto end = [&](const std::optional<ScoreBound>& bound) -> std::string {
    if (!bound) return "";
    const std::string member =
        fmt::format("#{}{}", key_part(query->member, 0), query->member_may_lack ? "?" : "");
    return (bound->is_open ? "(" : "") + (bound->score ? fmt::to_string(*bound->score) : member);
  };
  const std::string range = fmt::format("{} {}..{}", query->group.name, end(query->lower), end(query->upper));
  if (!query->page) return fmt::format("{} count+{}", range, match->count_plus);
  return fmt::format("{} {},{} {}{}", range, query->page->offset, query->page->count,
                     query->descending ? '-' : '+', "?+-"[static_cast<int>(query->ties)]);
}

}  // namespace

BOOST_AUTO_TEST_CASE(the_forms_of_a_ranking_without_groups) {
  const std::pair<const char*, const char*> cases[] = {
      {"SELECT id, score FROM players ORDER BY score DESC, id LIMIT 3", "all .. 0,3 -+"},
      {"SELECT * FROM game.players p ORDER BY p.score, p.id DESC LIMIT 2 OFFSET 4;", "all .. 4,2 +-"},
      {"SELECT `players`.* FROM `players` ORDER BY `score` DESC LIMIT 1", "all .. 0,1 -?"},
      {"SELECT id, score AS s FROM players ORDER BY s, name, id LIMIT 1", "all .. 0,1 +?"},
      {"SELECT name AS id, score FROM players ORDER BY 2, id LIMIT 1", "all .. 0,1 +?"},
      {"SELECT id FROM players WHERE score <= -7 ORDER BY score, id LIMIT 1", "all ..-7 0,1 ++"},
      {"SELECT COUNT(*) FROM players", "all .. count+0"},
      {"SELECT 1 + count(id) 'place' FROM players WHERE (score > '5') LIMIT 1", "all (5.. count+1"},
      {"SELECT COUNT(1) n FROM players WHERE score BETWEEN 1 AND 2.5", "all 1..2.5 count+0"},
      {"SELECT COUNT(*) FROM players WHERE score = 4", "all 4..4 count+0"},
      {"SELECT COUNT(*) + 1 FROM players a WHERE a.score > (SELECT score FROM players b WHERE b.id = 7)",
       "all (#7?.. count+1"},
  };
  for (const auto& [text, expected] : cases) BOOST_TEST(match_of(text) == expected);
}

BOOST_AUTO_TEST_CASE(the_forms_of_a_ranking_with_groups) {
  const std::string rank =
      "SELECT COUNT(*) FROM players WHERE season = 3 AND score > (SELECT score FROM players WHERE ";
  const std::pair<std::string, const char*> cases[] = {
      {"SELECT COUNT(*) FROM players WHERE season = '03'", "3 .. count+0"},
      {"SELECT id FROM players WHERE season = -3 ORDER BY season, score, id LIMIT 5", "-3 .. 0,5 ++"},
      {rank + "id = 7)", "3 (#7.. count+0"},
      {rank + "id = 7 AND season = 3)", "3 (#7?.. count+0"},
      {rank + "id = 7 AND season = 4)", "no"},
      {rank + "season = 3)", "no"},
      {"SELECT COUNT(*) FROM players", "no"},
      {"SELECT COUNT(*) FROM players WHERE season > 3", "no"},
      {"SELECT COUNT(*) FROM players WHERE season = 3.5", "no"},
      {"SELECT COUNT(*) FROM players WHERE season = 3 AND season = 4", "no"},
  };
  for (const auto& [text, expected] : cases) BOOST_TEST(match_of(text, "season") == expected, text);
}

BOOST_AUTO_TEST_CASE(anything_else_is_for_the_server) {
  for (const char* text :
       {"",
        "SELECT",
        "SELECT id FROM",
        "SELECT id FROM players",
        "SELECT id FROM players ORDER BY id LIMIT 1",
        "SELECT id AS score FROM players ORDER BY score LIMIT 1",
        "SELECT DISTINCT score FROM players ORDER BY score",
        "SELECT BINARY score FROM players ORDER BY score",
        "SELECT score + 1 FROM players ORDER BY score",
        "SELECT id FROM players ORDER BY score + 0",
        "SELECT id FROM players ORDER BY score LIMIT 0",
        "SELECT id FROM players ORDER BY score LIMIT 1 FOR UPDATE",
        "SELECT id FROM other.players ORDER BY score",
        "SELECT id FROM players, players b ORDER BY score",
        "SELECT id FROM players PARTITION (p0) ORDER BY score",
        "SELECT /*! id */, score FROM players ORDER BY score",
        "SELECT COUNT(score) FROM players",
        "SELECT COUNT(DISTINCT id) FROM players",
        "SELECT COUNT(*), id FROM players",
        "SELECT COUNT(*) * 2 FROM players",
        "SELECT COUNT(*) + 1 + 1 FROM players",
        "SELECT COUNT(*) FROM players GROUP BY season",
        "SELECT COUNT(*) FROM players LIMIT 1, 1",
        "SELECT COUNT(*) FROM players WHERE season = 3",
        "SELECT COUNT(*) FROM players WHERE score > 1 OR score < 0",
        "SELECT COUNT(*) FROM players WHERE score > 1 + 1",
        "SELECT COUNT(*) FROM players WHERE score > 1 AND score > 2",
        "SELECT COUNT(*) FROM players WHERE score <> 1",
        "SELECT COUNT(*) FROM players WHERE score <=> 1",
        "SELECT COUNT(*) FROM players WHERE score = 1.5",
        "SELECT COUNT(*) FROM players WHERE score BETWEEN 1.5 AND 1.5",
        "SELECT COUNT(*) FROM players WHERE score > NULL",
        "SELECT COUNT(*) FROM players WHERE score > '1' '0'",
        "SELECT COUNT(*) FROM players WHERE score > x'31'",
        "SELECT COUNT(*) FROM players WHERE score > (SELECT id FROM players WHERE id = 1)",
        "SELECT COUNT(*) FROM players a WHERE score > (SELECT a.score FROM players b WHERE id = 1)",
        "SELECT COUNT(*) FROM players WHERE score > (SELECT score FROM players WHERE id = 1 AND id = 2)",
        "SELECT COUNT(*) FROM players WHERE score > (SELECT score FROM players WHERE id = 1 AND season = 2)"})
    BOOST_TEST(match_of(text) == "no", text);
}

BOOST_AUTO_TEST_CASE(a_table_that_cannot_be_ranked_says_why) {
  const sql::CatalogPtr catalog = players_catalog();
  const auto fault = [&](const policy::Ranking& ranking) { return RankedTable::of(ranking, *catalog).fault; };
  BOOST_TEST(fault(by_score("season")).empty());
  BOOST_TEST(fault({{"game", "teams"}, "score"}) == "there is no such table");
  BOOST_TEST(fault(by_score("guild")) == "the table has no column guild");
  BOOST_TEST(fault({{"game", "players"}, "name"}) == "the score name must be a number, a date or a time");
  BOOST_TEST(fault(by_score("name")).starts_with("the group name must be"));
}
