#include "engine/spot_checks.hpp"

#include <boost/test/unit_test.hpp>

namespace rowstash::engine {

BOOST_AUTO_TEST_CASE(about_one_hit_in_a_hundred_on_an_old_result_is_checked) {
  const cache::Entry entry{.created = cache::Clock::now()};
  const auto checks_among = [&](int hits, cache::Clock::duration age) {
    SpotChecks checks;
    int made = 0;
    for (int i = 0; i < hits; ++i) {
      if (checks.wants(entry, entry.created + age)) {
        checks.on_check();
        ++made;
      } else {
        checks.on_hit(entry, entry.created + age);
      }
    }
    return made;
  };
  BOOST_TEST(checks_among(10'000, std::chrono::seconds(60)) == 0);
  BOOST_TEST(checks_among(50, std::chrono::seconds(61)) == SpotChecks::most_saved);
  BOOST_TEST(checks_among(10'100 + SpotChecks::most_saved, std::chrono::seconds(61)) ==
             100 + SpotChecks::most_saved);
}

}  // namespace rowstash::engine
