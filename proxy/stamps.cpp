#include "proxy/stamps.hpp"

namespace rowstash::proxy {

io::Task<session::Moment> await_stamp(Services& services, std::span<const cache::Tag> tags,
                                      std::chrono::microseconds patience) {
  constexpr std::chrono::microseconds pause(500);
  const cache::Time deadline = cache::Clock::now() + patience;
  for (;;) {
    const session::Moment moment{services.ledger.stamp(), cache::Clock::now()};
    if (services.ledger.fresh(moment.stamp, tags) || !services.ledger.current(moment.time)) co_return moment;
    services.log->want_newer_stamp();
    if (moment.time + pause >= deadline) co_return moment;
    co_await io::sleep(pause);
  }
}

io::Task<> await_stamp_for_snapshot(Services& services) {
  // The binary log gives rows of a table that the catalog does not yet know 50 ms to become visible.
  constexpr std::chrono::milliseconds patience(150), rest(5000);
  if (cache::Clock::now() < services.snapshots_wait_from.load()) co_return;
  const session::Moment moment = co_await await_stamp(services, {}, patience);
  if (!services.ledger.fresh(moment.stamp, {}) && services.ledger.current(moment.time))
    services.snapshots_wait_from = moment.time + rest;
}

}  // namespace rowstash::proxy
