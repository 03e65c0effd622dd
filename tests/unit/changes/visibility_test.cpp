#include "changes/binlog/visibility.hpp"

#include <boost/test/unit_test.hpp>

namespace rowstash::changes {
namespace {

/// Transactions at 100, 200 and 300, read up to 400.
struct ThreeTransactions {
  Visibility visibility{100};
  cache::Time now;

  ThreeTransactions() {
    for (const cache::Position start : {100, 200, 300}) visibility.on_begin(start, true);
    visibility.on_boundary(400);
  }
  cache::Position after_count(std::uint64_t committing) {
    visibility.answer_count(visibility.ask(400), committing, now);
    return visibility.visible();
  }
  cache::Position after_position(cache::Position position, bool calm = true) {
    visibility.answer_position(visibility.ask(400), position, calm, now);
    return visibility.visible();
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(visibility, ThreeTransactions)

BOOST_AUTO_TEST_CASE(the_last_transactions_are_those_still_committing) {
  BOOST_TEST(after_count(4) == 0U);
  BOOST_TEST(after_count(3) == 100U);
  BOOST_TEST(after_count(1) == 300U);
  BOOST_TEST(after_count(2) == 300U);
  BOOST_TEST(visibility.ask(400).anonymous);
  BOOST_TEST(!visibility.ask(400).named);
  BOOST_TEST(after_count(0) == 400U);
}

BOOST_AUTO_TEST_CASE(what_is_read_after_the_question_is_not_answered) {
  const auto question = visibility.ask(400);
  visibility.on_begin(400, true);
  visibility.answer_count(question, 1, now);
  BOOST_TEST(visibility.visible() == 300U);
}

BOOST_AUTO_TEST_CASE(a_stamp_follows_the_servers_position) {
  BOOST_TEST(after_position(300) == 300U);
  BOOST_TEST(after_position(400) == 400U);
}

BOOST_AUTO_TEST_CASE(an_answer_counts_once_the_log_is_read_that_far) {
  BOOST_TEST(after_position(500) == 0U);
  BOOST_TEST(after_position(600) == 0U);
  visibility.on_boundary(500);
  BOOST_TEST(after_position(700) == 400U);
}

BOOST_AUTO_TEST_CASE(an_unordered_change_is_given_time) {
  visibility.on_unordered(350);
  BOOST_TEST(after_count(0) == 0U);
  now += Visibility::grace / 2;
  BOOST_TEST(after_count(0) == 0U);
  now += Visibility::grace;
  BOOST_TEST(after_count(0) == 400U);
}

BOOST_AUTO_TEST_CASE(a_rotation_says_nothing_of_a_commit_that_waits_for_a_replica) {
  BOOST_TEST(after_position(300) == 300U);
  visibility.on_filler(400);
  BOOST_TEST(after_position(400) == 300U);
  now += 2 * Visibility::grace;
  BOOST_TEST(after_position(400, false) == 300U);
  BOOST_TEST(after_position(400) == 300U);
  now += Visibility::grace;
  BOOST_TEST(after_position(400) == 400U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::changes
