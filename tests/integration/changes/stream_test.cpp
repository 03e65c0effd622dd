// The logs of a server that has no binary log. Their writes need not reach the server.
#include <boost/test/unit_test.hpp>

#include "follower.hpp"
#include "support/eventually.hpp"

namespace rowstash::test {
namespace {

const sql::TableName table_a{"unlogged", "a"}, table_b{"unlogged", "b"};
const sql::Writes write_a{.tables = {table_a}};

const Database& unlogged_database() {
  const auto& database = shared_database(Flavor::mariadb, false);
  database.fresh_schema("unlogged").query("CREATE TABLE a (id INT PRIMARY KEY); CREATE TABLE b LIKE a");
  return database;
}

struct TwoOnAStream {
  const Database& database = unlogged_database();
  RedisServer redis;
  Follower one{database, &redis}, other{database, &redis};
  std::string head = redis.keys("rowstash:v1:changes:*}").at(0);

  cache::Stamp agreed() {
    BOOST_REQUIRE(eventually([&] { return one.settle() == other.settle(); }));
    return one.ledger.stamp();
  }
};

}  // namespace

BOOST_AUTO_TEST_CASE(the_in_process_log_syncs_only_past_commits_in_flight) {
  Follower alone(unlogged_database());
  BOOST_CHECK(alone.log->kind() == changes::ChangeLog::Kind::in_process);
  const auto stamp = alone.settle();
  const auto ticket = alone.expect(write_a);
  const auto in_flight = io::Clock::now();
  BOOST_TEST(!alone.sync());
  BOOST_CHECK(alone.ledger.synced() < in_flight);
  alone.commit(ticket, write_a);
  BOOST_TEST(!alone.fresh(stamp, table_a, 1));
  BOOST_TEST(alone.fresh(stamp, table_b, 1));
  BOOST_CHECK(alone.ledger.synced() > in_flight);
}

BOOST_FIXTURE_TEST_SUITE(stream, TwoOnAStream)

BOOST_AUTO_TEST_CASE(a_write_reaches_every_proxy_and_holds_up_their_syncs) {
  const auto stamp = agreed();
  const auto ticket = one.expect(write_a);
  BOOST_TEST(!other.sync());
  one.commit(ticket, write_a);
  for (auto* const each : {&one, &other}) {
    BOOST_TEST(!each->fresh(stamp, table_a, 1));
    BOOST_TEST(each->fresh(stamp, table_b, 1));
  }
  Follower late(database, &redis);
  BOOST_TEST(!late.fresh(stamp, table_a, 1));
  BOOST_TEST(late.fresh(stamp, table_b, 1));
}

BOOST_AUTO_TEST_CASE(a_write_that_was_analysed_before_ddl_is_widened) {
  agreed();
  const auto ticket = one.expect(write_a);
  const auto version = other.catalog.version();
  other.write({.everything = true, .definitions = true});
  BOOST_TEST(eventually([&] { return other.catalog.version() != version; }));
  const auto stamp = other.ledger.stamp();
  one.commit(ticket, write_a);
  BOOST_TEST(!other.fresh(stamp, table_b, 1));
}

BOOST_AUTO_TEST_CASE(a_proxy_that_dies_with_a_commit_in_flight_ends_the_life) {
  const auto stamp = agreed();
  one.expect(write_a);
  one.log.reset();
  const Follower restarted(database, &redis);
  BOOST_TEST(restarted.ledger.stamp().life != stamp.life);
  BOOST_TEST(other.settle().life != stamp.life);
}

BOOST_AUTO_TEST_CASE(any_loss_in_redis_ends_the_life) {
  const auto rewind =
      "local last = redis.call('XREVRANGE', KEYS[1], '+', '-', 'COUNT', 1)[1][1] "
      "redis.call('DEL', KEYS[1]) redis.call('XADD', KEYS[1], last, 'another', 'entry')";
  const CommandLine losses[] = {{"FLUSHALL"},
                                {"DEL", head},
                                {"DEL", head + ":stream"},
                                {"HINCRBY", head, "last", "1"},
                                {"HINCRBY", head, "life", "-1"},
                                {"EVAL", rewind, "1", head + ":stream"}};
  for (const auto& loss : losses) {
    const auto before = agreed().life;
    BOOST_CHECK(redis.command(loss).kind != RedisReply::Kind::error);
    BOOST_TEST(agreed().life > before, loss[0]);
  }
}

BOOST_AUTO_TEST_CASE(a_snapshot_does_not_bring_a_life_back) {
  const auto stamp = agreed();
  redis.command({"SAVE"});
  one.write(write_a);
  one.log.reset();
  other.log.reset();
  redis.restart();
  BOOST_TEST(!Follower(database, &redis).fresh(stamp, table_a, 1));
}

BOOST_AUTO_TEST_CASE(hits_stop_while_redis_is_away_but_not_while_it_is_full) {
  auto stamp = agreed();
  redis.command({"CONFIG", "SET", "maxmemory", "1"});
  one.write(write_a);
  BOOST_TEST(!other.fresh(stamp, table_a, 1));
  BOOST_TEST(other.fresh(stamp, table_b, 1));

  stamp = agreed();
  redis.kill();
  one.write(write_a);
  BOOST_TEST(!one.ledger.current(io::Clock::now()));
  redis.start();
  BOOST_TEST(!other.fresh(stamp, table_a, 1));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::test
