#include "proxy/worker.hpp"

#include "proxy/conversation.hpp"

namespace rowstash::proxy {

Worker::Worker(Services& shared, std::size_t index)
    : services(shared), state(shared.engine, index, std::random_device()()), loop("rowstash-io") {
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
  const auto abandon = [](backend::Pools* pools) { pools->abandon_thread(); };
  const std::unique_ptr<backend::Pools, decltype(abandon)> pools(&services.pools, abandon);
  for (;;) {
    co_await io::sleep(interval);
    refresh();
    const auto now = cache::Clock::now();
    services.memory.sweep(now, entries_swept);
    state.hits.forget_dropped();
    pools->sweep();
    for (Conversation* conversation : conversations) conversation->keep_house(now - interval, now);
  }
}

}  // namespace rowstash::proxy
