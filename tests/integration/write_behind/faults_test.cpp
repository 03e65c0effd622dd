// Direct writes, refusals, limits, and a Redis that is unfit, lost or forgetful.
#include "game.hpp"

using namespace rowstash::test;

namespace {

const std::string reds_gold = "SELECT gold FROM teams WHERE id = 1";

std::string failure_to_start(const Game& game, const std::string& user = "queue") {
  try {
    const Proxy proxy(game.database, game.proxy_options(user));
    return "";
  } catch (const std::runtime_error& error) {
    return error.what();
  }
}

}  // namespace

BOOST_AUTO_TEST_CASE(a_direct_write_is_kept_but_the_hash_does_not_know_of_it) {
  on_each_server([](Flavor flavor) {
    Game game({.flavor = flavor});
    const std::string spend = "UPDATE teams SET gold = gold - 60 WHERE id = 1 AND gold >= 60";
    Client app = game.primed({add_gold(9, 0), spend});
    app.query(add_gold(1, 5));
    game.server.query("UPDATE teams SET gold = gold + 1000, name = 'rich' WHERE id = 1");
    BOOST_TEST(app.text("SELECT name, gold FROM teams WHERE id = 1") == "red,45");
    BOOST_TEST(app.query(spend).affected == 0U);
    game.queue("FLUSH");
    BOOST_TEST(app.text("SELECT name, gold FROM teams WHERE id = 1") == "rich,1045");
    BOOST_TEST(app.query(spend).affected == 1U);
  });
}

BOOST_AUTO_TEST_CASE(a_hash_is_preloaded_and_lasts_until_it_is_written_and_idle) {
  on_each_server([](Flavor flavor) {
    Game game({.flavor = flavor, .settings = "interval = '1h'\npreload = true"});
    Client app = game.primed({add_gold(9, 0)});
    const std::string row = game.key("row:game.teams:2");
    BOOST_TEST(game.redis.command({"HGET", row, "c:name"}).text == "blue");
    BOOST_TEST(game.redis.command({"PTTL", row}).integer > 0);
    app.query(add_gold(2, 1));
    BOOST_TEST(game.redis.command({"PTTL", row}).integer == -1);
    app.query("SELECT SUM(gold) FROM teams");
    BOOST_TEST(game.redis.command({"PTTL", row}).integer > 0);
  });
}

BOOST_AUTO_TEST_CASE(a_busy_hash_learns_of_a_direct_write_within_its_lifetime) {
  Game game({.settings = "idle = '300ms'"});
  const std::string seen = "UPDATE teams SET version = 1 WHERE id = 1 AND gold >= 1000";
  Client app = game.primed({add_gold(9, 0), seen});
  app.query(add_gold(1, 0));
  game.server.query(add_gold(1, 1000));
  BOOST_TEST(eventually([&] { return app.query(add_gold(1, 0)).affected + app.query(seen).affected == 1; }));
  BOOST_TEST(eventually([&] { return game.redis.keys(game.key("row:*")).empty(); }));
}

BOOST_AUTO_TEST_CASE(a_refused_change_becomes_a_dead_letter_and_the_rest_goes_on) {
  on_each_server([](Flavor flavor) {
    Game game({.flavor = flavor});
    const std::string count = "UPDATE events SET n = n + 1 WHERE id = ";
    Client app = game.primed({add_gold(9, 0), add_event("first"), count + "1"});
    BOOST_TEST(app.query(add_event("ours")).insert_id == 2U);
    app.query(count + "2");
    app.query(add_gold(1, 5));
    app.query(add_gold(2, 5));
    app.query(add_gold(9, 5));
    game.server.query(
        "INSERT INTO events (id, kind) VALUES (2, 'theirs'), (7, 'theirs'); DELETE FROM teams WHERE id = 9;"
        "UPDATE teams SET gold = 2147483647 WHERE id = 1");
    BOOST_TEST(app.text("SELECT gold FROM teams") == "2147483647;105");

    const Rows dead = game.queue("DEAD").rows;
    BOOST_TEST_REQUIRE(dead.size() == 4U);
    BOOST_TEST(dead[0][2].starts_with("1062: "));
    BOOST_TEST(dead[0][3] == "insert game.events (id = 2): kind = ours");
    BOOST_TEST(dead[1][2] == "the insert of its row is dead letter " + dead[0][0]);
    BOOST_TEST(dead[2][2].starts_with("1264: "));
    BOOST_TEST(contains(dead[3][2], "no longer exists"));
    BOOST_TEST(eventually([&] { return game.first().metric("rowstash_queue_dead_letters") == 4; }));
    BOOST_TEST(app.text("SELECT * FROM events WHERE id = 2") == "2,theirs,0");
    BOOST_TEST(app.error_of(add_gold(1, 5)) != 0U);
    BOOST_TEST(app.query(add_event("next")).insert_id == 8U);

    BOOST_TEST(game.queue("RETRY " + dead[1][0]).text() == "0,1,4");
    BOOST_TEST(game.queue("DROP " + dead[3][0]).text() == "1,0,3");
    game.server.query("DELETE FROM events WHERE id = 2");
    BOOST_TEST(game.queue("RETRY ALL").text() == "2,1,1");
    BOOST_TEST(app.text("SELECT * FROM events WHERE id = 2") == "2,ours,1");
    BOOST_TEST(game.queue("DROP ALL").text() == "1,0,0");
    BOOST_TEST(game.queue().rows[0][2] == "0");
    BOOST_TEST(Game::connect(game.first(), "admin").error_of("ROWSTASH QUEUE DROP SOME") == 1064U);
  });
}

BOOST_AUTO_TEST_CASE(a_full_or_stuck_queue_gives_errors_and_loses_nothing) {
  on_each_server([](Flavor flavor) {
    Game game({.flavor = flavor, .settings = "interval = '1h'\nmax_queue = 2\nmax_wait = '1s'"});
    Client app = Game::connect(game.first());
    BOOST_TEST_REQUIRE(eventually([&] { return app.error_of(add_gold(9, 0)) == 0; }));
    app.query(add_gold(1, 1));
    app.query(add_gold(1, 2));
    BOOST_TEST(contains(error_message(app, add_gold(1, 4)), "queue is full"));

    game.server.query("BEGIN; " + reds_gold + " FOR UPDATE");
    BOOST_TEST(app.error_of("UPDATE teams SET gold = gold * 2") == 1205U);
    BOOST_TEST(app.value("SELECT COUNT(*) FROM other") == "1");
    game.server.query("COMMIT");
    BOOST_TEST(eventually([&] { return game.server.value(reds_gold) == "103"; }));
  });
}

BOOST_AUTO_TEST_CASE(a_full_redis_refuses_writes_and_still_drains) {
  Game game;
  Client app = game.primed({add_gold(9, 0)});
  app.query(add_gold(1, 1));
  game.redis.command({"CONFIG", "SET", "maxmemory", "1"});
  BOOST_TEST(contains(error_message(app, add_gold(1, 2)), "OOM"));
  BOOST_TEST(app.value("SELECT SUM(gold) FROM teams") == "201");
}

BOOST_AUTO_TEST_CASE(without_redis_the_tables_give_errors_and_others_work) {
  Game game({.settings = "interval = '1h'\nmax_wait = '1s'", .redis_flags = {"--appendfsync", "always"}});
  Client app = Game::connect(game.first());
  BOOST_TEST_REQUIRE(eventually([&] { return app.error_of(add_gold(9, 0)) == 0; }));
  app.query(add_gold(1, 1));

  // A write that Redis gets only after its client has heard of a failure must not run.
  game.redis.freeze();
  BOOST_TEST(contains(error_message(app, add_gold(1, 10)), "may or may not"));
  game.redis.thaw();
  BOOST_TEST(eventually([&] { return app.error_of(reds_gold) == 0; }));
  BOOST_TEST(app.value(reds_gold) == "101");

  game.redis.kill();
  for (const std::string& sql : {reds_gold, std::string("DELETE FROM teams"), add_gold(1, 100)})
    BOOST_TEST(contains(error_message(app, sql), "Redis"));
  app.query("BEGIN");
  app.query("INSERT INTO other VALUES (2)");
  app.query("COMMIT");
  game.redis.start();
  BOOST_TEST(eventually([&] { return app.error_of("SELECT SUM(gold) FROM teams") == 0; }));
  BOOST_TEST(game.server.value(reds_gold) == "101");
}

BOOST_AUTO_TEST_CASE(a_redis_or_a_server_that_has_lost_data_is_noticed_and_later_writes_count) {
  Game game({.settings = "interval = '0s'"});
  Client app = game.primed({add_gold(9, 0)});
  const auto add_and_see = [&](const std::string& gold) {
    app.query(add_gold(1, 1));
    BOOST_TEST(eventually([&] { return game.depth() == "0"; }));
    BOOST_TEST(game.server.value(reds_gold) == gold);
  };
  add_and_see("101");
  game.redis.command({"FLUSHALL"});
  BOOST_TEST(game.first().logs("Redis has lost all of its data"));
  add_and_see("102");

  const std::string old = game.redis.command({"HGET", game.key("state"), "applied"}).text;
  add_and_see("103");
  game.redis.command({"HSET", game.key("state"), "applied", old, "last", old});
  add_and_see("104");
  BOOST_TEST(game.first().logs("Redis has lost some of its data"));

  game.server.query("UPDATE rowstash_queue SET position = " + old);
  add_and_see("105");
  BOOST_TEST(game.first().logs("the server has lost commits"));
  BOOST_TEST(game.first().metric("rowstash_queue_losses_total") == 3);
}

BOOST_AUTO_TEST_CASE(it_refuses_to_start_where_the_queue_could_be_lost) {
  Game game;
  BOOST_TEST(contains(failure_to_start(game, service_account), "write-behind cannot start"));
  game.redis.command({"CONFIG", "SET", "maxmemory-policy", "allkeys-lru"});
  BOOST_TEST(contains(failure_to_start(game), "maxmemory-policy is allkeys-lru"));
  game.redis.command({"CONFIG", "SET", "maxmemory-policy", "volatile-lru", "appendonly", "no"});
  BOOST_TEST(contains(failure_to_start(game), "appendonly yes"));
  game.redis.command({"CONFIG", "SET", "appendonly", "yes"});

  game.server.query("UPDATE rowstash_queue SET version = 2");
  BOOST_TEST(contains(failure_to_start(game), "version 2 of the format"));
  game.server.query("UPDATE rowstash_queue SET version = 1");
  game.redis.command({"HSET", game.key("state"), "version", "3"});
  BOOST_TEST(contains(failure_to_start(game), "version 3 of the format"));
  game.redis.command({"DEL", game.key("state")});

  game.server.query("GRANT INSERT, UPDATE ON game.rowstash_queue TO other; GRANT SELECT ON game.* TO other");
  BOOST_TEST(contains(failure_to_start(game, "other"), "UPDATE command denied"));

  Client app = game.primed({add_gold(9, 0)});
  BOOST_TEST(game.first().logs("appendfsync is everysec, so"));
  game.redis.command({"CONFIG", "SET", "maxmemory-policy", "allkeys-lfu"});
  BOOST_TEST(game.first().logs("sends every write to the server"));
  app.query(add_gold(1, 1));
  BOOST_TEST(game.server.value(reds_gold) == "101");
}

// These entries are what version 1 wrote. They stay as they are for as long as that version is read.
BOOST_AUTO_TEST_CASE(version_1_of_the_format_is_written_and_read) {
  on_each_server([](Flavor flavor) {
    Game game({.flavor = flavor});
    const std::string update = "UPDATE events SET n = n - 3, kind = 'b' WHERE id = ";
    Client app = game.primed({"INSERT INTO events (kind, n) VALUES ('a', 0)", update + "1"});
    app.query("INSERT INTO events (kind, n) VALUES ('a', 5)");
    app.query(update + "2");
    const auto entries = game.redis.command({"XRANGE", game.key("changes"), "-", "+"}).elements;
    BOOST_TEST_REQUIRE(entries.size() == 2U);
    const std::string id = entries[0].elements[0].text;
    const CommandLine insert = {"op", "insert", "schema", "game",   "table", "events", "set:kind",
                                "a",  "set:n",  "5",      "key:id", "2",     "row",    "game.events:2"};
    const CommandLine change = {
        "op",  "update",       "schema", "game",     "table", "events", "key:id",
        "2",   "add:n",        "-3",     "set:kind", "b",     "born",   id.substr(0, id.size() - 2),
        "row", "game.events:2"};
    BOOST_TEST(entries[0].elements[1].texts() == insert, boost::test_tools::per_element());
    BOOST_TEST(entries[1].elements[1].texts() == change, boost::test_tools::per_element());

    BOOST_TEST(game.first().stop() == 0);
    BOOST_TEST(game.server.text("SELECT * FROM events WHERE id = 2") == "2,b,2");

    // As a worker leaves it that dies between its commit and telling Redis.
    game.redis.command({"FLUSHALL"});
    game.server.query("UPDATE rowstash_queue SET position = 11");
    game.redis.command(
        {"HSET", game.key("state"), "version", "1", "applied", "10", "last", "14", "generation", "1"});
    game.redis.command({"HSET", game.key("table:game.events"), "last", "14"});
    const CommandLine add = {"XADD", game.key("changes")};
    game.redis.command(add + CommandLine{"11-0"} + change);
    game.redis.command(add + CommandLine{"12-0"} + change);
    game.redis.command(add + CommandLine{"13-0", "op", "nonsense"});
    game.redis.command(add + CommandLine{"14-0", "op", "update", "schema", "game", "table", "teams", "key:id",
                                         "1", "null:name", "", "row", "game.teams:1"});
    game.first().start();
    BOOST_TEST(game.queue("FLUSH").rows[0][2] == "1");
    BOOST_TEST(game.server.text("SELECT n, name FROM events, teams WHERE events.id = 2 AND teams.id = 1") ==
               "-1,NULL");
    BOOST_TEST(game.server.text("SELECT position, entry FROM rowstash_dead_letters") ==
               "13,2:op,8:nonsense,");
  });
}
