// The benchmark. docs/benchmarks.md has its method.
#include <fmt/core.h>

#include <algorithm>
#include <boost/program_options.hpp>
#include <fstream>
#include <iostream>

#include "harness/bench.hpp"

namespace rowstash::bench {
namespace {

namespace flags = boost::program_options;
using Names = std::vector<std::string>;

/// In the order of the table: by group, then as they were added.
std::vector<const Scenario*> ordered_scenarios() {
  static constexpr std::array<std::string_view, 5> groups{"goals", "workloads", "features", "bounds", "soak"};
  auto scenarios = Scenario::all();
  std::ranges::stable_sort(scenarios, {},
                           [](const Scenario* each) { return std::ranges::find(groups, each->group); });
  return scenarios;
}

std::vector<const Scenario*> choose_scenarios(const Names& names) {
  std::vector<const Scenario*> chosen;
  for (const std::string& name : names) {
    const std::size_t before = chosen.size();
    for (const Scenario* scenario : ordered_scenarios())
      if (name == "all" || name == scenario->group || name == scenario->name) chosen.push_back(scenario);
    if (chosen.size() == before) throw std::runtime_error("no scenario is called " + name + "; see --help");
  }
  return chosen;
}

Target parse_endpoint(const std::string& text) {
  const std::size_t equals = text.find('=');
  if (equals == 0 || equals == std::string::npos) throw std::runtime_error("--endpoint takes NAME=COMMAND");
  return target::command(text.substr(0, equals), text.substr(equals + 1));
}

/// Goes on after a scenario fails, since the others' figures still stand. Gives whether all went well.
bool run_scenarios(Bench& bench, const std::vector<const Scenario*>& scenarios) {
  bool well = true;
  for (const Scenario* scenario : scenarios) {
    try {
      scenario->run(bench);
    } catch (const std::exception& error) {
      fmt::print(stderr, "rowstash_bench: {} failed: {}\n", scenario->name, error.what());
      well = false;
    }
  }
  for (const Comparison& comparison : bench.report().comparisons)
    for (const TargetResult& row : comparison.rows)
      if (row.target.starts_with("Rowstash") && row.stale.value_or(0) != 0) well = false;
  return well;
}

int run_program(int count, char** arguments) {
  BenchOptions options;
  Names names, endpoints;
  double seconds = 0;
  std::string chart_file;
  flags::options_description known("Usage: rowstash_bench [OPTION...] [SCENARIO | GROUP | all]...\n\nOptions",
                                   110);
  auto add = known.add_options();
  add("scenario", flags::value(&names)->default_value({"goals"}, "goals"), "what to run");
  add("turns", flags::value(&options.turns)->default_value(5), "turns for each target");
  add("seconds", flags::value(&seconds)->default_value(1), "the length of a turn");
  add("scale", flags::value(&options.scale)->default_value(1),
      "multiplies the large sizes, for a quick look");
  add("target", flags::value(&options.only), "run only the targets named so, as in the table");
  add("endpoint", flags::value(&endpoints),
      "NAME=COMMAND: one more target, which listens on $LISTEN_PORT and leads to $SERVER_PORT");
  add("mix", flags::value(&options.mix), "a file of reads and writes for the scenario apps");
  add("markdown", "print the tables as Markdown");
  add("chart", flags::value(&chart_file), "draw the chart in this SVG file");
  add("help", "print this");
  flags::variables_map given;
  flags::store(flags::command_line_parser(count, arguments)
                   .options(known)
                   .positional(flags::positional_options_description().add("scenario", -1))
                   .run(),
               given);
  flags::notify(given);
  if (given.count("help") != 0) {
    std::cout << known << "\nGroups and their scenarios:\n";
    for (const Scenario* each : ordered_scenarios())
      std::cout << fmt::format("  {:<11}{:<15}{}\n", each->group, each->name, each->summary);
    return 0;
  }
  if (static_cast<int>(options.turns) <= 0 || !(seconds > 0) || !(options.scale > 0))
    throw std::runtime_error("--turns, --seconds and --scale must be above zero");
  options.turn_length = Seconds(seconds);
  for (const std::string& endpoint : endpoints) options.endpoints.push_back(parse_endpoint(endpoint));
  const auto scenarios = choose_scenarios(names);

  raise_file_limit();
  const OnCore pinned(Core::client);
  Bench bench(std::move(options));
  const bool well = run_scenarios(bench, scenarios);
  std::cout << tables(bench.report(), given.count("markdown") != 0 ? Format::markdown : Format::text);
  if (!chart_file.empty() && !(std::ofstream(chart_file) << chart(bench.report()) << std::flush))
    throw std::runtime_error("cannot write " + chart_file);
  return well ? 0 : 1;
}

}  // namespace
}  // namespace rowstash::bench

int main(int count, char** arguments) {
  try {
    return rowstash::bench::run_program(count, arguments);
  } catch (const std::exception& error) {
    fmt::print(stderr, "rowstash_bench: {}\n", error.what());
    return 2;
  }
}
