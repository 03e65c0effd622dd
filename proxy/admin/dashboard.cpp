#include "proxy/admin/dashboard.hpp"

#include <boost/json/array.hpp>
#include <boost/json/object.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

#include "proxy/admin/metrics.hpp"
#include "proxy/admin/top.hpp"

namespace rowstash::proxy::admin {
namespace {

namespace json = boost::json;

std::int64_t in_microseconds(auto time) {
  return std::chrono::duration_cast<std::chrono::microseconds>(time).count();
}

json::array shapes_as_json(const std::vector<TopShape>& shapes) {
  json::array list;
  for (const TopShape& shape : shapes)
    list.push_back(json::object{{"statement", shape.statement},
                                {"hits", shape.counts.hits},
                                {"misses", shape.counts.misses},
                                {"needless", shape.counts.needless},
                                {"saved", shape.counts.saved.count()},
                                {"spent", shape.counts.spent.count()},
                                {"reason", shape.counts.reason},
                                {"advice", shape.advice}});
  return list;
}

}  // namespace

std::string_view Dashboard::page() {
  return
#include "dashboard_page.inc"
      ;
}

io::Task<> Dashboard::keep_history() {
  constexpr std::size_t points_kept = 3601;
  // Counted from the steady clock, so that the points stay in order when the system's is set.
  const auto epoch = in_microseconds(std::chrono::system_clock::now().time_since_epoch()) -
                     in_microseconds(cache::Clock::now().time_since_epoch());
  for (;;) {
    const Counters counters = co_await gather_counters(services_);
    if (history_.size() == points_kept) history_.pop_front();
    history_.push_back({.time = (epoch + in_microseconds(cache::Clock::now().time_since_epoch())) / 1000,
                        .hits = total_hits(counters),
                        .misses = total_misses(counters),
                        .timed_hits = total_count(counters.hit_latency),
                        .timed_commands = total_count(counters.server_latency),
                        .hit_microseconds = in_microseconds(counters.hit_latency.sum),
                        .command_microseconds = in_microseconds(counters.server_latency.sum),
                        .lag_microseconds = in_microseconds(log_lag(services_))});
    co_await io::sleep(std::chrono::seconds(1));
  }
}

io::Task<std::string> Dashboard::data(std::int64_t after) {
  constexpr std::size_t shapes_shown = 10;
  const Counters counters = co_await gather_counters(services_);
  const Top top = co_await gather_top(services_, shapes_shown);
  const SetupPtr setup = services_.setup();

  json::array points;
  for (const Point& point : history_)
    if (point.time > after)
      points.push_back(json::array{point.time, point.hits, point.misses, point.timed_hits,
                                   point.hit_microseconds, point.timed_commands, point.command_microseconds,
                                   point.lag_microseconds});
  json::object data{{"server", setup->config.mysql.address.text()},
                    {"started", in_microseconds(services_.started.time_since_epoch())},
                    {"log", services_.log->describe()},
                    {"current", services_.ledger.current(cache::Clock::now())},
                    {"maxLag", in_microseconds(setup->config.cache.max_lag)},
                    {"connections", services_.connections.load()},
                    {"memory", services_.memory.usage().bytes},
                    {"memoryLimit", setup->config.cache.memory},
                    {"timeSaved", counters.saved.count()}};
  if (services_.redis) data["redisUp"] = services_.redis->health().up;
  data["points"] = std::move(points);
  data["saved"] = shapes_as_json(top.saved);
  data["spent"] = shapes_as_json(top.spent);
  co_return json::serialize(data);
}

}  // namespace rowstash::proxy::admin
