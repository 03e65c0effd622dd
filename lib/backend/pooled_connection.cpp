#include "backend/pooled_connection.hpp"

namespace rowstash::backend {
namespace {

io::Task<> quit_and_close(std::unique_ptr<io::Stream> stream) {
  stream->close_at(io::Clock::now() + std::chrono::seconds(1));
  co_await quit(*stream);
}

}  // namespace

void PooledConnection::park() {
  parked = stream->park();
  stream.reset();
  home = nullptr;
}

void PooledConnection::unpark() {
  if (!parked) return;
  stream = std::make_unique<io::Stream>(*std::exchange(parked, nullptr));
  home = &io::Loop::current();
}

void dismiss(std::unique_ptr<engine::Lendable> connection) {
  if (!connection) return;
  auto& pooled = static_cast<PooledConnection&>(*connection);
  pooled.unpark();
  if (pooled.stream->is_open()) pooled.home->spawn(quit_and_close(std::move(pooled.stream)));
}

}  // namespace rowstash::backend
