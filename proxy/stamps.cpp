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

}  // namespace rowstash::proxy
