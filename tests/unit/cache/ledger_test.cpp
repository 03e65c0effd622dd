#include "cache/ledger.hpp"

#include <boost/test/unit_test.hpp>

namespace rowstash::cache {

using namespace std::chrono_literals;

BOOST_AUTO_TEST_SUITE(ledger_rules)

BOOST_AUTO_TEST_CASE(judges_a_stamp_by_its_life_and_tags) {
  Ledger ledger(1s, 16);
  BOOST_TEST(!ledger.fresh(ledger.stamp(), {}));
  ledger.begin_life(7, 5);
  ledger.touch(1, 20);
  ledger.touch(1, 10);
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
      {"a tag that shares the slot", {7, 19}, {17}, false},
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

BOOST_AUTO_TEST_CASE(is_current_only_just_after_a_confirmation) {
  Ledger ledger(1s, 16);
  const Time now = Clock::now();
  ledger.begin_life(7, 0);
  BOOST_TEST(!ledger.current(now));
  ledger.confirm(now);
  ledger.confirm(now - 1h);
  BOOST_TEST((ledger.current(now + 999ms) && !ledger.current(now + 1s)));
  ledger.hold(cache::Hold::contact);
  ledger.hold(cache::Hold::contact);
  ledger.release(cache::Hold::contact);
  BOOST_TEST(!ledger.current(now));
  ledger.release(cache::Hold::contact);
  BOOST_TEST(ledger.current(now));
  ledger.begin_life(8, 0);
  BOOST_TEST(!ledger.current(now));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::cache
