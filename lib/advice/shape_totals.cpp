#include "advice/shape_totals.hpp"

#include <algorithm>

namespace rowstash::advice {

std::vector<ShapeTotal::Reason> ShapeTotal::reasons() const {
  const sql::Refusal& refusal = name->refusal;
  if (counts.misses == 0 && counts.others != 0 && refusal) return {{refusal.code, refusal.reason}};
  std::vector<session::ShapeCounts::Cause> causes = counts.causes;
  std::ranges::stable_sort(causes, std::greater(), &session::ShapeCounts::Cause::misses);
  std::vector<Reason> found;
  for (const auto& cause : causes) {
    auto reason = std::ranges::find(found, cause.code, &Reason::code);
    if (reason == found.end()) {
      std::string remedy(cause.remedy);
      if (remedy.empty())
        remedy =
            cause.code == refusal.code ? refusal.reason : "that no longer holds, since the catalog changed";
      reason = found.insert(reason, {cause.code, std::move(remedy)});
    }
    reason->share += static_cast<double>(cause.misses) / static_cast<double>(counts.misses);
  }
  std::ranges::stable_sort(found, std::greater(), &Reason::share);
  return found;
}

void ShapeTotals::add(const session::Shape& shape) {
  const session::ShapeCounts& counts = shape.counts;
  if (shape.name && counts.hits + counts.misses + counts.others + counts.would_hit != 0)
    add(shape.name, counts, shape.timings);
}

void ShapeTotals::add_bounded(const session::Shape& shape) {
  add(shape);
  if (totals_.size() > most_kept || bytes_ > most_bytes_kept) trim(most_kept / 2, most_bytes_kept / 2);
}

void ShapeTotals::add(const ShapeTotals& more) {
  for (const auto& [id, total] : more.totals_) add(total.name, total.counts, total.timings);
}

void ShapeTotals::add(const session::ShapeNamePtr& name, const session::ShapeCounts& counts,
                      const session::Timings& timings) {
  ShapeTotal& total = totals_[name->id];
  if (!total.name) bytes_ += name->text.size();
  if (!total.name || (name->refusal && (!total.name->refusal || counts.misses > total.counts.misses)))
    total.name = name;
  total.counts.add(counts);
  total.timings.add(timings);
}

void ShapeTotals::subtract(const ShapeTotals& earlier) {
  for (auto& [id, total] : totals_)
    if (const ShapeTotal* before = earlier.find(id)) total.counts.subtract(before->counts);
}

template <typename TimeOf>
std::vector<const ShapeTotal*> ShapeTotals::in_order(TimeOf time_of) const {
  std::vector<const ShapeTotal*> order;
  for (const auto& [id, total] : totals_)
    if (time_of(total).count() != 0) order.push_back(&total);
  std::ranges::sort(order, std::greater(),
                    [&](const ShapeTotal* total) { return std::pair(time_of(*total), total->name->id); });
  return order;
}

void ShapeTotals::trim(std::size_t most, std::size_t most_bytes) {
  ShapeTotals kept;
  for (const ShapeTotal* total :
       in_order([](const ShapeTotal& each) { return each.saved(true) + each.spent(true); }))
    if (kept.totals_.size() < most && kept.bytes_ + total->name->text.size() <= most_bytes)
      kept.add(total->name, total->counts, total->timings);
  *this = std::move(kept);
}

Top ShapeTotals::top(std::size_t most, bool is_trial) const {
  const auto greatest = [&](auto time_of) {
    std::vector<ShapeTotal> list;
    for (const ShapeTotal* total :
         in_order([&](const ShapeTotal& each) { return (each.*time_of)(is_trial); }))
      if (list.size() < most) list.push_back(*total);
    return list;
  };
  return {greatest(&ShapeTotal::saved), greatest(&ShapeTotal::spent)};
}

const ShapeTotal* ShapeTotals::find(std::uint64_t id) const {
  const auto found = totals_.find(id);
  return found != totals_.end() ? &found->second : nullptr;
}

}  // namespace rowstash::advice
