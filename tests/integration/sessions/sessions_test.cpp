// Plays seeded, interleaved sessions on a server and through a proxy, and compares all that clients could
// see.
//
//   SESSIONS_SETUP=TEXT    only the set-ups whose names contain this, as "mysql-off-pool2" or "pool"
//   SESSIONS_STEPS=N       how many steps each set-up plays
//   SESSIONS_FROM=SEED     the first round's seed; each further round takes the next
//   SESSIONS_REPLAY=SEED   only this round, three times, as the proxy answers more once it has learnt
//   SESSIONS_GO_ON=1       goes on after a difference, shows the first of each kind, and counts them
//   SESSIONS_CUT=SECONDS   how long to spend on cutting down each difference that is shown
//   SESSIONS_MAX_WAIT=1s   the pool's max_wait, which is what each needless tie costs
#include <boost/test/unit_test.hpp>
#include <iostream>

#include "rounds.hpp"
#include "support/needs.hpp"

namespace rowstash::test {
namespace {

std::uint64_t number_from(const char* variable, std::uint64_t otherwise) {
  return std::stoull(environment(variable, std::to_string(otherwise)));
}

struct Options {
  std::string setup = environment("SESSIONS_SETUP");
  std::size_t steps = number_from("SESSIONS_STEPS", 1500);
  bool replays = !environment("SESSIONS_REPLAY").empty();
  std::uint64_t first_seed = number_from("SESSIONS_REPLAY", number_from("SESSIONS_FROM", 1));
  bool goes_on = number_from("SESSIONS_GO_ON", 0) != 0;
  std::chrono::seconds cutting{number_from("SESSIONS_CUT", goes_on ? 0 : 10)};
};

void play_setup(const Setup& setup, const Servers& servers, const Options& options) {
  Stage stage(setup, servers);
  Tally tally;
  std::map<std::string, std::vector<std::uint64_t>> seeds_by_kind;
  const auto start = std::chrono::steady_clock::now();
  for (std::size_t round = 0; options.replays ? round < 3 : tally.steps < options.steps; ++round) {
    const std::uint64_t seed = options.first_seed + (options.replays ? 0 : round);
    const std::optional<Difference> difference = play_round(stage, seed, tally);
    if (!difference) continue;
    std::vector<std::uint64_t>& seeds = seeds_by_kind[difference->kind()];
    seeds.push_back(seed);
    if (seeds.size() == 1)
      BOOST_ERROR("SESSIONS_SETUP=" << setup.name() << " SESSIONS_REPLAY=" << seed << "\n"
                                    << describe(cut_down(stage, *difference, options.cutting)));
    if (!options.goes_on) return;
  }

  const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - start;
  const double hits = stage.metric("rowstash_hits_total"), answered = stage.metric("rowstash_answered_total");
  std::cout << setup.name() << ": " << tally.steps << " steps in " << spent.count() << " s, " << hits
            << " hits, " << answered << " other commands answered, " << tally.errors << " errors, "
            << tally.deadlocks << " deadlocks, " << tally.mishaps_at_gate << " mishaps at the gate and "
            << tally.mishaps_at_pool << " at the pool, " << tally.interruptions << " statements interrupted, "
            << tally.rounds_given_up << " rounds given up\n";
  for (const auto& [kind, seeds] : seeds_by_kind)
    std::cout << "  " << seeds.size() << " times, first with seed " << seeds.front() << ": " << kind << '\n';
  std::cout.flush();
  if (!setup.proxied || options.replays) return;
  BOOST_TEST(tally.rounds_given_up <= 2 + tally.interruptions / 50);
  BOOST_TEST(hits > 0, setup.name() << " had no hit");
  BOOST_TEST(stage.metric("rowstash_writing_transaction_hits_total") > 0,
             setup.name() << " had no hit after a transaction's write");
  BOOST_TEST((!setup.holds_rows() || stage.metric("rowstash_row_loads_total") > 0), setup.name()
                                                                                        << " loaded no rows");
  BOOST_TEST(answered > 0, setup.name() << " answered no command without the server");
}

void play_setups(Flavor flavor, bool autocommit) {
  const Options options;
  std::vector<Setup> setups{{flavor, autocommit, false}};
  for (const std::size_t pool_size : {0, 1, 2}) setups.push_back({flavor, autocommit, true, pool_size});
  std::erase_if(setups,
                [&](const Setup& setup) { return setup.name().find(options.setup) == std::string::npos; });
  if (setups.empty()) return;
  const Servers servers = start_servers(flavor, autocommit);
  for (Setup& setup : setups) {
    // Each set-up plays other rounds, unless the seeds are given.
    Options own = options;
    if (!options.replays && environment("SESSIONS_FROM").empty())
      own.first_seed +=
          1'000'000 * (setup.pool_size + (autocommit ? 0 : 3) + (flavor == Flavor::mysql ? 6 : 0));
    play_setup(setup, servers, own);
  }
}

}  // namespace

BOOST_AUTO_TEST_SUITE(sessions)

BOOST_AUTO_TEST_CASE(mariadb_with_autocommit) {
  play_setups(Flavor::mariadb, true);
}

BOOST_AUTO_TEST_CASE(mariadb_without_autocommit) {
  play_setups(Flavor::mariadb, false);
}

BOOST_AUTO_TEST_CASE(mysql_with_autocommit, *needs_mysql()) {
  play_setups(Flavor::mysql, true);
}

BOOST_AUTO_TEST_CASE(mysql_without_autocommit, *needs_mysql()) {
  play_setups(Flavor::mysql, false);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::test
