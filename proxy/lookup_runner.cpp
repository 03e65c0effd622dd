#include "proxy/lookup_runner.hpp"

namespace rowstash::proxy {

io::Task<LookupRunner::Next> LookupRunner::follow(engine::Lookup& lookup, Next next) {
  for (const engine::Read& read = lookup.read();;) {
    if (next == Next::await_shared_read) {
      const engine::Lookup::Wake wake = co_await await_shared_read(lookup);
      next = lookup.on_woken(wake, cache::Clock::now());
    } else if (next == Next::read_redis) {
      auto entry = co_await services_.store->read(read.key, read.policy.layout, read.shape->last_row_count);
      next = lookup.on_redis(std::move(entry), cache::Clock::now());
    } else if (next == Next::pin_snapshot) {
      co_await own_.level(session::Need::snapshot);
      thread_.evidence.note_certain({advice::Tuning::relaxed, read.policy.rule}, server_.last_wait());
      next = lookup.on_pinned(cache::Clock::now());
    } else if (next == Next::sync_log) {
      const bool synced = co_await services_.log->sync();
      next = lookup.on_synced(synced, cache::Clock::now());
    } else if (next == Next::catch_up) {
      const bool synced = co_await services_.log->catch_up(lookup.patience_for_log());
      next = lookup.on_synced(synced, cache::Clock::now());
    } else if (next == Next::probe) {
      backend::OwnReply reply = co_await own_.run(session_.own_query(lookup.probe()),
                                                  OwnQueries::Effect::read, cache::largest_probe_answer);
      const auto wake =
          kill_switch_.fired() ? engine::Lookup::Wake::killed : engine::Lookup::Wake::done_waiting;
      next = lookup.on_probe(std::move(reply.result), wake, cache::Clock::now());
    } else {
      if (next == Next::serve && lookup.has_earned_redis(cache::Clock::now()))
        services_.store->fill(lookup.entry(), read.policy.layout);
      co_return next;
    }
  }
}

io::Task<engine::Lookup::Wake> LookupRunner::await_shared_read(const engine::Lookup& lookup) {
  using Wake = engine::Lookup::Wake;
  const auto event = std::make_shared<io::Event>();
  const auto shared = std::make_shared<io::Gate>();
  shared->set_at(1, event);
  lookup.shared_read().notify([shared] { shared->raise(1); });
  kill_switch_.wake(event);
  waiting_ = event;
  server_.stream.watch();
  co_await event->wait(cache::Clock::now() + lookup.patience());
  if (kill_switch_.fired()) co_return Wake::killed;
  co_return server_.has_left() ? Wake::server_left : Wake::done_waiting;
}

io::Task<> LookupRunner::take_stamp(engine::Lookup& lookup) {
  for (;;) {
    const engine::StampTry taken = lookup.take_stamp(cache::Clock::now());
    if (taken.is_stale) services_.log->want_newer_stamp();
    if (!taken.pauses) co_return;
    co_await io::sleep(engine::stamp_pause);
  }
}

io::Task<cache::EntryPtr> LookupRunner::fill(engine::Lookup& lookup, wire::ResultSet result) {
  const engine::Lookup::Answered answered{cache::Clock::now(), std::chrono::system_clock::now(),
                                          server_.last_wait()};
  const std::vector<std::string_view> queries = lookup.diagnostic_queries(result);
  std::vector<std::optional<wire::ResultSet>> answers;
  for (const std::string_view query : queries) {
    backend::OwnReply reply = co_await own_.run(session_.own_query(query), OwnQueries::Effect::nothing);
    // The KILL was meant for the read, and has replaced its diagnostics.
    if (reply.outcome.error == wire::interrupted().code) throw NotSent(wire::interrupted());
    answers.push_back(std::move(reply.result));
  }
  engine::Lookup::Filled filled = lookup.fill(std::move(result), answers, answered);
  if (filled.for_redis)
    services_.store->fill(filled.entry, lookup.read().policy.layout, std::move(filled.sharing));
  co_return std::move(filled.entry);
}

}  // namespace rowstash::proxy
