#include "proxy/admin/top.hpp"

#include <boost/locale/encoding_utf.hpp>

#include "proxy/worker.hpp"

namespace rowstash::proxy::admin {

io::Task<advice::Top> gather_top(Services& services, std::size_t most) {
  advice::ShapeTotals all;
  for (Worker* worker : services.workers) {
    const std::function<advice::ShapeTotals()> copy = [worker] {
      advice::ShapeTotals totals;
      worker->state.shapes.for_each([&totals](const session::Shape& shape) { totals.add(shape); });
      return totals;
    };
    const advice::ShapeTotals totals = co_await io::ask_loop(worker->loop, copy);
    all.add(totals);
  }
  co_return all.top(most);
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

std::string valid_utf8(std::string_view text) {
  return boost::locale::conv::utf_to_utf<char>(text.data(), text.data() + text.size());
}

}  // namespace rowstash::proxy::admin
