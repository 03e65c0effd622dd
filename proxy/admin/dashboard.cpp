#include "proxy/admin/dashboard.hpp"

#include <boost/json/array.hpp>
#include <boost/json/object.hpp>
#include <boost/json/serialize.hpp>
#include <boost/json/value.hpp>

#include "advice/statement_text.hpp"
#include "policy/rules.hpp"
#include "proxy/admin/hosts.hpp"
#include "proxy/admin/metrics.hpp"
#include "proxy/admin/top.hpp"

namespace rowstash::proxy::admin {
namespace {

namespace json = boost::json;

std::int64_t in_microseconds(auto time) {
  return std::chrono::duration_cast<std::chrono::microseconds>(time).count();
}

json::array shapes_as_json(const std::vector<advice::ShapeTotal>& shapes, bool trial) {
  json::array list;
  for (const advice::ShapeTotal& shape : shapes) {
    json::array reasons;
    for (const auto& reason : shape.reasons())
      reasons.push_back(json::object{
          {"code", reason.code}, {"share", reason.share}, {"remedy", valid_utf8(reason.remedy)}});
    const session::ShapeCounts& counts = shape.counts;
    list.push_back(
        json::object{{"id", policy::format_shape_id(shape.name->id)},
                     {"statement", valid_utf8(advice::shortened(*shape.name, longest_listed_statement))},
                     {"tables", valid_utf8(advice::tables_of(*shape.name))},
                     {"hits", counts.hits + counts.would_hit},
                     {"misses", counts.misses},
                     {"others", counts.others},
                     {"needless", counts.needless},
                     {"saved", shape.saved(trial).count()},
                     {"spent", shape.spent(trial).count()},
                     {"reasons", std::move(reasons)}});
  }
  return list;
}

json::array advice_as_json(const std::vector<advice::Advice>& all) {
  json::array list;
  for (const advice::Advice& one : all)
    list.push_back(json::object{{"share", one.share},
                                {"finding", valid_utf8(one.finding)},
                                {"setting", valid_utf8(one.setting)},
                                {"apply", valid_utf8(one.apply)},
                                {"givesUp", one.gives_up}});
  return list;
}

json::array pools_as_json(const std::vector<backend::PoolUsage>& pools) {
  json::array list;
  for (const backend::PoolUsage& pool : pools)
    list.push_back(json::object{{"user", pool.user},
                                {"clients", pool.clients},
                                {"size", pool.size},
                                {"inUse", pool.lent},
                                {"waiters", pool.waiters},
                                {"timeouts", pool.timeouts},
                                {"tied", pool.reasons()}});
  return list;
}

}  // namespace

io::Task<> Dashboard::keep_history() {
  constexpr std::size_t seconds_kept = 3601, minutes_kept = 1441, between_stretches = 5;
  // Counted from the steady clock, so that the points stay in order when the system's is set.
  const auto epoch = in_microseconds(std::chrono::system_clock::now().time_since_epoch()) -
                     in_microseconds(cache::Clock::now().time_since_epoch());
  std::chrono::nanoseconds would_save{0}, forecast{0};
  for (std::size_t second = 0;; ++second) {
    const Counters counters = co_await gather_counters(services_);
    const auto verified = counters.would_save - std::exchange(would_save, counters.would_save);
    if (is_trial(services_)) forecast += verified;
    std::uint64_t timeouts = 0;
    for (const backend::PoolUsage& pool : services_.pools.usage()) timeouts += pool.timeouts;
    const auto point = [](auto... figures) { return Point{static_cast<std::int64_t>(figures)...}; };
    by_second_.push_back(
        point((epoch + in_microseconds(cache::Clock::now().time_since_epoch())) / 1000, total_hits(counters),
              counters.reads() - total_hits(counters), total_count(counters.hit_latency),
              in_microseconds(counters.hit_latency.sum), total_count(counters.server_latency),
              in_microseconds(counters.server_latency.sum), in_microseconds(log_lag(services_)),
              hits_sent_to_verify(counters), counters.needless,
              counters.old_changed + counters.old_lagging + counters.old_drifting + counters.old_down,
              in_microseconds(counters.saved + forecast), in_microseconds(counters.spent - forecast),
              counters.mismatches, timeouts));
    if (second % 60 == 0) by_minute_.push_back(by_second_.back());
    if (by_second_.size() > seconds_kept) by_second_.pop_front();
    if (by_minute_.size() > minutes_kept) by_minute_.pop_front();
    if (second % between_stretches == 0) {
      advice::ShapeTotals totals = co_await gather_shapes(services_);
      shapes_.add(std::move(totals), cache::Clock::now());
    }
    co_await io::sleep(std::chrono::seconds(1));
  }
}

io::Task<std::string> Dashboard::data(std::int64_t after, std::chrono::seconds period) {
  constexpr std::size_t shapes_shown = 10;
  const std::vector<advice::Advice> changes = co_await gather_advice(services_);
  advice::ShapeTotals totals = co_await gather_shapes(services_);
  const bool trial = is_trial(services_);
  const advice::Top top =
      shapes_.since(cache::Clock::now() - period, std::move(totals)).top(shapes_shown, trial);
  const SetupPtr setup = services_.setup();

  json::array points;
  for (const Point& point : by_minute_)
    if (point[0] > after && point[0] < by_second_.front()[0])
      points.push_back(json::array(point.begin(), point.end()));
  for (const Point& point : by_second_)
    if (point[0] > after) points.push_back(json::array(point.begin(), point.end()));
  json::object data{{"server", services_.catalog.server().address().text()},
                    {"started", in_microseconds(services_.started.time_since_epoch())},
                    {"log", services_.log->describe()},
                    {"current", services_.ledger.current(cache::Clock::now())},
                    {"maxLag", in_microseconds(setup->config.cache.max_lag)},
                    {"connections", services_.connections.load()},
                    {"memory", services_.memory.usage().bytes},
                    {"memoryLimit", setup->config.cache.memory},
                    {"trial", trial},
                    {"down", !is_server_up(services_)},
                    {"servesWhileDown", setup->config.longest_if_down.count() > 0}};
  if (services_.redis) data["redisUp"] = services_.redis->health().up;
  data["points"] = std::move(points);
  data["advice"] = advice_as_json(changes);
  data["pools"] = pools_as_json(services_.pools.usage());
  data["saved"] = shapes_as_json(top.saved, trial);
  data["spent"] = shapes_as_json(top.spent, trial);
  co_return json::serialize(data);
}

}  // namespace rowstash::proxy::admin
