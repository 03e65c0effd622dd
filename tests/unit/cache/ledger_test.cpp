#include "cache/ledger.hpp"

#include <boost/test/unit_test.hpp>
#include <random>

namespace rowstash::cache {

using namespace std::chrono_literals;

BOOST_AUTO_TEST_SUITE(ledger_rules)

BOOST_AUTO_TEST_CASE(judges_a_stamp_by_its_life_and_tags) {
  Ledger ledger(1s, 16);
  BOOST_TEST(!ledger.fresh(ledger.stamp(), {}));
  ledger.begin_life(7, 5);
  ledger.touch(1, 20);
  ledger.touch(1, 10);
  constexpr Tag row = row_bit | 2;
  ledger.touch(row, 20);
  ledger.set_visible(15);
  ledger.set_visible(12);
  BOOST_CHECK(ledger.stamp() == (Stamp{7, 15}));

  struct Case {
    const char* name;
    Stamp stamp;
    std::vector<Tag> tags;
    bool fresh;
  };
  const Case cases[] = {
      {"untouched", {7, 5}, {2, 3}, true},
      {"one of its tags touched since", {7, 19}, {2, 1}, false},
      {"stamped at the change", {7, 20}, {1}, true},
      {"a table's tag in the same bucket", {7, 19}, {17}, true},
      {"a row that was touched", {7, 19}, {row}, false},
      {"a row of its table in the same slot", {7, 19}, {row + 16}, false},
      {"a row of its table in another slot", {7, 19}, {row + 1}, true},
      {"a row of another table in the same slot", {7, 19}, {row + (Tag{1} << table_shift)}, true},
      {"from before what was seen", {7, 4}, {2}, false},
      {"of another life", {8, 99}, {2}, false},
      {"of no life", {0, 99}, {}, false},
  };
  for (const Case& one : cases) BOOST_TEST(ledger.fresh(one.stamp, one.tags) == one.fresh, one.name);

  ledger.touch_everything(30);
  BOOST_TEST((!ledger.fresh({7, 29}, {}) && ledger.fresh({7, 30}, {})));
  ledger.begin_life(8, 0);
  const Tag touched[] = {1};
  BOOST_TEST((!ledger.fresh({7, 30}, {}) && ledger.fresh(ledger.stamp(), touched)));
}

BOOST_AUTO_TEST_CASE(a_full_bucket_forgets_its_oldest_tag_and_no_change) {
  LastChanges changes(1);
  std::array<Position, 8> truth{};
  std::mt19937 random(1);
  for (Position position = 1; position < 1000; ++position) {
    const Tag tag = random() % truth.size();
    const Position at = position + random() % 5;
    changes.raise(tag, at);
    truth[tag] = std::max(truth[tag], at);
    for (Tag each = 0; each < truth.size(); ++each) BOOST_REQUIRE(changes.of(each) >= truth[each]);
  }
  for (Position position = 2000; position < 2100; ++position) changes.raise(1 + position % 3, position);
  BOOST_TEST(changes.of(5) < 2000U);
}

BOOST_AUTO_TEST_CASE(is_current_only_just_after_a_confirmation) {
  Ledger ledger(1s, 16);
  const Time now = Clock::now();
  ledger.begin_life(7, 0);
  BOOST_TEST(!ledger.current(now));
  ledger.confirm(now);
  ledger.confirm(now - 1h);
  BOOST_TEST((ledger.current(now + 999ms) && !ledger.current(now + 1s)));
  ledger.pause_hits(cache::HitPause::contact);
  ledger.pause_hits(cache::HitPause::contact);
  ledger.resume_hits(cache::HitPause::contact);
  BOOST_TEST(!ledger.current(now));
  ledger.resume_hits(cache::HitPause::contact);
  BOOST_TEST(ledger.current(now));
  ledger.begin_life(8, 0);
  BOOST_TEST(!ledger.current(now));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::cache
