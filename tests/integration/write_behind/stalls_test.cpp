// A queue that cannot drain for a while loses nothing, and holds up only what needs it.
#include <future>

#include "game.hpp"
#include "support/redis_group.hpp"

using namespace rowstash::test;

namespace {

const std::string first_teams_gold = "SELECT gold FROM teams WHERE id = 1";

/// What an app does that never touches the listed tables.
void log_in_and_transact(const Proxy& proxy) {
  Client app = Game::connect(proxy);
  for (const char* sql : {"SET autocommit = 0", "UPDATE other SET id = id", "SET autocommit = 1", "BEGIN",
                          "SELECT * FROM other", "COMMIT"})
    app.query(sql);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(stalls)

BOOST_AUTO_TEST_CASE(an_error_that_passes_makes_no_dead_letter) {
  on_each_server([](Flavor flavor) {
    std::vector<std::pair<std::string, std::string>> faults = {
        {"SET GLOBAL read_only = 1", "SET GLOBAL read_only = 0"},
        {"REVOKE UPDATE ON game.* FROM queue", "GRANT UPDATE ON game.* TO queue"}};
    if (flavor == Flavor::mysql)
      faults.emplace_back("ALTER SCHEMA game READ ONLY = 1", "ALTER SCHEMA game READ ONLY = 0");
    Game game({.flavor = flavor, .settings = "interval = '1h'\nmax_wait = '1s'"});
    // The journal is in a schema of its own, which stays writable.
    game.server.query(
        "DROP DATABASE IF EXISTS journal; CREATE DATABASE journal; GRANT ALL ON journal.* TO queue");
    ProxyOptions options = game.proxy_options();
    options.config.replace(options.config.find("/game'"), 5, "/journal");
    const Proxy proxy(game.database, options);
    Client app = Game::connect(proxy);
    int gold = 100;
    for (const auto& [fault, remedy] : faults) {
      BOOST_TEST_INFO_SCOPE(fault);
      const double accepted = proxy.metric("rowstash_queue_accepted_total");
      BOOST_TEST_REQUIRE(eventually([&] {
        gold += app.error_of(add_gold(1, 1)) == 0 ? 1 : 0;
        return proxy.metric("rowstash_queue_accepted_total") > accepted;
      }));
      game.server.query(fault);
      // A connection keeps its schema's privileges, so the worker must get a new one.
      for (const Row& row :
           game.server.query("SELECT id FROM information_schema.processlist WHERE user = 'queue'").rows)
        game.server.error_of("KILL " + row[0]);
      BOOST_TEST(app.error_of("SELECT SUM(gold) FROM teams") == 1205U);
      game.server.query(remedy);
      BOOST_TEST(eventually([&] { return app.error_of("SELECT SUM(gold) FROM teams") == 0; }));
      BOOST_TEST(game.server.value(first_teams_gold) == std::to_string(gold));
      BOOST_TEST(game.server.value("SELECT COUNT(*) FROM journal.rowstash_dead_letters") == "0");
    }
  });
}

// A wait would last for max_wait, which is longer than the client's patience.
BOOST_AUTO_TEST_CASE(only_what_needs_a_stalled_queue_waits_for_it) {
  on_each_server([](Flavor flavor) {
    Game game({.flavor = flavor, .settings = "interval = '1h'\nmax_wait = '10m'"});
    Client app = game.primed({add_gold(9, 0)});
    app.query(add_gold(1, 1));
    game.server.query("BEGIN; " + first_teams_gold + " FOR UPDATE");
    log_in_and_transact(game.first());
    Client admin = Game::connect(game.first(), "admin");
    for (const char* upkeep :
         {"CREATE TABLE spare (a INT)", "ALTER TABLE spare ADD b INT", "TRUNCATE spare", "DROP TABLE spare",
          "ANALYZE TABLE other", "CREATE USER passer_by", "DROP USER passer_by"})
      admin.query(upkeep);
    app.query(add_gold(1, 0));
    BOOST_TEST(game.depth() == "2");

    Client early = Game::connect(game.first()), late = Game::connect(game.first());
    early.query("BEGIN");
    early.query("SELECT * FROM other");
    late.query("BEGIN");
    auto killed = std::async(std::launch::async, [&] { return app.error_of("SELECT SUM(gold) FROM teams"); });
    Client killer = Game::connect(game.first());
    BOOST_TEST_REQUIRE(eventually([&] {
      killer.query("KILL QUERY " + std::to_string(app.id()));
      return killed.wait_for(std::chrono::milliseconds(200)) == std::future_status::ready;
    }));
    BOOST_TEST(killed.get() == 1317U);

    game.server.query("COMMIT");
    BOOST_TEST(contains(error_message(early, first_teams_gold), "snapshot may lack"));
    BOOST_TEST(early.value("SELECT COUNT(*) FROM events") == "0");
    for (int i = 0; i < 2; ++i) BOOST_TEST(late.value(first_teams_gold) == "101");
    early.query("BEGIN");
    BOOST_TEST(early.value(first_teams_gold) == "101");

    game.redis.freeze();
    log_in_and_transact(game.first());
    game.redis.thaw();
  });
}

BOOST_AUTO_TEST_CASE(ddl_that_concerns_a_listed_table_waits_for_its_changes) {
  on_each_server([](Flavor flavor) {
    Game game({.flavor = flavor});
    Client app = Game::connect(game.first());
    for (const char* ddl : {"ALTER TABLE teams ADD motto TEXT", "CREATE TABLE copy SELECT * FROM teams",
                            "ALTER TABLE copy ADD FOREIGN KEY (id) REFERENCES teams (id)"}) {
      BOOST_TEST_REQUIRE(
          eventually([&] { return app.query(add_gold(1, 1)).affected == 1 && game.depth() != "0"; }));
      app.query(ddl);
      BOOST_TEST(game.depth() == "0", ddl);
    }
  });
}

BOOST_AUTO_TEST_CASE(writes_wait_out_a_resharding_and_each_counts_once) {
  Game game({.settings = "interval = '1h'"});
  RedisCluster cluster(2);
  for (RedisServer& node : cluster.nodes()) node.command({"CONFIG", "SET", "appendonly", "yes"});
  ProxyOptions options = game.proxy_options();
  options.redis = cluster.url();
  const Proxy proxy(game.database, options);
  Client app = Game::connect(proxy);
  for (int i = 0; i < 2; ++i) app.query(add_gold(1, 1));

  const std::string key = game.key("state"),
                    slot = cluster.nodes()[0].command({"CLUSTER", "KEYSLOT", key}).text;
  int gold = 102;
  // The state has gone ahead of the stream, or the stream ahead of the state.
  for (const std::string& first : {key, game.key("changes")}) {
    RedisServer &from = cluster.owner_of(key), &to = cluster.master_without(key);
    to.command({"CLUSTER", "SETSLOT", slot, "IMPORTING", from.command({"CLUSTER", "MYID"}).text});
    from.command({"CLUSTER", "SETSLOT", slot, "MIGRATING", to.command({"CLUSTER", "MYID"}).text});
    BOOST_TEST(from.command({"MIGRATE", "127.0.0.1", std::to_string(to.port()), first, "0", "60000"}).text ==
               "OK");
    auto written = std::async(std::launch::async, [&] { return error_message(app, add_gold(1, 1)); });
    BOOST_TEST((written.wait_for(std::chrono::milliseconds(300)) == std::future_status::timeout));
    cluster.start_move(key, to);
    cluster.finish_move(key, to);
    BOOST_TEST(written.get() == "");
    BOOST_TEST(app.value(first_teams_gold) == std::to_string(++gold));
  }
  BOOST_TEST(game.server.value(first_teams_gold) == "101");
  BOOST_TEST(app.value("SELECT MAX(gold) FROM teams") == "104");
  BOOST_TEST(proxy.metric("rowstash_queue_losses_total") == 0);
}

BOOST_AUTO_TEST_SUITE_END()
