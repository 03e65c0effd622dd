#include "proxy/executor.hpp"

#include <spdlog/spdlog.h>

#include "engine/diagnostic_queries.hpp"
#include "proxy/replica_read.hpp"
#include "session/row_estimates.hpp"

namespace rowstash::proxy {
namespace {

bool would_be_the_same_again(std::uint16_t error) {
  // The account may not read it; a table, a column or what a view reads has gone; or a value is out of range.
  constexpr std::array<std::uint16_t, 9> lasting = {1044, 1054, 1142, 1143, 1146, 1356, 1242, 1525, 1690};
  return std::ranges::count(lasting, error) != 0;
}

session::Wait wait_in(engine::Lookup::State state) {
  using enum engine::Lookup::State;
  if (state == awaiting_shared_read) return session::Wait::other_client;
  if (state == reading_redis) return session::Wait::redis;
  if (state == computing) return session::Wait::computing;
  const bool is_for_log = state == syncing_log || state == catching_up || state == awaiting_stamp;
  return is_for_log ? session::Wait::change_log : session::Wait::none;
}

}  // namespace

io::Task<Executor::State> Executor::follow(engine::Lookup& lookup, State state) {
  for (const engine::Read& read = lookup.read();;) {
    const session::Waiting waiting(session_.waits, wait_in(state));
    if (state == State::awaiting_shared_read) {
      const engine::Lookup::Wake wake = co_await await_shared_read(lookup);
      state = lookup.on_woken(wake, cache::Clock::now());
    } else if (state == State::reading_redis) {
      auto entry = co_await services_.store->read(read.key, read.policy.layout, read.shape->last_row_count);
      state = lookup.on_redis(std::move(entry), cache::Clock::now());
    } else if (state == State::pinning_snapshot) {
      co_await own_.level(session::Need::snapshot);
      thread_.evidence.note_certain({advice::Tuning::relaxed, read.policy.rule}, server_.last_wait());
      state = lookup.on_pinned(cache::Clock::now());
    } else if (state == State::syncing_log) {
      const bool synced = co_await services_.log->sync();
      state = lookup.on_synced(synced, cache::Clock::now());
    } else if (state == State::catching_up) {
      const bool synced = co_await services_.log->catch_up(lookup.patience_for_log());
      state = lookup.on_synced(synced, cache::Clock::now());
    } else if (state == State::computing) {
      const bool has_run = co_await worker_.side_thread.run(lookup.computing()->work());
      state = lookup.on_computed(has_run, wake_after_probe(), cache::Clock::now());
    } else if (state == State::awaiting_stamp) {
      services_.log->rows()->hurry_stamp();
      co_await io::sleep(engine::stamp_pause / 4);
      state = lookup.on_paused(cache::Clock::now());
    } else if (state == State::probing) {
      backend::OwnReply reply =
          co_await own_.probe(lookup.probe(), OwnQueries::Effect::read, cache::largest_probe_answer);
      state = lookup.on_probe(std::move(reply.result), wake_after_probe(), cache::Clock::now());
    } else if (state == State::reading_estimates) {
      const cache::Time asked = cache::Clock::now();
      const std::string text = co_await read_estimates(read, OwnQueries::Effect::read);
      state = lookup.on_estimates(text, asked, wake_after_probe(), cache::Clock::now());
    } else {
      if (state == State::hit && lookup.has_earned_redis(cache::Clock::now()))
        services_.store->fill(lookup.entry(), read.policy.layout);
      co_return state;
    }
  }
}

io::Task<engine::Lookup::Wake> Executor::await_shared_read(const engine::Lookup& lookup) {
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

engine::Lookup::Wake Executor::wake_after_probe() const {
  return kill_switch_.fired() ? engine::Lookup::Wake::killed : engine::Lookup::Wake::done_waiting;
}

io::Task<std::string> Executor::read_estimates(const engine::Read& read, OwnQueries::Effect effect) {
  std::string text;
  for (const std::string& query : session::row_estimate_queries(session_, *read.shape)) {
    const backend::OwnReply reply = co_await own_.probe(query, effect);
    if (reply.outcome.error == wire::interrupted().code) throw NotSent(wire::interrupted());
    if (!reply.result || reply.result->row_count != 1) co_return std::string();
    text += reply.result->rows;
  }
  co_return text;
}

io::Task<> Executor::take_stamp(engine::Fill& fill) {
  const session::Waiting waiting(session_.waits, session::Wait::change_log);
  if (fill.awaits_log()) co_await services_.log->sync();
  for (;;) {
    const engine::StampTry taken = fill.take_stamp(cache::Clock::now());
    if (taken.is_stale) services_.log->want_newer_stamp();
    if (!taken.pauses) co_return;
    co_await io::sleep(engine::stamp_pause);
  }
}

// The fill has ended by the time that the reply goes on to the client, so that nobody waits for a slow one.
io::Task<Executor::Fetched> Executor::fetch(engine::Lookup& lookup, Relay* relay) {
  if (relay == nullptr && lookup.suits_replica()) {
    std::optional<Fetched> elsewhere = co_await fetch_from_replica(lookup, State::miss_to_fill, nullptr);
    if (elsewhere) co_return std::move(*elsewhere);
  }
  Fetched fetched = co_await read_and_fill(lookup, relay);
  if (relay != nullptr) {
    const wire::Outcome outcome = co_await relay->finish();
    fetched.error = outcome.error;
    fetched.server_time = relay->server_time();
  }
  engine::Computing* const computing = lookup.computing();
  if (fetched.entry && computing != nullptr && computing->is_put_off()) {
    const bool has_run = co_await worker_.side_thread.run(computing->work());
    computing->on_worked(has_run, cache::Clock::now());
  }
  if (fetched.entry) lookup.on_answer(fetched.entry.get(), fetched.server_time, cache::Clock::now());
  const cache::EntryPtr expected = lookup.is_spot_check() ? lookup.due() : lookup.entry();
  if (!fetched.entry && !would_be_the_same_again(fetched.error)) co_return fetched;
  if (computing != nullptr && computing->expected() != nullptr)
    co_await compare_computed(lookup, fetched);
  else if (expected)
    co_await compare(lookup, expected, fetched);
  co_return fetched;
}

io::Task<std::optional<Executor::Fetched>> Executor::fetch_from_replica(engine::Lookup& lookup, State state,
                                                                        const Relay::Ends* client) {
  const engine::Read& read = lookup.read();
  if (!read.policy.replicas) {
    const cache::Time now = cache::Clock::now();
    if (engine::Detour(services_.engine, lookup.examiner(), lookup.replaced(), now).choose(now))
      lookup.cause().on_replica_unused();
    co_return std::nullopt;
  }
  const session::Waiting waiting(session_.waits, session::Wait::replica);
  ReplicaRead attempt(worker_, session_, *own_.lease(), lookup, kill_switch_, client);
  std::optional<ReplicaRead::Answer> answer = co_await attempt.run();
  if (!answer) co_return std::nullopt;
  const cache::Time now = cache::Clock::now();
  Fetched fetched{.is_too_large = lookup.cause().is(session::reason::too_large), .server_time = answer->cost};
  engine::count_server_time(thread_, answer->cost);
  lookup.on_answer(nullptr, answer->cost, now);
  if (!answer->result) co_return fetched;
  if (state == State::miss_to_fill) {
    engine::Fill fill = lookup.begin_fill();
    fill.set_stamp(answer->moment);
    engine::Fill::Filled filled = fill.finish(std::move(*answer->result), answer->diagnostics,
                                              {now, std::chrono::system_clock::now(), answer->cost});
    if (filled.for_redis) services_.store->fill(filled.entry, read.policy.layout, std::move(filled.sharing));
    fetched.entry = std::move(filled.entry);
    fetched.kept = filled.kept;
  }
  if (client == nullptr) co_return fetched;
  const wire::ResultSet& result = fetched.entry ? fetched.entry->result : *answer->result;
  const std::uint16_t status = session::on_hit(session_, *read.shape, result, answer->diagnostics);
  if (client->passed.any()) co_await client->passed.tell(session_.holds_nothing());
  co_await client->client.send_result(result, status);
  co_return fetched;
}

// An answer that differs from the cache's is right only if a write came between them.
io::Task<> Executor::compare(engine::Lookup& lookup, cache::EntryPtr expected, const Fetched& fetched) {
  ++thread_.counters.verified;
  if (fetched.entry && wire::same_rows(expected->result, fetched.entry->result)) co_return;
  const session::Shape& shape = *lookup.read().shape;
  const bool synced = co_await services_.log->sync();
  const cache::Verdict verdict = lookup.examiner().verdict_on(*expected, cache::Clock::now());
  const bool may_differ =
      verdict == cache::Verdict::serve_old || shape.analysis.refusal.only_drifts || shape.has_scores;
  if (synced && cache::is_fresh(verdict) && !may_differ)
    co_await report_mismatch(lookup, lookup.is_spot_check());
}

io::Task<> Executor::compare_computed(engine::Lookup& lookup, const Fetched& fetched) {
  engine::Computing& computing = *lookup.computing();
  ++thread_.counters.verified;
  if (fetched.entry && computing.matches(*fetched.entry)) co_return;
  const bool synced = co_await services_.log->sync();
  if (synced && !computing.is_explained()) co_await report_mismatch(lookup, true);
}

// Whatever the cause, what is computed from held rows may be wrong in the same way.
io::Task<> Executor::report_mismatch(engine::Lookup& lookup, bool evicts) {
  constexpr std::size_t shown = 500;
  const session::Shape& shape = *lookup.read().shape;
  const cache::Time now = cache::Clock::now();
  ++thread_.counters.mismatches;
  spdlog::warn("verify: the server's answer differs from the cache's, and no write explains it{}: {}",
               evicts ? ", so its tables are evicted" : "",
               fmt::format("{:?}", std::string_view(shape.name->text).substr(0, shown)));
  if (const auto computing = engine::Computing::open(session_, thread_, lookup.examiner(), now))
    computing->distrust(now);
  if (!evicts) co_return;
  for (const sql::TableName& table : shape.analysis.tables) co_await services_.log->purge(table);
}

io::Task<Executor::Fetched> Executor::read_and_fill(engine::Lookup& lookup, Relay* relay) {
  const engine::Read& read = lookup.read();
  engine::Fill fill = lookup.begin_fill();
  std::string estimates;
  if (read.shape->has_scores) estimates = co_await read_estimates(read, OwnQueries::Effect::read);
  co_await take_stamp(fill);
  if (lookup.computing() != nullptr) lookup.computing()->before_send(cache::Clock::now());
  Relay::Held held;
  std::uint16_t error = 0;
  if (relay != nullptr) {
    held = co_await relay->hold(thread_.config->cache.max_result);
  } else {
    backend::OwnReply reply = co_await own_.read(read);
    if (!reply.result && reply.outcome.error == 0) held.let_go = &session::reason::too_large;
    held.result = std::move(reply.result);
    error = reply.outcome.error;
  }
  engine::Fill::Answered answered{cache::Clock::now(), std::chrono::system_clock::now(), server_.last_wait()};
  if (held.let_go != nullptr) lookup.cause().set(*held.let_go);
  if (!held.result)
    co_return Fetched{.is_too_large = held.let_go == &session::reason::too_large,
                      .error = error,
                      .server_time = answered.cost};

  const engine::DiagnosticQueries wanted(lookup.examiner(), held.result->row_count, held.result->warnings);
  const std::vector<std::string_view>& queries = wanted.queries();
  const bool replaces_diagnostics = relay != nullptr && (!queries.empty() || !estimates.empty());
  if (replaces_diagnostics) relay->set_aside();
  std::vector<std::optional<wire::ResultSet>> answers;
  for (const std::string_view query : queries) {
    backend::OwnReply reply = co_await own_.probe(query, OwnQueries::Effect::nothing);
    // The KILL was meant for the read, and has replaced its diagnostics.
    if (reply.outcome.error == wire::interrupted().code) throw NotSent(wire::interrupted());
    answers.push_back(std::move(reply.result));
  }
  if (!estimates.empty()) {
    const std::string after = co_await read_estimates(read, OwnQueries::Effect::nothing);
    if (after == estimates) answered.estimates = std::move(estimates);
  }
  std::optional<cache::Diagnostics> diagnostics = wanted.from(answers);
  if (!diagnostics) co_return Fetched{.server_time = answered.cost};
  engine::Fill::Filled filled = fill.finish(std::move(*held.result), std::move(*diagnostics), answered);
  if (filled.for_redis) services_.store->fill(filled.entry, read.policy.layout, std::move(filled.sharing));
  if (replaces_diagnostics)
    session_.client.diagnostics.on_hit(*read.shape, filled.entry->result, filled.entry->diagnostics);
  else if (relay != nullptr)
    session_.client.diagnostics.on_found_rows_told(filled.entry->result.row_count +
                                                   filled.entry->diagnostics.rows_not_sent);
  co_return Fetched{.entry = std::move(filled.entry), .kept = filled.kept, .server_time = answered.cost};
}

}  // namespace rowstash::proxy
