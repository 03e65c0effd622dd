// Reads that are costly, on tables that are written all the time.
#include <fmt/core.h>

#include <boost/algorithm/string/replace.hpp>

#include "client/mix.hpp"
#include "client/workloads.hpp"
#include "harness/bench.hpp"

namespace rowstash::bench {
namespace {

/// Every tenth statement raises the version of an item, which no report reads.
class ReportsAndCounters : public FixedReads {
 public:
  using FixedReads::FixedReads;

  bool restarts_targets() const override { return true; }

  void next(Sending& request) override {
    request.is_read = request.warming || ++count_ % 10 != 0;
    if (request.is_read) return FixedReads::next(request);
    request.command = request.text = query_command(
        fmt::format("UPDATE items SET version = version + 1 WHERE id = {}", count_ / 10 % item_count));
  }

  bool check(const Sending& request, const RawReply& reply, Clock::duration latency) override {
    return !request.is_read || FixedReads::check(request, reply, latency);
  }

 private:
  std::size_t count_ = 0;
};

void reports_with_writes(Bench& bench) {
  Rig rig;
  std::vector<std::string> reads(10);
  for (std::size_t digit = 0; digit < reads.size(); ++digit)
    reads[digit] =
        query_command(fmt::format("SELECT LEFT(name, 1) AS initial, COUNT(*), MAX(name) FROM items WHERE "
                                  "name LIKE '%{}%' GROUP BY initial",
                                  digit));
  ReportsAndCounters load(rig.server(), reads);
  bench.compare(rig, "ten reports, with 10% writes to another column", load,
                {target::rowstash(), target::direct()}, {{"Rowstash", "direct", 1. / 200}});
}

void app_mix(Bench& bench, const std::filesystem::path& file, std::vector<Goal> goals) {
  Rig rig;
  AppMix load(rig.server(), file);
  bench.compare(
      rig, fmt::format("the mix of a {}", boost::replace_all_copy(file.stem().string(), "-", " ")), load,
      {target::rowstash(), target::rowstash("Rowstash, no held rows", "[cache]\nrow_memory = \"0\"\n"),
       target::direct()},
      std::move(goals));
}

void other_apps(Bench& bench) {
  if (!bench.options().mix.empty()) return app_mix(bench, bench.options().mix, {});
  for (const char* name : {"/help-desk.txt", "/news-site.txt", "/wiki.txt", "/blog.txt"})
    app_mix(bench, std::string(ROWSTASH_MIXES) + name, {});
}

const Scenario busy_reports_scenario("goals", "busy-reports", "reports on a table that is written",
                                     reports_with_writes);
const Scenario shop_scenario("goals", "shop", "a shop's reads and writes", [](Bench& bench) {
  app_mix(bench, ROWSTASH_MIXES "/shop.txt", {{"Rowstash", "direct", 1. / 4}});
});
const Scenario apps_scenario("workloads", "apps", "the other mixes in bench/mixes, or that of --mix",
                             other_apps);

}  // namespace
}  // namespace rowstash::bench
