#include "cache/entry.hpp"

#include <boost/test/unit_test.hpp>

namespace rowstash::cache {

BOOST_AUTO_TEST_SUITE(entries)

BOOST_AUTO_TEST_CASE(a_day_may_begin_at_each_quarter_of_an_hour) {
  using namespace std::chrono_literals;
  const std::chrono::sys_days day(2030y / 1 / 1);
  BOOST_TEST((until_a_day_may_begin(day - 1ms) == 1ms));
  BOOST_TEST((until_a_day_may_begin(day) == 15min));
  BOOST_TEST((until_a_day_may_begin(day + 18h + 14min) == 1min));  // Midnight in Nepal.
}

BOOST_AUTO_TEST_CASE(a_derived_entry_keeps_its_sources_stamp_age_origin_and_cost) {
  using namespace std::chrono_literals;
  Entry source{.key = "list",
               .stamp = {1, 2},
               .created = Time(10s),
               .expires = Time(70s),
               .cost = 5ms,
               .probes = {{}}};
  adopt(source, {1}, Time(11s));
  raise_to(source.checked, Position{9});
  const EntryPtr page = derive(source, "page", {2}, {});
  BOOST_TEST((page->key == "page" && page->tags == std::vector<Tag>{2} && page->probes.empty()));
  BOOST_TEST((page->stamp == Stamp{1, 2} && page->checked_stamp() == Stamp{1, 9}));
  BOOST_TEST((page->created == Time(10s) && page->arrived == Time(11s) && page->expires == Time(70s)));
  BOOST_TEST((page->cost == 5ms));
  BOOST_TEST(!page->surely_read_after(Time(9500ms)));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::cache
