#include "ranking/backlog.hpp"

#include <fmt/format.h>

#include <boost/test/unit_test.hpp>

#include "players.hpp"
#include "ranking/pace.hpp"
#include "ranking/sets.hpp"

using namespace rowstash;
using namespace rowstash::ranking;

namespace {

using Image = std::vector<sql::Value>;

Image player(int id, int season, int score, const char* name = "") {
  return {sql::Value::of_integer(id), sql::Value::of_integer(season), sql::Value::of_integer(score),
          sql::Value::of_text(name, {})};
}

struct Log {
  static constexpr cache::Life life = 7;

  Log() { backlog.on_start({life, 100}); }

  void commit(cache::Position position, const Image& before, const Image& after, std::size_t times = 1) {
    const changes::RowChange row{catalog->table("game", "players"), before, after};
    backlog.on_transaction(std::make_shared<const changes::CommittedRows>(
        changes::CommittedRows{position, catalog, std::vector(times, row)}));
  }

  /// Each change as "group/id=score", or "lost".
  std::string between(cache::Position from, cache::Position to) const {
    const auto changes = backlog.between({life, from}, to);
    if (!changes) return "lost";
    std::string text;
    for (const MemberChange& change : *changes)
      text += fmt::format("{}/{}={} ", change.group.name, key_part(change.member, 0),
                          change.score ? fmt::to_string(*change.score) : "gone");
    return text;
  }

  sql::CatalogPtr catalog = players_catalog();
  Backlog backlog{by_score("season")};
};

}  // namespace

BOOST_FIXTURE_TEST_CASE(rows_become_changes_to_sets, Log) {
  commit(110, {}, player(1, 3, 50));
  commit(120, player(1, 3, 50), player(1, 3, 60));
  commit(130, player(1, 3, 60), player(1, 4, 60));
  commit(140, player(1, 4, 60), player(2, 4, 60));
  commit(150, player(2, 4, 60), {});
  commit(160, player(5, 4, 60, "ann"), player(5, 4, 60, "bo"));
  BOOST_TEST(between(100, 120) == "3/1=50 3/1=60 ");
  BOOST_TEST(between(120, 999) == "3/1=gone 4/1=60 4/1=gone 4/2=60 4/2=gone ");
  BOOST_TEST(backlog.status().latest == 150U);
  BOOST_TEST(between(99, 999) == "lost");
  BOOST_TEST(!backlog.between({life + 1, 100}, 999));

  backlog.drop_through({life, 145});
  BOOST_TEST(between(140, 999) == "4/2=gone ");
  BOOST_TEST(between(130, 999) == "lost");
}

BOOST_FIXTURE_TEST_CASE(nothing_bridges_a_hidden_change_or_a_new_start, Log) {
  commit(110, {}, player(1, 3, 50));
  backlog.on_transaction(std::make_shared<const changes::CommittedRows>(
      changes::CommittedRows{120, catalog, {}, {{"game", "players"}}}));
  commit(130, {}, player(2, 3, 50));
  BOOST_TEST(between(110, 999) == "lost");
  BOOST_TEST(between(120, 999) == "3/2=50 ");
  BOOST_TEST(backlog.status().hidden == 120U);
  backlog.on_start({life, 200});
  BOOST_TEST(between(130, 999) == "lost");
}

BOOST_FIXTURE_TEST_CASE(the_oldest_transactions_go_whole_when_it_is_full, Log) {
  constexpr std::size_t parts = 100;
  for (std::size_t i = 0; i < parts; ++i) commit(101 + i, {}, player(1, 3, 50), Backlog::max_changes / parts);
  BOOST_TEST(backlog.status().from == 100U);
  commit(300, {}, player(2, 3, 50));
  BOOST_TEST(backlog.status().from == 101U);
  BOOST_TEST(between(200, 999) == "3/2=50 ");
}

BOOST_AUTO_TEST_CASE(a_state_is_read_back_only_whole) {
  const SetsState state{1, 2, 3, UINT64_MAX - 1, UINT64_MAX, "int,0int"};
  BOOST_TEST(SetsState::parse(state.text()).value_or(SetsState{}).text() == state.text());
  BOOST_TEST(!state.is_exact());
  for (const char* text : {"", "damaged", "1 2 3 4 5", "1 2 3 4 x y"})
    BOOST_TEST(!SetsState::parse(text), text);
}

BOOST_AUTO_TEST_CASE(a_failed_build_is_tried_again_after_a_pause_or_after_ddl) {
  using namespace std::chrono_literals;
  Pace pace;
  const cache::Time now = cache::Clock::now();
  pace.on_failure(now, 100);
  BOOST_TEST(!pace.allows(now + 900ms, 100));
  BOOST_TEST(pace.allows(now + 1s, 100));
  BOOST_TEST(pace.allows(now, 120));
}

BOOST_AUTO_TEST_CASE(endless_builds_take_a_fifth_of_the_time_after_a_burst) {
  using namespace std::chrono_literals;
  Pace pace;
  const cache::Time start = cache::Clock::now();
  int early = 0, late = 0;
  for (cache::Time now = start; now < start + 200s; now += 1s) {
    if (!pace.allows(now, 0)) continue;
    pace.on_build(now, now + 1s);
    early += now < start + 5s ? 1 : 0;
    late += now >= start + 100s ? 1 : 0;
  }
  BOOST_TEST(early == 5);
  BOOST_TEST(late == 20);
}
