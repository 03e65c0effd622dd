// What operators are shown of shapes, and when old results are advised.
#include <boost/test/unit_test.hpp>

#include "advice/advice.hpp"
#include "advice/shape_history.hpp"
#include "advice/statement_text.hpp"
#include "engine/round_trip.hpp"
#include "policy/rules.hpp"

namespace rowstash::advice {
namespace {

using namespace std::chrono_literals;

session::ShapeNamePtr name_of(std::uint64_t id, const std::string& table = "t",
                              std::string text = "SELECT 1") {
  return std::make_shared<const session::ShapeName>(
      session::ShapeName{.id = id, .text = std::move(text), .tables = {{"shop", table}}});
}

/// Misses of a result that really changes, a tenth of a second apart.
void miss(Evidence& evidence, const session::ShapeNamePtr& shape, int times, Seconds each,
          bool is_own = false) {
  const Miss one{.code = "changed", .clues = {.age = 100ms, .after_own_write = is_own}};
  for (int i = 0; i < times; ++i) {
    evidence.note_miss(diagnose(one, Logged::rows), one, shape, 0, each);
    evidence.note_spent(each);
  }
}

std::vector<Advice> advice_on(const Evidence& evidence) {
  return advise(evidence, policy::Config(), Logged::rows);
}

}  // namespace

BOOST_AUTO_TEST_CASE(lists_of_any_length_are_one_shape) {
  for (const char* list : {"IN (?)", "in(?,?, -?)", "IN ('?', NULL, _binary '?')", "IN ((?, ?), (?, '?'))"})
    BOOST_TEST(policy::fold_lists(std::string("SELECT a FROM t WHERE a ") + list + " OR b") ==
               "SELECT a FROM t WHERE a IN (...) OR b");
  BOOST_TEST(policy::fold_lists("INSERT t (a) VALUES (?, DEFAULT), (?, '?')") == "INSERT t (a) VALUES (...)");
  for (const char* kept : {"SELECT MIN(?) FROM t", "SELECT a IN (b, ?)", "SELECT a IN (SELECT ?)"})
    BOOST_TEST(policy::fold_lists(kept) == kept);
}

BOOST_AUTO_TEST_CASE(long_select_lists_give_way_to_the_rest) {
  std::string columns = "a, IF(b, c, d)";
  for (int i = 0; i < 40; ++i) columns += ", t.column";
  const auto name = name_of(1, "t", "SELECT x FROM (SELECT " + columns + " FROM t) d WHERE x = ?");
  BOOST_TEST(shortened(*name, 200) ==
             "SELECT x FROM (SELECT a, IF(b, c, d), ... 40 more columns FROM t) d WHERE x = ?");
  BOOST_TEST(shortened(*name, 8) == "SELECT x...");
}

BOOST_AUTO_TEST_CASE(waiting_and_the_network_are_not_taken_for_work) {
  session::Timings timings;
  session::WorkEstimate work;
  cache::Time now(1h);
  timings.record(5s);
  work.on_run(timings);
  std::chrono::microseconds saved{0};
  for (int hit = 0; hit < 1000; ++hit) saved += work.work_in(5s, now += 1ms);
  BOOST_TEST(Seconds(saved).count() < 6);
  timings.record(1ms);
  work.on_run(timings);
  BOOST_TEST(work.work_in(5s, now).count() < 2500);
  BOOST_TEST(work.work_in(900us, now).count() == 900);

  engine::RoundTrip trip;
  trip.set_quickest(2ms);
  BOOST_TEST(trip.taken_from(2500us).count() == 600);
  BOOST_TEST(trip.taken_from(1ms).count() == 100);
}

BOOST_AUTO_TEST_CASE(percentiles_are_within_a_fifth) {
  session::Timings timings;
  for (int i = 1; i <= 1000; ++i) timings.record(i * 1ms);
  for (const double share : {0.5, 0.95, 0.99})
    BOOST_TEST(std::abs(Seconds(timings.percentile(share)).count() / share - 1) < 0.2);
}

BOOST_AUTO_TEST_CASE(the_history_gives_what_shapes_did_in_a_period_of_up_to_a_day) {
  session::Shape steady, early;
  steady.name = name_of(1);
  early.name = name_of(2);
  early.counts = {.others = 1, .spent = 1s};
  ShapeHistory history;
  ShapeTotals totals;
  cache::Time now(1h);
  for (int minute = 0; minute < 20 * 60; ++minute) {
    ++steady.counts.others;
    steady.counts.spent += 1ms;
    totals = {};
    totals.add(steady);
    totals.add(early);
    history.add(totals, now += 1min);
  }
  const Top hour = history.since(now - 1h, totals).top(10, false),
            day = history.since(now - 24h, totals).top(10, false);
  BOOST_TEST_REQUIRE(hour.spent.size() == 1U);
  BOOST_TEST(std::abs(static_cast<int>(hour.spent[0].counts.others) - 60) <= 6);
  BOOST_TEST_REQUIRE(day.spent.size() == 2U);
  BOOST_TEST(day.spent[0].counts.others == 1200U);
}

BOOST_AUTO_TEST_CASE(max_stale_is_advised_for_all_reads_at_once_and_only_for_much) {
  Evidence evidence;
  miss(evidence, name_of(1), 100, 10ms);
  miss(evidence, name_of(2, "u"), 2, 1ms);
  BOOST_TEST(advice_on(evidence).at(0).setting ==
             "[[rule]]\nshapes = [\"0000000000000001\", \"0000000000000002\"]\nmax_stale = \"1s\"");

  for (int i = 0; i < 20; ++i) {
    evidence.note_other(1s);
    evidence.note_spent(1s);
  }
  const std::vector<Advice> list = advice_on(evidence);
  BOOST_TEST_REQUIRE(list.size() == 2U);
  BOOST_TEST(list[0].finding.starts_with("No change to the settings"));
  BOOST_TEST(list[1].finding.starts_with("95% of the server's time goes to writes"));
}

BOOST_AUTO_TEST_CASE(max_stale_is_not_advised_for_a_table_whose_writes_are_read_back) {
  Evidence evidence;
  miss(evidence, name_of(1), 100, 10ms);
  miss(evidence, name_of(2), 30, 10ms, true);
  const std::vector<Advice> list = advice_on(evidence);
  BOOST_TEST(std::ranges::all_of(list, [](const Advice& one) { return one.kind == "none"; }));
  BOOST_TEST(list.back().apply.find("its own connection writes") != std::string::npos);
}

}  // namespace rowstash::advice
