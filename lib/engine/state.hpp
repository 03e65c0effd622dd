// What the engine's machines work on: one state for the process, and one for each thread.
#pragma once

#include <functional>
#include <random>

#include "advice/evidence.hpp"
#include "advice/shape_totals.hpp"
#include "cache/past_fills.hpp"
#include "cache/recent.hpp"
#include "engine/contact.hpp"
#include "engine/counters.hpp"
#include "engine/replicas.hpp"
#include "engine/reply_budget.hpp"
#include "engine/round_trip.hpp"
#include "engine/shared_reads.hpp"
#include "engine/spot_checks.hpp"
#include "session/lesson.hpp"
#include "session/shapes.hpp"
#include "session/shelf_quota.hpp"

namespace rowstash::rows {
struct HeldRows;
}

namespace rowstash::engine {

/// Thread-safe.
struct SharedState {
  cache::Ledger& ledger;
  cache::MemoryTier& memory;
  const std::function<std::uint64_t()> catalog_version;
  const bool has_redis;
  ReplyBudget replies;
  SharedReads shared_reads;
  /// Whether a write may reach tables that its analysis under an older version of the catalog did not find.
  std::function<bool(std::uint64_t)> rerouted_since = [](std::uint64_t) { return true; };
  /// Statements through this proxy that may have rerouted writes, and are not yet published.
  alignas(64) std::atomic<int> ddl_under_way = 0;
  /// If DDL keeps coming, so that transactions wait in vain for a good stamp, none waits until this time.
  std::atomic<cache::Time> snapshots_wait_from{};
  /// Not judged.
  cache::Recent<session::LessonPtr> lessons{8 << 20,
                                            [](const session::LessonPtr& one) { return one->bytes(); }};
  /// When a client last set a global variable. What was learnt of defaults before then no longer holds.
  std::atomic<cache::Time> globals_changed{};
  /// When a write through this proxy, or its undoing, last may have moved the scores of MATCH.
  std::atomic<cache::Time> scores_moved{};
  /// A connection has led to another server, so none takes its settings from another's login until this time.
  std::atomic<cache::Time> starts_differ_until{};
  bool log_is_the_servers =
      false;  ///< Then a current ledger shows that the server is up. Set before any client.
  std::atomic<cache::Time> server_answered{};
  alignas(64) Contact contact;
  /// Other processes that serve the same clients, as in an upgrade. Meanwhile every read is strict.
  std::atomic<int> overlaps = 0;
  advice::Logged logged = advice::Logged::no_binary_log;  ///< Set before any client.
  alignas(64) cache::PastFills past_fills;
  session::ShelfQuota shelf_quota;
  rows::HeldRows* held_rows = nullptr;  ///< Null if none are held. Set before any client.
  Replicas replicas;

  void note_server_answered(cache::Time now) {
    // Most replies only read it, which keeps its cache line shared.
    if (now > server_answered.load(std::memory_order_relaxed) + std::chrono::milliseconds(10))
      server_answered = now;
  }
  bool knows_server_is_up(cache::Time now, cache::Clock::duration within) const {
    return now < server_answered.load() + within || (log_is_the_servers && ledger.current(now));
  }
};

/// What a hit in memory needs to know of its statement, so that it need not read it.
struct HitNote {
  std::weak_ptr<session::Shape> shape;
  policy::Policy policy;
  bool may_trail = false;   ///< A comment after it changes nothing.
  std::string key_as_sent;  ///< As in Read.
};

/// What one thread's connections share without a lock.
struct ThreadState {
  /// `number` differs between the threads of a process.
  ThreadState(SharedState& all, std::size_t number, unsigned seed)
      : shared(all), hits(all.memory, all.ledger, number), random_(seed) {
    shapes.on_forgotten([this](const session::Shape& shape) { forgotten.add_bounded(shape); });
  }

  /// Notes on hits were made under the old ones, so they go.
  void renew(policy::ConfigPtr new_config, sql::CatalogPtr catalog, std::uint64_t catalog_version) {
    if (new_config != config) evidence = {};
    config = std::move(new_config);
    shapes.set_catalog(std::move(catalog), catalog_version);
    hits.clear();
    ++renewals;
  }
  /// From 0 up to 1.
  double chance() { return std::uniform_real_distribution<>()(random_); }

  SharedState& shared;
  policy::ConfigPtr config;
  std::uint64_t renewals = 0;
  advice::ShapeTotals forgotten;  ///< The counts of what has left `shapes`, or was too large for it.
  session::Shapes shapes;
  cache::HitIndex<HitNote> hits;
  cache::Sightings sightings;
  SpotChecks spot_checks;
  RoundTrip round_trip;
  Counters counters;
  advice::Evidence evidence;
  std::string key;  ///< Scratch space.

 private:
  std::minstd_rand random_;
};

}  // namespace rowstash::engine
