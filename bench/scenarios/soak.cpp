// Whether memory stays level over a long run, and comes back after very large statements.
#include <fmt/format.h>

#include <csignal>
#include <deque>
#include <thread>

#include "client/workloads.hpp"
#include "harness/bench.hpp"

namespace rowstash::bench {
namespace {

double megabytes_of(const RunningRowstash& rowstash) {
  return static_cast<double>(resident_bytes(rowstash.proxy)) / (1 << 20);
}

/// One of an endless series of requests, each with a shape and settings that the proxy has not seen.
void send_new_request(LoadConnection& connection, std::size_t number) {
  const std::size_t id = number % item_count;
  connection.query(fmt::format("SET lock_wait_timeout = {}", 1000 + number));
  connection.query(fmt::format("SELECT name AS n{} FROM items WHERE id = {}", number, id));
  for (int i = 0; i < 3; ++i) connection.query(item_query(std::to_string(id)));
  connection.query(fmt::format("UPDATE items SET version = version + 1 WHERE id = {}", id));
}

void soak(Bench& bench) {
  constexpr std::size_t parts = 6;
  const std::chrono::seconds part(bench.scaled(1800) / parts);
  Rig& rig = bench.rig();
  rig.query("CREATE TABLE altered (id INT PRIMARY KEY)");
  const RunningRowstash rowstash(rig, "[cache]\nmemory = '4MB'\nhistory = '4MB'\nrow_memory = '8MB'", {}, 2);
  std::deque<LoadConnection> connections;
  std::vector<double> sizes;
  for (std::size_t number = 0; sizes.size() < parts; sizes.push_back(megabytes_of(rowstash))) {
    for (const Clock::time_point end = Clock::now() + part; Clock::now() < end; ++number) {
      if (number % 50 == 0) connections.emplace_back(rowstash.endpoint);
      if (connections.size() > 8) connections.pop_front();
      LoadConnection& connection = connections[number % connections.size()];
      send_new_request(connection, number);
      if (number % 500 == 0) connection.query(fmt::format("ALTER TABLE altered COMMENT '{}'", number));
      if (number % 2000 == 0) kill(rowstash.proxy, SIGHUP);
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
  }
  bench.record({fmt::format("memory after each {} s of new shapes, SETs, DDL and reloads", part.count()),
                fmt::format("{:.0f} MB", fmt::join(sizes, ", ")), "level: the last within 5% of the third",
                sizes.back() <= 1.05 * sizes[2]});
}

void long_lists(Bench& bench) {
  std::string list;
  for (std::size_t i = 0; i < bench.scaled(100'000); ++i) list += fmt::format(",{}", 100'000 + i);
  const RunningRowstash rowstash(bench.rig(), "", {}, 2);
  const double before = megabytes_of(rowstash);
  {
    std::deque<std::jthread> clients;
    for (int i = 0; i < 16; ++i)
      clients.emplace_back([&, i] {
        LoadConnection(rowstash.endpoint)
            .query(fmt::format("SELECT name FROM items WHERE id IN ({}{})", i, list));
      });
  }
  std::this_thread::sleep_for(std::chrono::seconds(12));
  const double kept = megabytes_of(rowstash) - before;
  bench.record({"memory that 16 IN lists of 100,000 values leave, 12 s after their connections close",
                fmt::format("{:.0f} MB", kept), "at most 32 MB, as their results are cached", kept <= 32});
}

const Scenario soak_scenario("soak", "level", "half an hour of new shapes, SETs, DDL and reloads", soak);
const Scenario lists_scenario("bounds", "long-lists", "the memory that very large statements leave",
                              long_lists);

}  // namespace
}  // namespace rowstash::bench
