// What a proxy costs while nobody uses it.
#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "client/workloads.hpp"
#include "harness/bench.hpp"

namespace rowstash::bench {
namespace {

void idle_proxy(Bench& bench) {
  Rig rig;
  const auto rowstash = start_rowstash(rig);
  LoadConnection connection(rowstash->endpoint);
  connection.query(item_query("1"));
  std::this_thread::sleep_for(std::chrono::seconds(3));
  const std::array processes{rowstash->proxy, rowstash->redis, rig.database().process().pid()};
  const auto percent_of_a_core = [&] {
    const Seconds length = 3 * bench.options().turn_length;
    std::array<std::vector<float>, 3> shares;
    for (unsigned turn = 0; turn < bench.options().turns; ++turn) {
      std::array<Seconds, 3> before{};
      std::ranges::transform(processes, before.begin(), cpu_time);
      std::this_thread::sleep_for(length);
      for (std::size_t i = 0; i < shares.size(); ++i)
        shares.at(i).push_back(static_cast<float>(100 * (cpu_time(processes.at(i)) - before.at(i)) / length));
    }
    return std::array{quantile(shares[0], 0.5), quantile(shares[1], 0.5), quantile(shares[2], 0.5)};
  };
  const auto [proxy, redis, server] = percent_of_a_core();
  rowstash->process.process().freeze();
  const auto [frozen, redis_alone, server_alone] = percent_of_a_core();
  const double added = proxy + (redis - redis_alone) + (server - server_alone);
  bench.record(
      {"an idle proxy with Redis",
       fmt::format(
           "{:.2f}% of a core: itself {:.2f}, Redis {:.2f} ({:.2f} alone), the server {:.2f} ({:.2f} alone)",
           added, proxy, redis, redis_alone, server, server_alone),
       "at most 0.3% more than they take alone", added <= 0.3});
}

const Scenario unused_scenario("bounds", "unused", "a proxy that nobody uses", idle_proxy);

}  // namespace
}  // namespace rowstash::bench
