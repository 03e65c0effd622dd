// The judge's checks, one at a time. tests/unit/model has them in every order.
#include <boost/test/unit_test.hpp>

#include "written_shop.hpp"

namespace rowstash::test {
namespace {

using namespace std::chrono_literals;
using cache::Verdict;

/// An entry that may be served until a test changes one thing.
struct Hearing : WrittenShop {
  Hearing() {
    cache("SELECT name FROM items WHERE id = 1", "a");
    asked = {entry.key, entry.tags, 1h, {ledger.privilege_epoch(), 0}};
  }
  bool gives(Verdict verdict, std::uint64_t catalog_version = 0) const {
    return cache::judge(entry, asked, ledger, catalog_version, now) == verdict;
  }
  void rename() { write("items", "1,1,5,a,0,-", "1,1,5,b,0,-"); }

  cache::Demand asked;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(judge)

BOOST_FIXTURE_TEST_CASE(a_read_that_was_understood_under_other_definitions_is_not_served, Hearing) {
  BOOST_TEST(gives(Verdict::serve));
  BOOST_TEST(gives(Verdict::changed, 1));
  const std::vector<cache::Tag> same = entry.tags, others{entry.tags.front() + 1};
  asked.tags = same;
  BOOST_TEST(gives(Verdict::serve));
  asked.tags = others;
  BOOST_TEST(gives(Verdict::changed));
}

BOOST_FIXTURE_TEST_CASE(no_second_look_excuses_a_change_to_everything, Hearing) {
  ledger.touch_everything(++position);
  raise_to(entry.checked, position);
  BOOST_TEST(gives(Verdict::changed));
}

BOOST_FIXTURE_TEST_CASE(max_stale_excuses_only_the_rows_that_others_wrote, Hearing) {
  rename();
  BOOST_TEST(gives(Verdict::changed));
  asked.max_stale = 2s;
  now += 1999ms;
  BOOST_TEST(gives(Verdict::serve_old));

  const auto forbids = [&](auto& field, auto value) {
    const auto before = std::exchange(field, value);
    const bool is_refused = gives(Verdict::changed);
    field = before;
    return is_refused;
  };
  BOOST_TEST(forbids(now, now + 1ms));
  BOOST_TEST(forbids(asked.own_write, entry.created));
  BOOST_TEST(forbids(asked.barrier, entry.created));
  BOOST_TEST(forbids(asked.snapshot, entry.stamp));
  BOOST_TEST(gives(Verdict::changed, 1));
  ledger.pause_hits(cache::HitPause::change);
  BOOST_TEST(gives(Verdict::lagging));
  ledger.resume_hits(cache::HitPause::change);
  ledger.touch_everything(++position);
  BOOST_TEST(gives(Verdict::changed));
}

BOOST_FIXTURE_TEST_CASE(if_down_serves_as_old_what_was_fresh_when_the_server_was_lost, Hearing) {
  asked.contact_lost = now;
  ledger.pause_hits(cache::HitPause::contact);
  now += 2h;
  BOOST_TEST(gives(Verdict::serve_old));
  asked.unheard = asked.contact_lost;
  BOOST_TEST(gives(Verdict::lagging));
  asked.unheard.reset();
  rename();
  BOOST_TEST(gives(Verdict::changed));
}

BOOST_FIXTURE_TEST_CASE(scores_need_estimates_that_are_recent_enough, Hearing) {
  asked.scored_after = entry.created - 1ms;
  BOOST_TEST(gives(Verdict::serve));
  asked.scored_after = entry.created;
  BOOST_TEST(gives(Verdict::unscored));
  entry.estimates = std::make_shared<cache::RowEstimates>();
  BOOST_TEST(gives(Verdict::unscored));
  raise_to(entry.estimates->seen, entry.created);
  BOOST_TEST(gives(Verdict::serve));
}

BOOST_FIXTURE_TEST_CASE(a_further_partner_is_harmless_only_to_states_after_the_read, WrittenShop) {
  cache("SELECT id FROM users WHERE id IN (SELECT owner FROM items WHERE score = 5)", "1;2");
  const cache::Stamp before = ledger.stamp();
  write("items", "", "7,2,5,a,0,-");
  BOOST_TEST((verdict() == Verdict::serve));
  BOOST_TEST(is_quick());
  // The read may have shown user 2 only because of that row.
  snapshot = before;
  BOOST_TEST(!cache::is_fresh(verdict()));
  snapshot.reset();
  write("items", "7,2,5,a,0,-", "");
  BOOST_TEST(!cache::is_fresh(verdict()));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::test
