// How many misses leave the primary, while its replica keeps up and while one table's writes lag.
#include <fmt/core.h>

#include "client/workloads.hpp"
#include "harness/bench.hpp"
#include "support/eventually.hpp"

namespace rowstash::bench {
namespace {

/// The share of the misses during `work` that the replica answers.
double share_leaving(const test::Proxy& proxy, const std::function<void()>& work) {
  const double misses = proxy.metric("rowstash_misses_total"),
               left = proxy.metric("rowstash_host_reads_total");
  work();
  return (proxy.metric("rowstash_host_reads_total") - left) /
         (proxy.metric("rowstash_misses_total") - misses);
}

void replica_reads(Bench& bench) {
  Rig rig;
  rig.query("CREATE TABLE quiet (PRIMARY KEY (id)) SELECT * FROM items");
  const test::Database replica({.flags = {"--read-only", "--log-slave-updates"}});
  replica.admin().query(
      fmt::format("CHANGE MASTER TO MASTER_HOST = '127.0.0.1', MASTER_PORT = {}, MASTER_USER = 'admin', "
                  "MASTER_PASSWORD = '{}', MASTER_USE_GTID = slave_pos; START SLAVE",
                  rig.server().port, test::account_password));
  const test::Proxy proxy(
      rig.database().url() + ',' + test::loopback(replica.port()),
      {.config =
           fmt::format("[cache]\nrow_memory = '0'\nreplicas = true\n[[pool]]\nuser = 'app'\npassword = '{}'",
                       test::account_password),
       .threads = 1});
  if (!test::eventually([&] { return proxy.metric("rowstash_host_answers_reads") == 1; }))
    throw std::runtime_error("the replica is not used:\n" + proxy.log());

  const Endpoint endpoint = rig.through(proxy.port());
  ItemTraffic load(rig.server(), {.writes = 0.1});
  std::uint64_t stale = load.run({endpoint, bench.options().turn_length, true}).stale.value_or(0);
  std::vector<float> shares;
  for (unsigned turn = 0; turn < bench.options().turns; ++turn)
    shares.push_back(static_cast<float>(share_leaving(proxy, [&] {
      stale += load.run({endpoint, bench.options().turn_length}).stale.value_or(0);
    })));
  if (stale != 0) throw std::runtime_error(fmt::format("{} reads were stale", stale));
  bench.record({"misses that leave the primary, with 10% writes",
                fmt::format("{:.0f}%", 100 * quantile(shares, 0.5)), "at least 80%",
                quantile(shares, 0.5) >= 0.8});

  replica.admin().query("STOP SLAVE; CHANGE MASTER TO MASTER_DELAY = 5; START SLAVE");
  LoadConnection client(endpoint);
  const double share = share_leaving(proxy, [&] {
    const Clock::time_point end = Clock::now() + std::chrono::seconds(8);
    for (std::size_t i = 0; Clock::now() < end; ++i) {
      if (i % 10 == 0)
        client.query(fmt::format("UPDATE items SET version = version + 1 WHERE id = {}", i % item_count));
      client.query(fmt::format("SELECT name FROM quiet WHERE id BETWEEN {0} AND {0} + 1 AND id <> -{1}",
                               i % item_count, i));
    }
  });
  bench.record({"the same for another table, while the written one lags by 5 s",
                fmt::format("{:.0f}%", 100 * share), "at least 80%", share >= 0.8});
}

const Scenario replicas_scenario("features", "replicas", "misses that a replica answers", replica_reads);

}  // namespace
}  // namespace rowstash::bench
