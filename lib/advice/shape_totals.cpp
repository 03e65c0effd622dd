#include "advice/shape_totals.hpp"

#include <algorithm>

namespace rowstash::advice {
namespace {

std::vector<ShapeTotal::Reason> reasons_of(const session::ShapeCounts& counts, const sql::Refusal& refusal) {
  if (counts.misses == 0 && counts.others != 0 && refusal) return {{refusal.code, refusal.reason}};
  std::vector<session::ShapeCounts::Cause> causes = counts.causes;
  std::ranges::stable_sort(causes, std::greater(), &session::ShapeCounts::Cause::misses);
  std::vector<ShapeTotal::Reason> reasons;
  for (const auto& cause : causes) {
    auto reason = std::ranges::find(reasons, cause.code, &ShapeTotal::Reason::code);
    if (reason == reasons.end()) {
      std::string remedy(cause.remedy);
      if (remedy.empty())
        remedy =
            cause.code == refusal.code ? refusal.reason : "that no longer holds, since the catalog changed";
      reason = reasons.insert(reason, {cause.code, std::move(remedy)});
    }
    reason->share += static_cast<double>(cause.misses) / static_cast<double>(counts.misses);
  }
  std::ranges::stable_sort(reasons, std::greater(), &ShapeTotal::Reason::share);
  return reasons;
}

}  // namespace

std::string cut_short(std::string_view text, std::size_t longest) {
  return std::string(text.substr(0, longest)) + (text.size() > longest ? "..." : "");
}

void ShapeTotals::add(const session::Shape& shape) {
  const session::ShapeCounts& counts = shape.counts;
  if (!shape.text.empty() && counts.hits + counts.misses + counts.others + counts.would_hit != 0)
    add(shape.id, shape.text, counts, shape.analysis.refusal);
}

void ShapeTotals::add(const ShapeTotals& more) {
  for (const auto& [id, sum] : more.sums_) add(id, sum.statement, sum.counts, sum.refusal);
}

void ShapeTotals::add(std::uint64_t id, std::string_view statement, const session::ShapeCounts& counts,
                      const sql::Refusal& refusal) {
  constexpr std::size_t longest_statement = 2000;
  Sum& sum = sums_[id];
  if (sum.statement.empty()) sum.statement = cut_short(statement, longest_statement);
  if (refusal && (!sum.refusal || counts.misses > sum.counts.misses)) sum.refusal = refusal;
  sum.counts.add(counts);
}

Top ShapeTotals::top(std::size_t most) const {
  return {greatest([](const session::ShapeCounts& counts) { return counts.saved + counts.would_save; }, most),
          greatest([](const session::ShapeCounts& counts) { return counts.spent; }, most)};
}

std::vector<ShapeTotal> ShapeTotals::greatest(TimeOf time_of, std::size_t most) const {
  std::vector<std::pair<std::chrono::microseconds, std::uint64_t>> order;
  for (const auto& [id, sum] : sums_)
    if (time_of(sum.counts).count() != 0) order.emplace_back(time_of(sum.counts), id);
  std::ranges::sort(order, std::greater());
  order.resize(std::min(order.size(), most));

  std::vector<ShapeTotal> totals;
  totals.reserve(order.size());
  for (const auto& [time, id] : order) {
    const Sum& sum = sums_.at(id);
    totals.push_back({id, sum.statement, sum.counts, reasons_of(sum.counts, sum.refusal)});
  }
  return totals;
}

}  // namespace rowstash::advice
