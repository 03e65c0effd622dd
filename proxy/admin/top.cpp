#include "proxy/admin/top.hpp"

#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>
#include <boost/locale/encoding_utf.hpp>

#include "advice/statement_text.hpp"
#include "mysql/own_statements.hpp"
#include "policy/rules.hpp"
#include "proxy/admin/metrics.hpp"
#include "proxy/worker.hpp"
#include "rows/plan.hpp"
#include "sql/footprint_text.hpp"
#include "sql/text.hpp"

namespace rowstash::proxy::admin {
namespace {

const std::vector<std::string_view> top_columns{
    "list",   "hits",        "misses",      "saved_seconds", "spent_seconds", "statement",
    "reason", "advice",      "needless",    "reasons",       "other_runs",    "shape",
    "tables", "p50_seconds", "p95_seconds", "p99_seconds"};

std::vector<std::string> with_percentiles(std::vector<std::string> row, const session::Timings& timings) {
  for (const double share : {0.5, 0.95, 0.99}) row.push_back(in_seconds(timings.percentile(share)));
  return row;
}

std::vector<std::string> row_of(const char* list, const advice::ShapeTotal& shape, bool trial) {
  const session::ShapeCounts& counts = shape.counts;
  const std::vector<advice::ShapeTotal::Reason> reasons = shape.reasons();
  const auto commonest = reasons.empty() ? advice::ShapeTotal::Reason() : reasons.front();
  std::vector<std::string> shares;
  for (const auto& reason : reasons)
    if (reason.share > 0) shares.push_back(fmt::format("{} {:.0f}%", reason.code, 100 * reason.share));
  return with_percentiles(
      {list, fmt::to_string(counts.hits + counts.would_hit), fmt::to_string(counts.misses),
       in_seconds(shape.saved(trial)), in_seconds(shape.spent(trial)),
       advice::shortened(*shape.name, longest_listed_statement), std::string(commonest.code),
       commonest.remedy, fmt::to_string(counts.needless), fmt::to_string(fmt::join(shares, ", ")),
       fmt::to_string(counts.others), policy::format_shape_id(shape.name->id),
       advice::tables_of(*shape.name)},
      shape.timings);
}

void add_own_rows(const Counters& counters, std::size_t most, shortcut::Report& report) {
  std::map<std::string, mysql::OwnStatements> jobs = mysql::own_statements();
  jobs["probes"] = {counters.probe_time, counters.probe_timings};
  std::vector<std::pair<std::string, mysql::OwnStatements>> order(jobs.begin(), jobs.end());
  std::ranges::sort(order, std::greater(), [](const auto& job) { return job.second.time; });
  order.resize(std::min(order.size(), most));
  for (const auto& [name, job] : order)
    report.rows.push_back(with_percentiles({"own", "0", "0", in_seconds({}), in_seconds(job.time), name, "",
                                            "", "0", "", fmt::to_string(job.timings.count()), "", ""},
                                           job.timings));
}

// The values are not kept, so each is taken as a parameter.
void add_analysis(const session::ShapeName& shape, const sql::Catalog* catalog, shortcut::Report& report) {
  std::string text = boost::replace_all_copy(shape.text, "'?'", "?");
  boost::replace_all(text, "(...)", "(?, ?)");
  sql::Scan scan;
  sql::scan(text, shape.dialect, scan);
  const sql::Analysis analysis = sql::analyze(scan, shape.schema, catalog);
  if (analysis.refusal || !analysis.footprint) return;
  for (const std::string& line : sql::FootprintText(*analysis.footprint, scan, {}).describe())
    report.rows.push_back({"footprint", line});
  const std::string obstacle = rows::plan_of(analysis, scan).obstacle;
  report.rows.push_back(
      {"computed", obstacle.empty() ? "possibly: that depends on its values and rows" : "no: " + obstacle});
}

}  // namespace

io::Task<advice::ShapeTotals> gather_shapes(Services& services) {
  advice::ShapeTotals all;
  for (Worker* worker : services.workers) {
    const std::function<advice::ShapeTotals()> copy = [worker] {
      advice::ShapeTotals totals = worker->state.forgotten;
      worker->state.shapes.for_each([&totals](const session::Shape& shape) { totals.add(shape); });
      return totals;
    };
    const advice::ShapeTotals totals = co_await io::ask_loop(worker->loop, copy);
    all.add(totals);
  }
  co_return all;
}

io::Task<std::vector<advice::Advice>> gather_advice(Services& services) {
  advice::Evidence all;
  for (Worker* worker : services.workers) {
    const std::function<advice::Evidence()> copy = [worker] {
      worker->refresh();
      return worker->state.evidence;
    };
    const advice::Evidence evidence = co_await io::ask_loop(worker->loop, copy);
    all.add(evidence);
  }
  co_return advice::advise(all, services.setup()->config, services.engine.logged);
}

bool is_trial(const Services& services) {
  return services.setup()->config.cache.is_trial();
}

io::Task<shortcut::Report> top_report(Services& services, std::string_view only, std::size_t most) {
  const auto is_wanted = [only](std::string_view list) { return only.empty() || sql::same_word(only, list); };
  const advice::ShapeTotals totals = co_await gather_shapes(services);
  const Counters counters = co_await gather_counters(services);
  const bool trial = is_trial(services);
  const advice::Top top = totals.top(most, trial);
  shortcut::Report report{top_columns};
  for (const auto& [list, shapes] : {std::pair{"saved", &top.saved}, {"spent", &top.spent}})
    for (const advice::ShapeTotal& shape : *shapes)
      if (is_wanted(list)) report.rows.push_back(row_of(list, shape, trial));
  if (is_wanted("own")) add_own_rows(counters, most, report);
  co_return report;
}

io::Task<shortcut::Report> advice_report(Services& services) {
  const std::vector<advice::Advice> list = co_await gather_advice(services);
  shortcut::Report report{
      {"change", "saves_seconds", "saves_share", "saves_trips", "finding", "setting", "apply", "gives_up"}};
  for (const advice::Advice& one : list)
    report.rows.push_back({std::string(one.kind), in_seconds(one.gain.time), fmt::format("{:.4f}", one.share),
                           fmt::format("{:.0f}", one.gain.trips), one.finding, one.setting, one.apply,
                           one.gives_up});
  co_return report;
}

io::Task<std::optional<shortcut::Report>> shape_report(Services& services, std::uint64_t id) {
  const advice::ShapeTotals totals = co_await gather_shapes(services);
  const advice::ShapeTotal* total = totals.find(id);
  if (total == nullptr) co_return std::nullopt;
  const session::ShapeName& shape = *total->name;
  shortcut::Report report{
      {"item", "value"},
      {{"statement", shape.text}, {"schema", shape.schema}, {"cached", shape.refusal ? "no" : "yes"}}};
  if (shape.refusal)
    report.rows.push_back({"reason", fmt::format("{}: {}", shape.refusal.code, shape.refusal.reason)});
  const std::vector<std::string> row = row_of("", *total, is_trial(services));
  for (std::size_t i = 0; i < row.size(); ++i)
    if (!sql::among(top_columns[i], "list statement reason reasons advice"))
      report.rows.push_back({std::string(top_columns[i]), row[i]});
  for (const auto& reason : total->reasons())
    if (reason.share > 0)
      report.rows.push_back(
          {"missed", fmt::format("{} {:.0f}%: {}", reason.code, 100 * reason.share, reason.remedy)});
  if (!shape.refusal) add_analysis(shape, services.catalog.current().catalog.get(), report);
  co_return report;
}

std::string in_seconds(std::chrono::duration<double> time) {
  return fmt::format("{:.6f}", time.count());
}

std::string valid_utf8(std::string_view text) {
  return boost::locale::conv::utf_to_utf<char>(text.data(), text.data() + text.size());
}

}  // namespace rowstash::proxy::admin
