// The proxy's resident memory under many connections, slow readers and statement shapes.
#include <fmt/format.h>

#include <deque>

#include "client/workloads.hpp"
#include "harness/bench.hpp"

namespace rowstash::bench {
namespace {

constexpr double megabyte = 1 << 20;

double resident(const Running& running) {
  return static_cast<double>(resident_bytes(running.proxy));
}

void idle_connections(Bench& bench) {
  // The proxy has two sockets for each, and a few of its own.
  const std::size_t count = std::min(bench.scaled(10'000), (raise_file_limit() - 100) / 2);
  Rig rig;  // Its threads would linger in a shared one.
  const auto rowstash = start_rowstash(rig);
  LoadConnection(rowstash->endpoint).query(item_query("1"));
  const double before = resident(*rowstash);
  std::deque<LoadConnection> connections;
  while (connections.size() < count) connections.emplace_back(rowstash->endpoint).query(item_query("1"));
  const double each = (resident(*rowstash) - before) / 1024 / static_cast<double>(count);
  bench.record({fmt::format("memory for each of {} idle connections", count), fmt::format("{:.1f} KB", each),
                "at most 32 KB", each <= 32});
}

void slow_readers(Bench& bench) {
  const std::string read = "SELECT id, name, LEFT(name, 75) FROM items";
  const auto rowstash = start_rowstash(bench.rig());
  LoadConnection first(rowstash->endpoint);
  first.query(read);
  const std::string expected(first.query(read).bytes);
  std::deque<LoadConnection> connections;
  while (connections.size() < bench.scaled(1000))
    connections.emplace_back(rowstash->endpoint, LoadConnection::Path::narrow).query(item_query("1"));
  const double before = resident(*rowstash);
  for (LoadConnection& connection : connections) connection.send(query_command(read));
  for (LoadConnection& connection : connections) connection.receive();
  const double each = (resident(*rowstash) - before) / static_cast<double>(connections.size());
  if (connections.back().wait().bytes != expected)
    throw std::runtime_error("a slow reader got another reply");
  const auto size = static_cast<double>(expected.size());
  bench.record({fmt::format("memory for each of {} stalled readers of one {:.1f} MB result",
                            connections.size(), size / megabyte),
                fmt::format("{:.0f} KB", each / 1024), "no copy: under 5% of the result", each < size / 20});
}

/// Each statement has an alias of its own, so no two share a shape.
class DistinctShapes : public Workload {
 public:
  explicit DistinctShapes(std::uint64_t count) : Workload({.warm_up = count}) {}

  void next(Sending& request) override {
    request.text = query_command(fmt::format("SELECT id AS c{} FROM items WHERE id = 1", ++count_));
    request.command = request.text;
  }
  bool check(const Sending& /*request*/, const RawReply& reply, Clock::duration /*latency*/) override {
    return reply.row_count == 1;
  }

 private:
  std::uint64_t count_ = 0;
};

void many_shapes(Bench& bench) {
  // Small limits for the results, which would otherwise hide the shapes.
  const auto rowstash = start_rowstash(bench.rig(), "[cache]\nmemory = \"16MB\"\nttl = \"5s\"\n");
  const std::size_t quarter = bench.scaled(250'000);
  DistinctShapes load(quarter);
  std::array<double, 4> sizes{};
  for (double& size : sizes) {
    if (load.run({.endpoint = rowstash->endpoint, .cold = true}).stale != 0U)
      throw std::runtime_error("a result had the wrong number of rows");
    size = resident(*rowstash) / megabyte;
  }
  bench.record({fmt::format("memory after each quarter of {} statement shapes", 4 * quarter),
                fmt::format("{:.0f} MB", fmt::join(sizes, ", ")), "level: the last within 10% of the first",
                sizes.back() <= 1.1 * sizes.front()});
}

const Scenario idle_scenario("bounds", "idle", "10,000 idle connections", idle_connections);
const Scenario slow_scenario("bounds", "slow-readers", "a thousand slow readers of one result", slow_readers);
const Scenario shapes_scenario("bounds", "shapes", "a million statement shapes", many_shapes);

}  // namespace
}  // namespace rowstash::bench
