// The results of a run, as tables and as a chart.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace rowstash::bench {

/// A target's figure, as a multiple of another target's in the same comparison.
struct Goal {
  enum class Kind : std::uint8_t { cpu_at_most, rate_at_least, p50_at_most };

  std::string target, baseline;
  double limit = 0;
  Kind kind = Kind::cpu_at_most;
};

/// One target's medians over its turns. Times are in microseconds.
struct TargetResult {
  std::string target;
  double rate = 0;  ///< Statements a second.
  double cpu = 0;   ///< For a statement, over the proxy, Redis and the server.
  double proxy_cpu = 0, redis_cpu = 0;
  std::optional<double> p50, p99;
  std::optional<double> hit_rate;      ///< The share of reads that the server did not run.
  double server_writes = 0;            ///< Inserts and updates that the server ran, for a statement.
  std::optional<std::uint64_t> stale;  ///< Over all turns.
};

struct Comparison {
  std::string work;
  std::vector<TargetResult> rows;
  std::vector<Goal> goals;

  /// Throws if that target did not run.
  const TargetResult& row(std::string_view target) const;
};

/// A figure that is not a comparison of targets.
struct Figure {
  std::string what, figure, goal;
  bool met = false;
};

struct Results {
  std::vector<Comparison> comparisons;
  std::vector<Figure> bounds;
};

enum class Format : std::uint8_t { text, markdown };
std::string tables(const Results& report, Format format);
/// An SVG of the CPU for a statement: a bar for each target of the comparisons that have a goal for it.
std::string chart(const Results& report);

}  // namespace rowstash::bench
