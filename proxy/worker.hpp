// One I/O thread, and what its connections share without a lock.
#pragma once

#include <unordered_set>

#include "proxy/refresher.hpp"
#include "proxy/services.hpp"
#include "proxy/side_thread.hpp"

namespace rowstash::proxy {

class Conversation;

/// Only its own thread may use it, but for `loop` and what says otherwise.
class Worker {
 public:
  Worker(Services& shared, std::size_t index, unsigned seed = std::random_device()());

  /// Serves a client's socket, which is counted in Services::connections until it closes. Thread-safe.
  void adopt(int descriptor);
  /// Wakes the idle connections, so that they see Services::draining. Thread-safe.
  void wake_idle();

  /// Takes up a new catalog or setup, if there is one.
  void refresh() {
    if (services.catalog.version() != state.shapes.catalog_version() ||
        services.setup_version() != setup_version_)
      renew();
  }
  /// Valid until the coroutine next suspends.
  const policy::Config& config() const { return setup->config; }

  Services& services;
  SetupPtr setup;
  engine::ThreadState state;
  std::string reply;  ///< Scratch space, good until the coroutine next suspends.
  std::unordered_set<Conversation*> conversations;
  Refresher refresher{*this};
  SideThread side_thread;

 private:
  void renew();
  io::Task<> keep_house();

  std::uint64_t setup_version_ = 0;

 public:
  io::LoopThread loop;  ///< Last, so that its tasks end first.
};

}  // namespace rowstash::proxy
