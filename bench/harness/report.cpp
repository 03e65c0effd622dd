#include "harness/report.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace rowstash::bench {
namespace {

using Line = std::vector<std::string>;

/// The first line is the heading. Columns from `first_number` up to `end_numbers` are set to the right.
std::string lay_out(const std::vector<Line>& lines, std::size_t first_number, std::size_t end_numbers,
                    Format format) {
  Line rule;
  std::vector<std::size_t> widths(lines[0].size());
  const auto is_number = [&](std::size_t column) { return column >= first_number && column < end_numbers; };
  for (std::size_t i = 0; i < widths.size(); ++i) {
    for (const Line& line : lines) widths[i] = std::max(widths[i], fmt::formatted_size("{}", line[i]));
    rule.emplace_back(is_number(i) ? "---:" : "---");
  }
  std::string out;
  for (const Line& line : lines) {
    if (format == Format::markdown) {
      out += fmt::format("| {} |\n", fmt::join(line, " | "));
      if (&line == lines.data()) out += fmt::format("| {} |\n", fmt::join(rule, " | "));
      continue;
    }
    for (std::size_t i = 0; i < line.size(); ++i)
      out += fmt::format(fmt::runtime(is_number(i) ? "{:>{}}  " : "{:<{}}  "), line[i], widths[i]);
    out.erase(out.find_last_not_of(' ') + 1).push_back('\n');
  }
  return out;
}

std::string figure(std::optional<double> value) {
  return value ? fmt::format("{:.{}f}", *value, *value < 100 ? 1 : 0) : "";
}

std::string verdicts(const Comparison& comparison, const TargetResult& row) {
  Line parts;
  for (const Goal& goal : comparison.goals) {
    if (goal.target != row.target) continue;
    const TargetResult& baseline = comparison.row(goal.baseline);
    const bool of_rate = goal.kind == Goal::Kind::rate_at_least,
               of_time = goal.kind == Goal::Kind::p50_at_most;
    const auto figure = [&](const TargetResult& of) {
      return of_rate ? of.rate : of_time ? of.p50.value_or(0) : of.cpu;
    };
    const double ratio = figure(row) / figure(baseline);
    const bool met = of_rate ? ratio >= goal.limit : ratio <= goal.limit;
    parts.push_back(fmt::format("{}{:.3g} x {} ({} {:.3g}{})",
                                of_rate   ? "rate "
                                : of_time ? "p50 "
                                          : "",
                                ratio, goal.baseline, of_rate ? "at least" : "at most", goal.limit,
                                met ? "" : ": MISSED"));
  }
  return fmt::format("{}", fmt::join(parts, "; "));
}

}  // namespace

const TargetResult& Comparison::row(std::string_view target) const {
  const auto found = std::ranges::find(rows, target, &TargetResult::target);
  if (found == rows.end()) throw std::runtime_error(fmt::format("\"{}\" has no target {}", work, target));
  return *found;
}

std::string tables(const Results& report, Format format) {
  std::vector<Line> lines{{"work", "target", "statements/s", "CPU us", "proxy", "Redis", "p50 us", "p99 us",
                           "hits %", "stale", "ratio (goal)"}};
  for (const Comparison& comparison : report.comparisons)
    for (const TargetResult& row : comparison.rows)
      lines.push_back({&row == comparison.rows.data() ? comparison.work : "", row.target,
                       fmt::format("{:.0f}", row.rate), figure(row.cpu),
                       row.proxy_cpu > 0 ? figure(row.proxy_cpu) : "",
                       row.redis_cpu > 0 ? figure(row.redis_cpu) : "", figure(row.p50), figure(row.p99),
                       row.hit_rate ? fmt::format("{:.1f}", *row.hit_rate * 100) : "",
                       row.stale ? std::to_string(*row.stale) : "", verdicts(comparison, row)});
  std::string out = lines.size() > 1 ? lay_out(lines, 2, 10, format) : "";
  if (report.bounds.empty()) return out;
  lines = {{"measure", "figure", "goal"}};
  for (const Figure& bound : report.bounds)
    lines.push_back({bound.what, bound.figure, bound.goal + (bound.met ? "" : ": MISSED")});
  return out + (out.empty() ? "" : "\n") + lay_out(lines, 0, 0, format);
}

}  // namespace rowstash::bench
