#include "proxy/refresher.hpp"

#include <spdlog/spdlog.h>

#include "engine/hits.hpp"
#include "engine/misses.hpp"
#include "engine/route.hpp"
#include "proxy/lookup_runner.hpp"
#include "proxy/pooled_link.hpp"
#include "session/relaying.hpp"
#include "session/sharing.hpp"

namespace rowstash::proxy {
namespace {

/// A client of a pool that has no socket, and runs one read for the cache alone.
class StandIn {
 public:
  StandIn(Worker& worker, session::Session& session, const backend::PoolPtr& pool,
          engine::ConnectionKind kind)
      : worker_(worker),
        session_(session),
        kill_switch_(worker.services.kill_switches, worker.services.kill_switches.new_id(), no_client_),
        link_(std::make_unique<PooledLink>(ServerLink::Ends{worker, session, server_, no_client_},
                                           kill_switch_,
                                           std::make_unique<backend::Lease>(pool, server_, kind))),
        own_(worker, session, server_, link_),
        lookups_(worker, session, server_, own_, kill_switch_.interrupt()) {
    server_.capabilities = session.login.capabilities;
  }

  /// Gives whether the result is worth watching further. `is_wanted`: a client has just found it due.
  io::Task<bool> refresh(std::string_view payload, std::string_view key, bool is_wanted) {
    using Next = engine::Lookup::Next;
    engine::open_command(session_, worker_.state, payload, cache::Clock::now());
    co_await own_.understand();
    policy::Policy policy = engine::choose_policy(session_, worker_.config());
    policy.relaxed = true;
    policy.strict = false;
    const engine::Route route = engine::route(session_, policy);
    const auto* const cached = std::get_if<engine::ToCache>(&route);
    if (cached == nullptr || cached->read.key != key) co_return false;

    engine::Lookup lookup(session_, worker_.state, cached->read);
    lookup.count_no_hit();
    const Next next = co_await lookups_.follow(lookup, lookup.start(cache::Clock::now()));
    if (next != Next::read_and_fill) co_return next == Next::serve;
    const cache::EntryPtr old = lookup.due() ? lookup.due() : lookup.stale();
    if (!is_wanted && (!old || old->use.hits() == 0)) co_return false;
    const bool filled = co_await read_and_fill(lookup);
    co_await link_->finish();
    engine::count_server_time(worker_.state, server_.take_waited());
    co_return filled && !session_.server.exists;
  }

 private:
  io::Task<bool> read_and_fill(engine::Lookup& lookup) {
    co_await lookups_.take_stamp(lookup);
    co_await own_.level(session::Need::request);
    session::before_send(session_, {worker_.services.ledger.stamp(), cache::Clock::now()}, false);
    std::string rewritten;
    std::string command(session::outgoing(session_, rewritten));
    backend::OwnReply reply = co_await server_.ask(std::move(command), worker_.config().cache.max_result);
    session::after_reply(session_, reply.outcome, cache::Clock::now(), false);
    ++worker_.state.counters.refreshes;
    if (!reply.result) co_return false;
    const cache::EntryPtr entry = co_await lookups_.fill(lookup, std::move(*reply.result));
    co_return entry&& worker_.services.memory.peek(cache::hash_key(entry->key)) == entry;
  }

  Worker& worker_;
  session::Session& session_;
  io::Stream no_client_;
  backend::ServerConnection server_;
  KillSwitches::Switch kill_switch_;
  const std::unique_ptr<ServerLink> link_;
  OwnQueries own_;
  LookupRunner lookups_;
};

}  // namespace

struct Refresher::Job {
  session::Session session;
  std::string payload, key;
  policy::Policy policy;
  backend::PoolPtr pool;
  engine::ConnectionKind kind;
  bool is_watched = false, is_wanted = false, is_running = false;
};

// A client that is tied has state on its connection, which a copy of it would lack.
Refresher::JobPtr Refresher::job_for(const session::Session& session, const backend::Lease* lease,
                                     const engine::Lookup& lookup) {
  constexpr std::size_t largest_command = 64 << 10, most_statements = 256;
  const session::Request& request = session.request;
  if (lease == nullptr || request.arrival.verifying) return nullptr;
  const engine::Read& read = lookup.read();
  const cache::KeyHash hash = cache::hash_key(read.key);
  if (const auto known = jobs_.find(hash); known != jobs_.end()) return known->second;
  if (binds(session::tie_of(session)) || session.needs_server_to_end() || jobs_.size() == max_jobs ||
      request.payload.size() > largest_command || session.client.prepared.all().size() > most_statements)
    return nullptr;
  JobPtr job = std::make_shared<Job>(
      Job{session, std::string(request.payload), read.key, read.policy, lease->pool(), lease->kind()});
  session::lose_server(job->session);
  jobs_[hash] = job;
  if (!std::exchange(is_watching_, true)) worker_.loop.spawn(watch());
  return job;
}

bool Refresher::take_over(const session::Session& session, const backend::Lease* lease,
                          const engine::Lookup& lookup) {
  // Copying the client would cost more than a quick read.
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
    StandIn stand_in(worker_, job->session, job->pool, job->kind);
    goes_on = co_await stand_in.refresh(job->payload, job->key, job->is_wanted);
  } catch (const std::exception& error) {
    spdlog::debug("could not refresh a result: {}", error.what());
  }
  place.reset();
  job->is_running = job->is_wanted = false;
  if (!goes_on || !job->is_watched) jobs_.erase(cache::hash_key(job->key));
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
      if (job->is_wanted || engine::may_need_refresh(*entry, job->policy, services.ledger, now)) start(job);
      return false;
    });
  }
  is_watching_ = false;
}

}  // namespace rowstash::proxy
