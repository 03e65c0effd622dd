#include "proxy/worker.hpp"

#include "mysql/own_statements.hpp"
#include "proxy/conversation.hpp"

namespace rowstash::proxy {

Worker::Worker(Services& shared, std::size_t index, unsigned seed)
    : services(shared), state(shared.engine, index, seed), loop("rowstash-io") {
  renew();
  loop.spawn(keep_house());
}

void Worker::adopt(int descriptor) {
  ++services.connections;
  loop.spawn(serve_client(*this, descriptor));
}

void Worker::wake_idle() {
  loop.post([this] {
    for (Conversation* conversation : conversations) conversation->wake_if_idle();
  });
}

void Worker::renew() {
  setup_version_ = services.setup_version();
  setup = services.setup();
  auto snapshot = services.catalog.current();
  state.renew({setup, &setup->config}, std::move(snapshot.catalog), snapshot.version);
}

io::Task<> Worker::keep_house() {
  constexpr std::chrono::milliseconds interval(200);
  constexpr std::size_t entries_swept = 256;
  const auto abandon = [](Services* all) {
    all->pools.abandon_thread();
    for (backend::Pools& pools : all->replica_pools.all()) pools.abandon_thread();
  };
  const std::unique_ptr<Services, decltype(abandon)> abandoning(&services, abandon);
  for (std::uint64_t reads_seen = 0;;) {
    co_await io::sleep(interval);
    refresh();
    const auto now = cache::Clock::now();
    // What has expired since the server last answered may yet be served.
    const bool has_if_down = config().longest_if_down.count() > 0;
    services.memory.sweep(has_if_down ? services.engine.contact.answered() : now, entries_swept);
    const std::uint64_t reads = state.counters.reads();
    if (std::exchange(reads_seen, reads) != reads) services.ledger.note_read(now);
    state.hits.forget_dropped();
    state.round_trip.set_quickest(mysql::quickest_own_statement());
    services.pools.sweep();
    for (backend::Pools& pools : services.replica_pools.all()) pools.sweep();
    for (Conversation* conversation : conversations) conversation->keep_house(now - interval, now);
  }
}

}  // namespace rowstash::proxy
