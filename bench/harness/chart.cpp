#include <fmt/core.h>

#include <algorithm>

#include "harness/report.hpp"

namespace rowstash::bench {
namespace {

constexpr int panel_width = 450, label_width = 140, longest_bar = 250, bar_pitch = 19, margin = 20;
constexpr int panels_across = 2;

std::string svg_text(int x, int y, std::string_view attributes, std::string_view text) {
  std::string escaped;
  for (const char c : text) escaped += c == '<' ? "&lt;" : c == '&' ? "&amp;" : std::string(1, c);
  return fmt::format("<text x=\"{}\" y=\"{}\"{}>{}</text>\n", x, y, attributes, escaped);
}

/// Each panel has a scale of its own, since the work differs a hundredfold.
std::string svg_panel(const Comparison& comparison, int x, int y) {
  std::string out = svg_text(x, y, R"( font-weight="bold")", comparison.work);
  const double most = std::ranges::max(comparison.rows, {}, &TargetResult::cpu).cpu;
  for (const TargetResult& row : comparison.rows) {
    y += bar_pitch;
    const int length = std::max(1, static_cast<int>(longest_bar * row.cpu / most));
    out += svg_text(x + label_width - 8, y, R"( text-anchor="end")", row.target);
    out += fmt::format("<rect x=\"{}\" y=\"{}\" width=\"{}\" height=\"13\" fill=\"{}\"/>\n", x + label_width,
                       y - 11, length, row.target.starts_with("Rowstash") ? "#0b6bcb" : "#aab2bb");
    out += svg_text(x + label_width + length + 6, y, "", fmt::format("{:.1f}", row.cpu));
  }
  return out;
}

}  // namespace

std::string chart(const Results& report) {
  std::string body = svg_text(margin, 28, R"( font-size="15" font-weight="bold")",
                              "Server-side CPU for a statement, in microseconds (less is better)");
  int top = 60, bottom = top, column = 0;
  for (const Comparison& comparison : report.comparisons) {
    if (std::ranges::count(comparison.goals, Goal::Kind::cpu_at_most, &Goal::kind) == 0) continue;
    body += svg_panel(comparison, margin + column * panel_width, top);
    bottom = std::max(bottom, top + bar_pitch * static_cast<int>(comparison.rows.size() + 2));
    column = (column + 1) % panels_across;
    if (column == 0) top = bottom;
  }
  return fmt::format(
      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{0}\" height=\"{1}\" viewBox=\"0 0 {0} {1}\" "
      "font-family=\"sans-serif\" font-size=\"12\" fill=\"#1c2430\">\n"
      "<rect width=\"{0}\" height=\"{1}\" fill=\"#fff\"/>\n{2}</svg>\n",
      margin + panels_across * panel_width, bottom - bar_pitch, body);
}

}  // namespace rowstash::bench
