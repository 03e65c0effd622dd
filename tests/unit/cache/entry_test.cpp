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

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::cache
