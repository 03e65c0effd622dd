#include <boost/test/unit_test.hpp>

#include "cache/definition_tags.hpp"
#include "engine/login_delays.hpp"
#include "engine/login_verdicts.hpp"

namespace rowstash::engine {
namespace {

using namespace std::chrono_literals;

struct Verdicts {
  Verdicts() {
    ledger.begin_life(1, 0);
    ledger.confirm(start + 1h);
  }

  void note(std::string reply, bool reached = true) {
    verdicts.note(shop, {std::move(reply), reached, start, start});
  }
  bool knows(cache::Clock::duration later, std::uint64_t catalog_version = 0) const {
    return verdicts.find(shop, catalog_version, start + later) != nullptr;
  }
  static std::string error(std::uint16_t code) { return wire::encode_error({code}, 0); }

  const cache::Time start = cache::Clock::now() + 1h;
  const LoginCase shop{.schema = "shop"};
  const std::string ok = wire::encode_ok({});
  cache::Ledger ledger{1s, 16};
  LoginVerdicts verdicts{ledger, "App"};
};

}  // namespace

BOOST_AUTO_TEST_SUITE(pool_logins)

BOOST_FIXTURE_TEST_CASE(an_ok_holds_for_a_minute_or_until_a_change, Verdicts) {
  note(ok);
  BOOST_TEST((knows(59s) && !knows(60s)));
  BOOST_TEST(verdicts.find({.schema = "other"}, 0, start) == nullptr);
  BOOST_TEST(!knows(0s, 1), "its schema may have been dropped");
  ledger.pause_hits(cache::HitPause::contact);
  BOOST_TEST((knows(900ms) && !knows(1s)));
  ledger.resume_hits(cache::HitPause::contact);
  ledger.privileges().note(std::vector{cache::account_tag("someone")}, start + 1s);
  BOOST_TEST(knows(2s));
  ledger.privileges().note(std::vector{cache::account_tag("app")}, start + 1s);
  BOOST_TEST(!knows(2s));
}

BOOST_FIXTURE_TEST_CASE(only_the_server_takes_an_ok_back, Verdicts) {
  note(ok);
  note(error(1105), false);
  BOOST_TEST((knows(0s) && !verdicts.find(shop, 0, start)->accepts() && !knows(100ms)));
  BOOST_TEST(verdicts.last_accepted(shop) != nullptr);
  note(error(1226));
  BOOST_TEST(verdicts.find(shop, 0, start)->accepts(),
             "the pool itself may have used up the account's limit");
  note(error(1045));
  BOOST_TEST((knows(900ms) && !verdicts.find(shop, 0, start)->accepts() && !knows(1s)));
  BOOST_TEST(verdicts.last_accepted(shop) == nullptr);
}

BOOST_AUTO_TEST_CASE(guesses_take_turns_however_many_come_at_once) {
  const cache::Time now{1h};
  LoginDelays delays;
  unsigned answered = 0;
  for (int guess = 0; guess < 1000; ++guess) answered += delays.attempt("a", false, now) ? 1 : 0;
  // Three at once, then after 50, 100, 200, 400 and 800 ms more, and three times after a second.
  BOOST_TEST(answered == 11U);
  BOOST_CHECK(!delays.attempt("a", true, now));
  BOOST_CHECK(delays.attempt("b", true, now) == now);
  BOOST_CHECK(delays.attempt("a", true, now + 10s) == now + 11s);
  BOOST_CHECK(delays.attempt("a", true, now + 12s) == now + 12s);
  BOOST_TEST(delays.addresses() == 0U);
}

BOOST_AUTO_TEST_CASE(the_table_of_addresses_is_bounded_and_keeps_the_latest) {
  cache::Time now{1h};
  LoginDelays delays;
  for (int i = 0; i < 10'000; ++i) {
    now += 1ms;
    delays.attempt(std::to_string(i), false, now);
    if (i % 1000 == 0) delays.attempt("steady", false, now);
  }
  BOOST_TEST(delays.addresses() <= LoginDelays::max_addresses);
  BOOST_CHECK(delays.attempt("steady", false, now) > now);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::engine
