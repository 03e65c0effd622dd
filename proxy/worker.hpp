// One I/O thread, and what its connections share without a lock.
#pragma once

#include <random>

#include "proxy/counters.hpp"
#include "proxy/services.hpp"

namespace rowstash::proxy {

struct Conversation;

/// What a hit in memory needs to know of its statement, so that it need not read it.
struct HitNote {
  std::weak_ptr<session::Shape> shape;
  policy::Policy policy;
};

/// Only its own thread may use it, but for `loop` and what says otherwise.
class Worker {
 public:
  Worker(Services& shared, std::size_t index);

  /// Serves a client's socket, which is counted in Services::connections until it closes. Thread-safe.
  void adopt(int descriptor);
  /// Wakes the idle connections, so that they see Services::draining. Thread-safe.
  void wake_idle();

  /// Takes up a new catalog or setup, if there is one.
  void refresh() {
    if (services.catalog.version() != shapes.catalog_version() || services.setup_version() != setup_version_)
      renew();
  }
  /// Valid until the coroutine next suspends.
  const policy::Config& config() const { return setup->config; }
  std::uint64_t setup_version() const { return setup_version_; }
  /// From 0 up to 1.
  double chance() { return std::uniform_real_distribution<>()(random_); }

  Services& services;
  SetupPtr setup;
  session::Shapes shapes;
  cache::Front<HitNote> front;
  cache::Sightings sightings;
  Counters counters;
  std::string key, reply;  ///< Scratch space, good until the coroutine next suspends.
  std::unordered_set<Conversation*> conversations;

 private:
  void renew();
  io::Task<> keep_house();

  std::uint64_t setup_version_ = 0;
  std::minstd_rand random_{std::random_device()()};

 public:
  io::LoopThread loop;  ///< Last, so that its tasks end first.
};

}  // namespace rowstash::proxy
