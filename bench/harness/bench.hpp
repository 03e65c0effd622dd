// What a scenario is written against. A scenario is one file of scenarios/ with a Scenario object in it.
#pragma once

#include "harness/machine.hpp"
#include "harness/report.hpp"
#include "harness/targets.hpp"

namespace rowstash::bench {

struct BenchOptions {
  unsigned turns = 5;
  Seconds turn_length{1};
  double scale = 1;
  std::vector<std::string> only;  ///< The targets to run. Empty: all.
  std::vector<Target> endpoints;  ///< The user's, which join every comparison.
  std::string mix;                ///< The file of a mix that the user wants run.
};

class Bench {
 public:
  explicit Bench(BenchOptions options) : options_(std::move(options)) {}

  const BenchOptions& options() const { return options_; }
  /// A scenario's large size, as --scale leaves it.
  std::size_t scaled(std::size_t size) const;
  /// Shared by the scenarios and started at first use. One that needs other settings makes its own.
  Rig& rig();

  /// Gives each target the load in turn, again and again, and adds the medians to the report. The result
  /// lacks the targets that the user left out, and the goals that name them.
  Comparison compare(Rig& rig, std::string work, Load& load, std::vector<Target> targets,
                     std::vector<Goal> goals = {});
  void record(Figure bound);
  const Results& report() const { return report_; }

 private:
  BenchOptions options_;
  std::unique_ptr<Rig> rig_;
  Results report_;
};

/// Constructing one, at namespace scope, adds it to the program.
struct Scenario {
  /// "goals", "workloads", "bounds", "features" or "soak": each names its scenarios on the command line.
  using Group = std::string_view;

  Scenario(Group group, std::string_view name, std::string_view summary, void (*run)(Bench&));
  static std::vector<const Scenario*>& all();

  Group group;
  std::string_view name, summary;
  void (*run)(Bench&);
};

/// Starts Rowstash and its Redis on the servers' core, outside any comparison.
std::unique_ptr<RunningRowstash> start_rowstash(Rig& rig, std::string config = "");

}  // namespace rowstash::bench
