#include "proxy/worker.hpp"

#include "proxy/connection.hpp"
#include "proxy/conversation.hpp"

namespace rowstash::proxy {

Worker::Worker(Services& shared, std::size_t index)
    : services(shared), front(shared.memory, shared.ledger, index), loop("rowstash-io") {
  renew();
  loop.spawn(keep_house());
}

void Worker::adopt(int descriptor) {
  ++services.connections;
  loop.spawn(serve_client(*this, descriptor));
}

void Worker::wake_idle() {
  loop.post([this] {
    for (Conversation* conversation : conversations) conversation->link.wake_if_idle();
  });
}

void Worker::renew() {
  setup_version_ = services.setup_version();
  setup = services.setup();
  auto snapshot = services.catalog.current();
  shapes.set_catalog(std::move(snapshot.catalog), snapshot.version);
  front.clear();
}

io::Task<> Worker::keep_house() {
  constexpr std::chrono::milliseconds interval(200);
  constexpr std::size_t entries_swept = 256;
  for (;;) {
    co_await io::sleep(interval);
    refresh();
    const auto now = cache::Clock::now();
    services.memory.sweep(now, entries_swept);
    front.forget_dropped();
    for (Conversation* conversation : conversations)
      if (conversation->arrived + interval < now) conversation->link.pass_on_hang_up();
  }
}

}  // namespace rowstash::proxy
