#include "proxy/admin/top.hpp"

#include <boost/locale/encoding_utf.hpp>

#include "proxy/worker.hpp"
#include "session/reasons.hpp"

namespace rowstash::proxy::admin {
namespace {

constexpr std::size_t longest_statement = 2000;

std::vector<TopShape> copy_shapes(const Worker& worker) {
  std::vector<TopShape> shapes;
  worker.state.shapes.for_each([&shapes](const session::Shape& shape) {
    if (shape.counts.hits + shape.counts.misses == 0) return;
    std::string text = shape.text.substr(0, longest_statement);
    if (text.size() < shape.text.size()) text += "...";
    shapes.push_back({std::move(text), shape.counts, std::string(advice_on(shape))});
  });
  return shapes;
}

void merge_shape(TopShape& sum, TopShape&& more) {
  // The reason shown is that of the thread, or the schema, where the shape cost most.
  if (more.counts.spent >= sum.counts.spent && more.counts.misses != 0) {
    sum.counts.reason = more.counts.reason;
    sum.advice = std::move(more.advice);
  }
  sum.counts.hits += more.counts.hits;
  sum.counts.misses += more.counts.misses;
  sum.counts.needless += more.counts.needless;
  sum.counts.saved += more.counts.saved;
  sum.counts.spent += more.counts.spent;
}

using ShapeSums = std::unordered_map<std::string, TopShape>;

std::vector<TopShape> greatest(const ShapeSums& sums, std::chrono::microseconds session::ShapeCounts::*time,
                               std::size_t most) {
  std::vector<const ShapeSums::value_type*> order;
  for (const auto& sum : sums)
    if ((sum.second.counts.*time).count() != 0) order.push_back(&sum);
  std::sort(order.begin(), order.end(),
            [time](const auto* a, const auto* b) { return a->second.counts.*time > b->second.counts.*time; });
  order.resize(std::min(order.size(), most));

  std::vector<TopShape> shapes;
  shapes.reserve(order.size());
  for (const auto* sum : order)
    shapes.push_back({valid_utf8(sum->first), sum->second.counts, valid_utf8(sum->second.advice)});
  return shapes;
}

}  // namespace

io::Task<Top> gather_top(Services& services, std::size_t most) {
  ShapeSums sums;
  for (Worker* worker : services.workers) {
    const std::function<std::vector<TopShape>()> copy = [worker] { return copy_shapes(*worker); };
    std::vector<TopShape> shapes = co_await io::ask_loop(worker->loop, copy);
    for (TopShape& shape : shapes) {
      TopShape& sum = sums[shape.statement];
      merge_shape(sum, std::move(shape));
    }
  }
  co_return Top{greatest(sums, &session::ShapeCounts::saved, most),
                greatest(sums, &session::ShapeCounts::spent, most)};
}

std::string_view advice_on(const session::Shape& shape) {
  if (shape.counts.reason == shape.analysis.refusal.code) return shape.analysis.refusal.reason;
  for (const session::Reason* reason : session::reason::all)
    if (reason->code == shape.counts.reason) return reason->advice;
  return {};
}

std::string valid_utf8(std::string_view text) {
  return boost::locale::conv::utf_to_utf<char>(text.data(), text.data() + text.size());
}

}  // namespace rowstash::proxy::admin
