// When a pooled client gives its connection back, and what it hears of one that is lost.
#include "engine/borrowing.hpp"

#include <boost/test/unit_test.hpp>

#include "engine/refusals.hpp"
#include "session/understanding.hpp"
#include "support/fake_probe.hpp"

namespace rowstash::engine {
namespace {

using namespace std::chrono_literals;
using session::Tie;
using Next = Borrowing::Next;

/// A pooled client whose settings are known, on a connection that has them.
struct Borrower {
  Borrower() {
    const wire::ResultSet answer = test::probe_answer(test::usual_variables());
    session.server = session::ServerState::at_login(wire::status::autocommit, sql::Flavor::mariadb, start);
    session::adopt(session, session.probe().parse(answer, test::fake_capabilities, "").settings);
    session::confirm_settings(session.server, session.client.settings);
  }
  void open(const std::string& sql) {
    payload = wire::encode_query(sql, test::fake_capabilities);
    session::open_request(session, payload, {start});
    session::understand(session, shapes);
  }
  void begin() {
    session.client.status |= wire::status::in_transaction;
    session.server.transaction.after_own(session::Transaction::Own::begin, {.status = session.client.status},
                                         {});
  }
  std::uint16_t refusal_of(const std::string& sql) {
    open(sql);
    return refusals.take(session, shapes).value_or(wire::Error{.code = 0}).code;
  }

  const cache::Time start{1h};
  cache::Ledger ledger{1s, 16};
  session::Shapes shapes;
  session::Session session{{.capabilities = test::fake_capabilities,
                            .facts = test::fake_facts(),
                            .schema = "shop",
                            .status = wire::status::autocommit,
                            .is_pooled = true},
                           {ledger, start, start},
                           start};
  std::string payload;
  Borrowing borrowing{start};
  Refusals refusals;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(borrowing, Borrower)

BOOST_AUTO_TEST_CASE(only_diagnostics_linger_and_not_for_long) {
  BOOST_CHECK(borrowing.next(session, Tie::none, true, false, start) == Next::give_back);
  BOOST_CHECK(borrowing.next(session, Tie::catalog, true, false, start + 1h) == Next::keep);
  BOOST_CHECK(borrowing.next(session, Tie::diagnostics, true, false, start) == Next::linger);
  BOOST_CHECK(borrowing.next(session, Tie::diagnostics, false, false, start) == Next::part);
  BOOST_CHECK(borrowing.next(session, Tie::diagnostics, true, false, start + 1s) == Next::part);
  BOOST_CHECK(borrowing.next(session, Tie::diagnostics, true, true, start) == Next::give_back);
  session.client.basis = session::Basis::changed;
  BOOST_CHECK(borrowing.next(session, Tie::diagnostics, true, false, start) == Next::part);
  BOOST_TEST(!can_move_on(session));
}

BOOST_AUTO_TEST_CASE(a_reader_has_stalled_after_its_net_write_timeout_without_progress) {
  BOOST_TEST(!borrowing.has_stalled(session, 1, start));
  BOOST_TEST(!borrowing.has_stalled(session, 2, start + 59s));
  BOOST_TEST(!borrowing.has_stalled(session, 2, start + 118s));
  BOOST_TEST(borrowing.has_stalled(session, 2, start + 120s));
  BOOST_TEST(!borrowing.has_stalled(session, std::nullopt, start + 121s));
}

BOOST_AUTO_TEST_CASE(a_transaction_that_is_lost_between_commands_fails_the_next_statement_once) {
  begin();
  BOOST_TEST(can_move_on(session));
  BOOST_TEST(!refusals.on_lost(session, {}));
  BOOST_TEST(!session.client.in_transaction());
  BOOST_TEST(refusal_of("COMMIT") == 1213);
  BOOST_TEST(refusal_of("COMMIT") == 0);
}

BOOST_AUTO_TEST_CASE(a_rollback_needs_no_word_of_the_loss) {
  begin();
  refusals.on_lost(session, {});
  BOOST_TEST(refusal_of("ROLLBACK") == 0);
  BOOST_TEST(!refusals.any());
}

BOOST_AUTO_TEST_CASE(a_commit_that_is_cut_short_may_have_taken_effect) {
  begin();
  open("COMMIT");
  const auto error = refusals.on_lost(session, {.in_command = true, .in_transaction = true});
  BOOST_TEST(error.value_or(wire::Error()).message.ends_with("may or may not have taken effect"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::engine
