#include "ranking/backlog.hpp"

#include <fmt/format.h>

#include <boost/test/unit_test.hpp>

#include "players.hpp"
#include "ranking/pace.hpp"
#include "ranking/sets.hpp"

using namespace rowstash;
using namespace rowstash::ranking;

namespace {

/// Each column's bytes, as a row event has them.
using Image = std::vector<std::string>;

Image player(int id, int season, int score, const char* name = "") {
  Image image;
  for (const int value : {id, season, score})
    wire::put_fixed(image.emplace_back(), static_cast<std::uint64_t>(value), 4);
  image.emplace_back(name);
  return image;
}

/// An empty column is absent.
std::vector<cache::ImageCell> cells_of(const Image& image) {
  using State = cache::ImageCell::State;
  std::vector<cache::ImageCell> cells;
  for (const std::string& bytes : image)
    cells.push_back({bytes.empty() ? State::absent : State::present, bytes});
  return cells;
}

struct Log {
  static constexpr cache::Life life = 7;

  Log() { backlog.on_start({life, 100}); }

  void commit(cache::Position position, const Image& before, const Image& after, std::size_t times = 1) {
    cache::TableChange change({"game", "players"});
    for (std::size_t i = 0; i < times; ++i)
      change.add(catalog, *catalog->table("game", "players"), {cells_of(before), cells_of(after), {}}, 100);
    backlog.on_transaction({position, {&change}});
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
  const cache::TableChange hidden({"game", "players"});
  backlog.on_transaction({120, {&hidden}});
  commit(130, {}, player(2, 3, 50));
  BOOST_TEST(between(110, 999) == "lost");
  BOOST_TEST(between(120, 999) == "3/2=50 ");
  BOOST_TEST(backlog.status().hidden == 120U);
  backlog.on_start({life, 200});
  BOOST_TEST(between(130, 999) == "lost");
}

BOOST_FIXTURE_TEST_CASE(an_image_that_lacks_a_ranked_column_is_a_hidden_change, Log) {
  Image partial = player(1, 3, 50);
  partial[1].clear();
  commit(110, partial, player(1, 3, 60));
  BOOST_TEST(backlog.status().hidden == 110U);
  backlog.on_transaction({.position = 120, .hides_all = true});
  BOOST_TEST(backlog.status().hidden == 120U);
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
