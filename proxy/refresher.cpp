#include "proxy/refresher.hpp"

#include <spdlog/spdlog.h>

#include "engine/hits.hpp"
#include "engine/misses.hpp"
#include "proxy/executor.hpp"
#include "proxy/pooled_link.hpp"
#include "session/sharing.hpp"

namespace rowstash::proxy {
namespace {

/// A client of a pool that has no socket, and runs one read for the cache alone.
class RefreshClient {
 public:
  RefreshClient(Worker& worker, session::Session& session, const backend::PoolPtr& pool,
                engine::ConnectionKind kind)
      : worker_(worker),
        session_(session),
        kill_switch_(worker.services.kill_switches, worker.services.kill_switches.new_id(), no_client_),
        link_(std::make_unique<PooledLink>(ServerLink::Ends{worker, session, server_, no_client_},
                                           kill_switch_,
                                           std::make_unique<backend::Lease>(pool, server_, kind))),
        own_(worker, session, server_, link_),
        executor_(worker, session, server_, own_, kill_switch_.interrupt()) {
    server_.capabilities = session.login.capabilities;
  }

  /// Gives whether the result is worth watching further. `is_wanted`: a client has just found it due.
  io::Task<bool> refresh(const engine::Read& read, bool is_wanted) {
    using State = engine::Lookup::State;
    engine::open_own_work(session_, worker_.state, cache::Clock::now());
    if (read.basis !=
        cache::Basis{session_.request.arrival.privilege_epoch, worker_.state.shapes.catalog_version()})
      co_return false;

    engine::Lookup lookup(session_, worker_.state, read);
    lookup.count_no_hit();
    if (is_wanted) lookup.insist();
    const State state = co_await executor_.follow(lookup, lookup.start(cache::Clock::now()));
    if (state != State::miss_to_fill) co_return state == State::hit;
    const cache::EntryPtr old = lookup.due() ? lookup.due() : lookup.stale();
    if (!is_wanted && (!old || old->use.hits() == 0)) co_return false;
    const Executor::Fetched fetched = co_await executor_.fetch(lookup);
    ++worker_.state.counters.refreshes;
    // No witness has seen what stored code left on the connection.
    if (read.shape->analysis.reaches_views_or_routines()) session_.server.is_tainted = true;
    co_await link_->finish();
    engine::count_server_time(worker_.state, server_.take_waited());
    co_return fetched.kept&& session_.client.settings->digest == read.settings->digest;
  }

 private:
  Worker& worker_;
  session::Session& session_;
  io::Stream no_client_;
  backend::ServerConnection server_;
  KillSwitches::Switch kill_switch_;
  const std::unique_ptr<ServerLink> link_;
  OwnQueries own_;
  Executor executor_;
};

}  // namespace

struct Refresher::Job {
  engine::Read read;
  session::Session session;
  policy::ConfigPtr config;  ///< That its policy was chosen under.
  backend::PoolPtr pool;
  engine::ConnectionKind kind;
  bool is_watched = false, is_wanted = false, is_running = false;
};

// A client that is tied has state on its connection, which the refresh would lack.
Refresher::JobPtr Refresher::job_for(const session::Session& session, const backend::Lease* lease,
                                     const engine::Lookup& lookup) {
  constexpr std::size_t largest_command = 64 << 10;
  const session::Request& request = session.request;
  if (lease == nullptr || request.arrival.verifying) return nullptr;
  const engine::Read& read = lookup.read();
  const cache::KeyHash hash = cache::hash_key(read.key);
  if (const auto known = jobs_.find(hash); known != jobs_.end()) return known->second;
  if (binds(session::tie_of(session)) || session.needs_server_to_end() || jobs_.size() == max_jobs ||
      request.payload.size() > largest_command || session.settings() == nullptr ||
      request.schema != read.settings->schema)
    return nullptr;
  JobPtr job = std::make_shared<Job>(Job{read, session::new_session_like(session, request.arrival.time),
                                         worker_.state.config, lease->pool(), lease->kind()});
  job->read.policy.relaxed = true;
  job->read.policy.strict = false;
  jobs_[hash] = job;
  if (!std::exchange(is_watching_, true)) worker_.loop.spawn(watch());
  return job;
}

bool Refresher::take_over(const session::Session& session, const backend::Lease* lease,
                          const engine::Lookup& lookup) {
  // A client of our own would cost more than a quick read.
  if (lookup.due()->cost < std::chrono::milliseconds(1) && lookup.read().policy.max_stale.count() == 0)
    return false;
  const JobPtr job = job_for(session, lease, lookup);
  if (!job) return false;
  job->is_watched = engine::is_hot_and_costly(*lookup.due());
  job->is_wanted = true;
  if (!job->is_running) start(job);
  return true;
}

void Refresher::consider(const session::Session& session, const backend::Lease* lease,
                         const engine::Lookup& lookup) {
  if (!lookup.stale() || !engine::is_hot_and_costly(*lookup.stale())) return;
  const JobPtr job = job_for(session, lease, lookup);
  if (job) job->is_watched = true;
}

void Refresher::start(const JobPtr& job) {
  std::shared_ptr<void> place = job->pool->begin_refresh();
  job->is_running = place != nullptr;
  if (place) worker_.loop.spawn(run(job, std::move(place)));
}

io::Task<> Refresher::run(JobPtr job, std::shared_ptr<void> place) {
  bool goes_on = false;
  // The client that asked for this must first have stopped leading the shared read.
  co_await io::yield();
  try {
    worker_.refresh();
    RefreshClient client(worker_, job->session, job->pool, job->kind);
    if (job->config == worker_.state.config) goes_on = co_await client.refresh(job->read, job->is_wanted);
  } catch (const std::exception& error) {
    spdlog::debug("could not refresh a result: {}", error.what());
  }
  place.reset();
  job->is_running = job->is_wanted = false;
  if (!goes_on || !job->is_watched) jobs_.erase(cache::hash_key(job->read.key));
}

io::Task<> Refresher::watch() {
  constexpr std::chrono::milliseconds interval(50);
  const Services& services = worker_.services;
  while (!jobs_.empty()) {
    co_await io::sleep(interval);
    const cache::Time now = cache::Clock::now();
    std::erase_if(jobs_, [&](const auto& listed) {
      const JobPtr& job = listed.second;
      if (job->is_running) return false;
      const cache::EntryPtr entry = services.memory.peek(listed.first);
      if (!entry || !(job->is_watched || job->is_wanted) || services.draining.load()) return true;
      if (job->is_wanted || engine::may_need_refresh(*entry, job->read.policy, services.ledger, now))
        start(job);
      return false;
    });
  }
  is_watching_ = false;
}

}  // namespace rowstash::proxy
