// Whatever befalls Redis costs hits, and never a right answer or a connection.
#include <boost/test/data/test_case.hpp>
#include <boost/test/unit_test.hpp>

#include "site.hpp"
#include "support/eventually.hpp"
#include "support/redis_group.hpp"

namespace rowstash::test {
namespace {

/// One site with a binary log and one without share each deployment, and meet each fault together.
class Sites {
 public:
  Sites(const std::string& redis_url, Flavor logged, Flavor unlogged)
      : logged_(shared_database(logged, true), redis_url),
        unlogged_(shared_database(unlogged, false), redis_url) {
    BOOST_TEST_REQUIRE((logged_.hits_return() && unlogged_.hits_return()));
  }

  /// The quiet tables change between `harm` and `mend`, and not afterwards.
  void survive(
      const std::string& fault, const std::function<void()>& harm,
      const std::function<void()>& mend = [] {}) {
    BOOST_TEST_INFO_SCOPE(fault);
    for (Load& load : loads_) BOOST_TEST_REQUIRE(load.advances());
    harm();
    for (Load& load : loads_) load.write_quiet_tables();
    const auto written = Load::Clock::now();
    for (Load& load : loads_) BOOST_TEST(load.advances());
    BOOST_TEST(Site::hits_return_at(logged_.writer), "with a binary log, the memory tier outlives Redis");
    mend();
    const auto mended = Load::Clock::now();
    BOOST_TEST((logged_.hits_return() && unlogged_.hits_return()));
    BOOST_TEST_MESSAGE(fault << ": all hits were back after "
                             << (Load::Clock::now() - mended) / std::chrono::milliseconds(1) << " ms");
    // Only from then on is the other proxy bound to show those writes.
    std::this_thread::sleep_until(written + site_max_lag);
    for (Load& load : loads_) check(fault + (&load == loads_ ? ", binary log" : ", stream"), load);
  }

 private:
  static void check(const std::string& what, Load& load) {
    BOOST_TEST(load.advances());
    const Load::Report report = load.report();
    BOOST_TEST_MESSAGE(what << ": the slowest of " << report.statements << " statements took "
                            << report.slowest.count() << " ms, and straight on the server "
                            << report.slowest_direct.count() << " ms");
    BOOST_TEST(report.stale_reads == 0U, what << ": stale reads");
    BOOST_TEST(report.wrong_reads == 0U, what << ": wrong reads");
    // A statement may ask Redis both before and after the server, and a busy machine delays each step.
    const auto bound = 2 * site_redis_timeout + std::chrono::milliseconds(250) + 4 * report.slowest_direct;
    BOOST_TEST(report.slowest.count() <= bound.count());
    for (const auto& error : report.errors) BOOST_ERROR(what << ": a client got " << error.second);
  }

  Site logged_, unlogged_;
  Load loads_[2] = {Load(logged_), Load(unlogged_)};
};

}  // namespace

BOOST_AUTO_TEST_SUITE(redis_faults)

BOOST_AUTO_TEST_CASE(the_load_would_notice_a_stale_read) {
  const RedisServer redis;
  Site site(shared_database(Flavor::mariadb, false), redis.url());
  Load load(site);
  // No proxy can know of these writes.
  BOOST_TEST(eventually([&] {
    load.write_quiet_tables(site.server.admin("faults"));
    return load.advances() && load.report().stale_reads > 0;
  }));
}

BOOST_DATA_TEST_CASE(one_server, boost::unit_test::data::make(flavors()), flavor) {
  // With no more rights than the manual asks for.
  RedisServer redis({.config = "user rowstash on >word ~rowstash:* +@read +@write +@scripting +@connection "
                               "+time +info +cluster|slots +config|get"});
  Sites sites("redis://rowstash:word@" + loopback(redis.port()), flavor, flavor);
  const auto limit = [&](const char* bytes, const char* policy) {
    return [&redis, bytes, policy] {
      redis.command({"CONFIG", "SET", "maxmemory-policy", policy, "maxmemory", bytes});
    };
  };
  sites.survive(
      "frozen", [&] { redis.freeze(); }, [&] { redis.thaw(); });
  sites.survive("flushed", [&] { redis.command({"FLUSHALL"}); });
  sites.survive("full and refusing", limit("1", "noeviction"), limit("0", "noeviction"));
  sites.survive("full and evicting", limit("1", "allkeys-lru"), limit("0", "noeviction"));
  sites.survive("cut off", [&] { redis.command({"CLIENT", "KILL", "TYPE", "normal"}); });
  sites.survive(
      "killed", [&] { redis.kill(); }, [&] { redis.start(); });
  sites.survive(
      "restarted from an old snapshot", [&] { redis.command({"SAVE"}); }, [&] { redis.restart(); });
}

BOOST_AUTO_TEST_CASE(sentinel) {
  SentinelGroup group(3);
  Sites sites(group.url(), flavors().back(), flavors().front());
  sites.survive("the first sentinel killed", [&] { group.sentinel(0).kill(); });
  sites.survive("the master killed", [&] { group.master().kill(); });
}

BOOST_AUTO_TEST_CASE(cluster) {
  RedisCluster cluster(3, true);
  Sites sites(cluster.url(), flavors().front(), flavors().back());

  std::map<std::string, RedisServer*> moves;  // By hash tag, so that each slot moves once.
  const auto start_moves = [&] {
    for (const std::string& key : cluster.keys("*{*}*")) {
      const std::string tag = key.substr(key.find('{'), key.find('}') - key.find('{') + 1);
      if (moves.contains(tag)) continue;
      moves[tag] = &cluster.master_without(tag);
      cluster.start_move(tag, *moves[tag]);
    }
  };
  const auto finish_moves = [&] {
    for (const auto& [tag, target] : moves) cluster.finish_move(tag, *target);
  };
  sites.survive("every slot in use moved", start_moves, finish_moves);
  BOOST_TEST(moves.size() > table_count);

  const auto streams = cluster.keys("*:stream");
  BOOST_TEST_REQUIRE(!streams.empty());
  sites.survive("the master of the change stream killed", [&] { cluster.owner_of(streams.front()).kill(); });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::test
