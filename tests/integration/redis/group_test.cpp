#include <boost/test/unit_test.hpp>

#include "rig.hpp"

namespace rowstash::test {

BOOST_AUTO_TEST_SUITE(group)

BOOST_AUTO_TEST_CASE(follows_sentinel_to_the_new_master) {
  SentinelGroup group(1, "word");
  Rig rig(group.url());
  BOOST_TEST(rig.call({"SET", "k", "v"}).text == "OK");
  const RedisServer& old_master = group.master();
  BOOST_TEST(old_master.command({"GET", "k"}).text == "v");

  std::string misnamed = group.url() + "x";
  BOOST_TEST(Rig(misnamed).call({"PING"}).text == "the sentinels know no master named 'shopx'");

  // The old master stays up and goes on taking writes, so nothing but asking shows the change.
  auto blocked = rig.start(rig.client.call(Rig::command_of({"BLPOP", "list", "0"}), patience));
  BOOST_TEST_REQUIRE(group.sentinel(0).command({"SENTINEL", "FAILOVER", SentinelGroup::master_name}).text ==
                     "OK");
  BOOST_TEST(blocked.get().text.ends_with("it is no longer the master"));
  BOOST_TEST(&group.master() != &old_master);
  const RedisServer& new_master = group.master();

  group.sentinel(0).kill();
  BOOST_TEST(rig.call({"SET", "k", "w"}).text == "OK");
  BOOST_TEST(new_master.command({"GET", "k"}).text == "w");
  BOOST_TEST(rig.client.health().up);
}

BOOST_AUTO_TEST_CASE(finds_a_cluster_and_follows_its_slots) {
  RedisCluster cluster(3, true);
  Rig rig(cluster.url());

  for (const std::string key : {"a", "b", "c", "{a}x", "x{}{a}", "x{{a}}", "{a", "}{b}", ""}) {
    BOOST_TEST(redis::slot_of(key) == cluster.nodes()[0].command({"CLUSTER", "KEYSLOT", key}).integer);
    redis::RedisCommand ask_port("CONFIG");
    ask_port.add("GET").add("port").route(key);
    BOOST_TEST(rig.call(ask_port).elements.at(1).text == std::to_string(cluster.owner_of(key).port()));
  }
  BOOST_TEST(rig.call({"PING"}).text == "PONG");

  const cache::Entry entry = numbered_entry("key", 500);
  const std::string key = rig.store.redis_key("key", policy::Layout::string);
  const auto stores_and_reads = [&](policy::Layout layout) {
    return rig.fill(entry, layout) && rig.read("key", layout) && rig.read("key", layout, 500);
  };
  for (const policy::Layout layout : all_layouts) BOOST_TEST(stores_and_reads(layout));

  const std::string counter = key + ":counter";
  const redis::Script increment("return redis.call('INCR', KEYS[1])");
  BOOST_TEST(rig.call({"INCR", counter}).integer == 1);
  RedisServer& target = cluster.master_without(key);
  cluster.start_move(key, target);
  BOOST_TEST(rig.call({"INCR", counter}).integer == 2);
  BOOST_TEST(rig.call(redis::RedisCommand(increment, counter)).integer == 3);
  BOOST_CHECK(rig.read("key", policy::Layout::hash, 500) && rig.read("key", policy::Layout::packed));
  cluster.finish_move(key, target);
  BOOST_TEST(rig.call({"INCR", counter}).integer == 4);
  for (const policy::Layout layout : all_layouts) BOOST_TEST(stores_and_reads(layout));

  // It is the only node that the URL names.
  BOOST_TEST_REQUIRE(&cluster.owner_of("b") == &cluster.nodes()[0]);
  cluster.nodes()[0].kill();
  BOOST_TEST(rig.call({"GET", "b"}).failed());
  BOOST_TEST(rig.recovers("b"));
  BOOST_TEST(cluster.nodes()[3].command({"GET", "b"}).text == "1");
  BOOST_TEST(eventually([&] { return rig.client.health().up; }));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::test
