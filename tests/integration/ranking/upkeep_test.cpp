// A ranking stays exact, and comes back by itself, whatever happens to its table and to Redis.
#include <fmt/format.h>

#include <atomic>
#include <boost/test/unit_test.hpp>
#include <future>

#include "board.hpp"
#include "support/forwarder.hpp"
#include "support/redis_server.hpp"

using namespace rowstash::test;

namespace {

const std::string standings = "SELECT id, score FROM p WHERE team = 1 ORDER BY score DESC, id LIMIT 1000";

std::string teams_of(int players) {
  return "CREATE TABLE p (id INT PRIMARY KEY, team INT, score INT);" +
         insert_numbers("p", players, "i % 3, i * 37 % 101");
}

std::string hash_key_in(const RedisServer& redis) {
  return redis.keys("rowstash:v1:ranking:*}").at(0);
}

}  // namespace

BOOST_AUTO_TEST_CASE(changes_that_come_without_their_rows) {
  for (const Flavor flavor : flavors()) {
    const RedisServer redis;
    Board board(with_game(teams_of(30), flavor), redis.url(), ranking_of("p", "team"));
    for (const char* change :
         {"SET binlog_format = STATEMENT; UPDATE p SET score = 100 - score",
          "SET binlog_row_image = MINIMAL; UPDATE p SET team = 1 WHERE id = 2",
          "XA START 'x'; UPDATE p SET score = 500 WHERE id = 4; XA END 'x'; XA PREPARE 'x'; XA COMMIT 'x'",
          "BEGIN; DELETE FROM p WHERE id = 4; SAVEPOINT s; DELETE FROM p; ROLLBACK TO s; COMMIT",
          "ALTER TABLE p MODIFY score DECIMAL(9,1) FIRST",
          "CREATE TABLE teams (id INT PRIMARY KEY) SELECT DISTINCT team AS id FROM p",
          "ALTER TABLE p ADD FOREIGN KEY (team) REFERENCES teams (id) ON DELETE CASCADE ON UPDATE CASCADE",
          "DELETE FROM teams WHERE id = 1", "UPDATE teams SET id = 1 WHERE id = 2",
          "CREATE TABLE q LIKE p; INSERT INTO q VALUES (5, 6, 1); RENAME TABLE p TO old, q TO p",
          "TRUNCATE p"}) {
      BOOST_TEST_INFO_SCOPE(flavor << ": " << change);
      BOOST_TEST_REQUIRE(board.ranks(standings));
      board.proxy.connect({.user = "admin", .schema = "game"}).query(change);
    }
    BOOST_TEST(board.ranks(standings));
  }
}

BOOST_AUTO_TEST_CASE(upkeep_that_leaves_the_table_alone_costs_no_build_and_no_answer) {
  for (const Flavor flavor : flavors()) {
    const RedisServer redis;
    Board board(with_game(teams_of(30), flavor), redis.url(), ranking_of("p", "team"));
    board.await_current();
    BOOST_TEST_REQUIRE(board.ranks(standings));
    const double builds = board.builds();
    Client admin = board.proxy.connect({.user = "admin", .schema = "game"});
    for (const char* upkeep : {"CREATE TABLE spare (a INT)", "ALTER TABLE spare ADD b INT",
                               "ANALYZE TABLE spare", "DROP TABLE spare", "CREATE USER passer_by",
                               "GRANT SELECT ON game.p TO passer_by", "DROP USER passer_by"}) {
      admin.query(upkeep);
      BOOST_TEST(board.twin->raises(answers_metric, standings), flavor << ": " << upkeep);
    }
    BOOST_TEST(board.builds() == builds);
  }
}

BOOST_AUTO_TEST_CASE(a_commit_leaves_the_wait_for_the_log_to_the_next_answer) {
  const RedisServer redis;
  const Database& database = with_game(teams_of(30) + "; CREATE TABLE other (v INT)");
  Forwarder forwarder({database.port()});
  const Proxy proxy(
      forwarder.url(),
      {.redis = redis.url(), .config = "redis_timeout = '5s'\n[cache]\nmax_lag = '10m'\n" + ranking_of("p")});
  Client writer = proxy.connect({.schema = "game"}), reader = proxy.connect({.schema = "game"}),
         bystander = proxy.connect({.schema = "game"});
  const std::string best = "SELECT score FROM p ORDER BY score DESC, id DESC LIMIT 1";
  const auto raises = [&](const char* metric, Client& client, const std::string& sql) {
    const double before = proxy.metric(metric);
    client.query(sql);
    return proxy.metric(metric) > before;
  };
  const auto other_hits = [&] { return raises("rowstash_hits_total", bystander, "SELECT v FROM other"); };
  BOOST_TEST_REQUIRE(eventually([&] { return raises(answers_metric, reader, best); }));
  BOOST_TEST_REQUIRE(eventually(other_hits));

  forwarder.delay_log(std::chrono::hours(1));
  writer.query("UPDATE p SET score = 1000 WHERE id = 1");
  // A commit that had waited in vain would have stopped all hits.
  BOOST_TEST(other_hits());
  BOOST_TEST(reader.value(best) == "1000");
  BOOST_TEST(writer.value(best) == "1000");

  forwarder.delay_log(std::chrono::milliseconds(5));
  BOOST_TEST_REQUIRE(eventually([&] { return raises(answers_metric, reader, best); }));
  const double answers = proxy.metric(answers_metric);
  for (int score = 1001; score < 1030; ++score) {
    writer.query(fmt::format("UPDATE p SET score = {} WHERE id = 1", score));
    BOOST_TEST(reader.value(best) == std::to_string(score));
  }
  BOOST_TEST(proxy.metric(answers_metric) > answers);
}

BOOST_AUTO_TEST_CASE(any_loss_in_redis_is_seen_and_mended) {
  const RedisServer redis;
  Board board(with_game(teams_of(30)), redis.url(), ranking_of("p", "team"));
  BOOST_TEST_REQUIRE(board.ranks(standings));
  const std::string hash = hash_key_in(redis), set = hash + ":1";
  int id = 100;
  for (const CommandLine& loss : std::vector<CommandLine>{{"DEL", set},
                                                          {"DEL", hash},
                                                          {"ZPOPMAX", set},
                                                          {"SET", set, "x"},
                                                          {"HSET", hash, "state", "x"},

                                                          {"FLUSHALL"}}) {
    for (const bool then_write : {false, true}) {
      BOOST_TEST_INFO_SCOPE(loss[0] << ' ' << loss.back() << (then_write ? ", then a write" : ""));
      const double builds = board.builds();
      redis.command(loss);
      if (then_write) board.twin->proxied.query(fmt::format("INSERT INTO p VALUES ({}, 1, 7)", ++id));
      BOOST_TEST_REQUIRE(board.ranks(standings));
      BOOST_TEST(board.builds() > builds);
    }
  }

  // A set that outlived its hash must not lend members to the next build.
  redis.command({"DEL", hash});
  board.twin->proxied.query("DELETE FROM p WHERE team = 1");
  BOOST_TEST(board.ranks(standings));
  board.twin->proxied.query("INSERT INTO p VALUES (1, 1, 7)");
  BOOST_TEST(board.ranks(standings));
}

BOOST_AUTO_TEST_CASE(a_full_redis_costs_only_hits) {
  const RedisServer redis;
  Board board(with_game(teams_of(30)), redis.url(), ranking_of("p", "team"));
  BOOST_TEST_REQUIRE(board.ranks(standings));
  redis.command({"CONFIG", "SET", "maxmemory", "1"});
  board.twin->proxied.query("UPDATE p SET score = 100 - score");
  BOOST_TEST(board.passes(standings));
  redis.command({"CONFIG", "SET", "maxmemory", "0"});
  BOOST_TEST(board.ranks(standings));
}

BOOST_AUTO_TEST_CASE(restarts_need_no_rebuild_when_redis_keeps_its_data) {
  for (const Flavor flavor : flavors()) {
    BOOST_TEST_INFO_SCOPE(flavor);
    RedisServer redis;
    Board board(with_game(teams_of(30), flavor), redis.url(), ranking_of("p", "team"));
    BOOST_TEST_REQUIRE(board.ranks(standings));
    const double builds = board.builds();

    redis.command({"SAVE"});
    board.twin->proxied.query("UPDATE p SET score = 100 - score");
    BOOST_TEST(board.ranks(standings));
    redis.kill();
    board.twin->proxied.query("DELETE FROM p WHERE id = 4");
    board.twin->same(standings);
    redis.start();
    BOOST_TEST(board.ranks(standings));
    BOOST_TEST(board.builds() == builds);

    board.proxy.kill();
    board.database.admin("game").query(
        "UPDATE p SET team = 1 WHERE id = 2; FLUSH BINARY LOGS; DELETE FROM p WHERE id = 1");
    board.restart();
    BOOST_TEST(board.ranks(standings));
    BOOST_TEST(board.builds() == 0);

    board.proxy.kill();
    board.database.admin("game").query("TRUNCATE p");
    board.restart();
    BOOST_TEST(board.ranks(standings));
  }
}

BOOST_AUTO_TEST_CASE(a_build_neither_waits_for_writers_nor_loses_their_changes) {
  constexpr int players = 6000;
  const RedisServer redis;
  const Database& database = with_game(teams_of(players));
  Client locker = database.admin("game");
  locker.query(fmt::format("BEGIN; UPDATE p SET score = 999, team = 1 WHERE id = {}", players));
  std::atomic<bool> stop = false;
  auto writer = std::async(std::launch::async, [&] {
    Client client = database.admin("game");
    for (int i = 0; !stop; ++i)
      client.query(
          fmt::format("UPDATE p SET team = (team + 1) % 3, score = score + 1 WHERE id = {}", i * 997 % 5000));
  });
  const std::unique_ptr<std::atomic<bool>, void (*)(std::atomic<bool>*)> stopper(
      &stop, [](auto* flag) { *flag = true; });

  Board board(database, redis.url(), ranking_of("p", "team")),
      second(database, redis.url(), ranking_of("p", "team"));
  board.await_current();
  second.await_current();
  stop = true;
  writer.get();
  locker.query("COMMIT");
  // More changes than one write to Redis takes, which both proxies race to apply.
  board.twin->proxied.query("UPDATE p SET team = (team + 1) % 3 WHERE id % 2 = 1");
  for (int team = 0; team < 3; ++team)
    for (const int offset : {0, 1000, 2000})
      BOOST_TEST(board.ranks(
          fmt::format("SELECT * FROM p WHERE team = {} ORDER BY score, id LIMIT {}, 1000", team, offset)));
  BOOST_TEST(second.builds() == 0);
}

BOOST_AUTO_TEST_CASE(the_build_of_a_dead_proxy_is_taken_over) {
  const RedisServer redis;
  Board board(with_game(teams_of(30)), redis.url(), ranking_of("p", "team"));
  BOOST_TEST_REQUIRE(board.ranks(standings));
  const std::string hash = hash_key_in(redis);
  redis.command({"HSET", hash, "state", "1 1 0 0 0 -", "n:1", "9"});
  redis.command({"ZPOPMAX", hash + ":1"});
  BOOST_TEST(board.ranks(standings));
}
