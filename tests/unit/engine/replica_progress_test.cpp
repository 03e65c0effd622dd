#include "engine/replica_progress.hpp"

#include <boost/test/unit_test.hpp>

namespace rowstash::engine {
namespace {

using namespace std::chrono_literals;

struct MarkedLog {
  static LogPlace at(std::string_view gtids) { return {0, parse_gtids(gtids).value()}; }

  void mark(cache::Position position, std::string_view last, std::string_view known = "") {
    now += 1s;
    marks.add({{life, position}, at(last), now, now}, at(known.empty() ? last : known).gtids);
    progress.on_marks(marks);
  }
  cache::Position read(std::string_view gtids, bool is_streaming = true) {
    now += 1s;
    progress.on_reading(at(gtids), is_streaming, marks, now);
    return progress.applied().stamp.position;
  }

  cache::Life life = 1;
  cache::Time now;
  LogMarks marks;
  ReplicaProgress progress;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(replica_progress, MarkedLog)

BOOST_AUTO_TEST_CASE(a_replica_has_the_newest_mark_that_it_covers_in_every_domain) {
  mark(10, "0-1-5");
  mark(20, "0-1-6,1-1-1");
  mark(30, "0-1-9,1-1-2");
  BOOST_TEST(read("0-1-4") == 0U);
  BOOST_TEST(read("0-1-9") == 10U);
  BOOST_TEST(read("0-1-8,1-1-2") == 20U);
  BOOST_TEST((progress.lag(now) == 3s));
  BOOST_TEST(read("0-1-9,1-1-2") == 30U);
  BOOST_TEST((progress.lag(now) == 0s));
  BOOST_TEST(read("0-1-5") == 10U);
}

BOOST_AUTO_TEST_CASE(a_place_counts_only_once_the_log_includes_it) {
  mark(10, "0-1-5");
  BOOST_TEST(read("0-1-7") == 0U);
  mark(20, "0-1-7");
  BOOST_TEST(progress.applied().stamp.position == 20U);
  BOOST_TEST(read("0-1-50") == 20U);
  mark(30, "0-1-8");
  BOOST_TEST(progress.is_foreign());
  mark(40, "0-1-50");
  BOOST_TEST(read("0-1-50") == 0U);
}

BOOST_AUTO_TEST_CASE(numbers_of_another_server_or_from_before_a_new_life_show_nothing) {
  mark(10, "0-2-6", "0-1-900,0-2-6");
  BOOST_TEST(read("0-1-900") == 0U);
  BOOST_TEST(read("0-2-6") == 10U);
  life = 2;
  mark(5, "0-2-6");
  BOOST_TEST(read("0-2-6", false) == 0U);
  BOOST_TEST(read("0-2-6") == 5U);
}

BOOST_AUTO_TEST_CASE(a_replica_that_is_far_behind_keeps_a_mark_within_the_bound) {
  for (cache::Position i = 1; i <= 3 * LogMarks::most; ++i) mark(i, "0-1-" + std::to_string(i));
  BOOST_TEST(marks.all().size() <= LogMarks::most);
  const cache::Position applied = read("0-1-100");
  BOOST_TEST((applied > 0 && applied <= 100));
  BOOST_TEST(!parse_gtids("0-1"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::engine
