#include "proxy/reads.hpp"

#include "engine/hits.hpp"

namespace rowstash::proxy {

using LookupState = engine::Lookup::State;

io::Task<> Reads::answer(const policy::Policy& policy, bool may_be_quick) {
  auto recalled = engine::recall(session_, thread_, cache::Clock::now());
  if (auto* asked = std::get_if<engine::ToLearn>(&recalled))
    co_return co_await relay_and_learn(std::move(*asked));
  if (const auto* known = std::get_if<engine::Recalled>(&recalled)) {
    if (ends_.passed.any()) co_await ends_.passed.tell(session_.holds_nothing());
    co_await ends_.client.stream.write(known->reply);
    co_return;
  }
  if (engine::must_level_first(session_)) co_await ends_.own.level(session::Need::own_query);
  const engine::Route route = engine::route(session_, policy);
  if (const auto* cached = std::get_if<engine::ToCache>(&route))
    co_await answer_read(cached->read, may_be_quick && cached->is_own_key);
  else if (const auto* count = std::get_if<engine::ToFoundRows>(&route))
    co_await answer_found_rows(*count);
  else if (const auto* known = std::get_if<engine::ToClient>(&route))
    co_await ends_.client.send_result(known->reply, session_.client.status);
  else
    co_await relay({.code = std::get<engine::ToServer>(route).why, .policy = policy});
}

io::Task<> Reads::relay(engine::Relayed why) {
  Relay relay(ends_);
  co_await relay.finish();
  why.server_time = relay.server_time();
  count_relayed(why);
}

io::Task<> Reads::relay_and_learn(engine::ToLearn asked) {
  const sql::Analysis& analysis = session_.request.shape->analysis;
  const bool is_read = analysis.kind == sql::Kind::select && session_.request.runs();
  Relay relay(ends_);
  const Relay::Held held = co_await relay.hold(session::Lesson::max_reply);
  std::string reply = held.let_go == nullptr ? relay.set_aside() : std::string();
  bool learns = !reply.empty() && reply.size() <= session::Lesson::max_reply &&
                engine::is_learnable(session_, asked, relay.outcome());
  // Once the client has its reply, a KILL QUERY for its next statement could land on this and replace them.
  if (learns && relay.outcome().warnings != 0 && asked.kind == session::Local::set) {
    session_.client.diagnostics.take_over_counts();
    backend::OwnReply listed = co_await own_.probe("SHOW WARNINGS", OwnQueries::Effect::nothing);
    learns = listed.result.has_value();
    if (listed.result) {
      asked.entry.diagnostics.warnings = std::make_shared<const wire::ResultSet>(*listed.result);
      session_.client.diagnostics.on_listed(std::move(*listed.result));
    }
  }
  const wire::Outcome outcome = co_await relay.finish();
  const bool is_cached_read =
      asked.kind == session::Local::state_read || asked.kind == session::Local::definition_read;
  const bool only_to_verify = asked.known && session_.request.arrival.verifying;
  count_relayed({.code = is_read || (is_cached_read && only_to_verify) ? analysis.refusal.code : "",
                 .server_time = relay.server_time(),
                 .only_to_verify = only_to_verify});
  if (!learns) co_return;
  if (session_.request.wants_settings) co_await own_.read_settings();
  engine::learn(session_, thread_.shared, std::move(asked), std::move(reply), outcome);
}

void Reads::count_relayed(const engine::Relayed& relayed) {
  engine::count_relayed(thread_, session_, relayed, cache::Clock::now());
}

io::Task<> Reads::send_hit(const wire::ResultSet& result, const cache::Diagnostics& diagnostics,
                           std::chrono::microseconds saved, engine::Tier tier) {
  session::Shape& shape = *session_.request.shape;
  engine::count_hit(thread_, shape, saved, tier, session_.request.arrival.time);
  const std::uint16_t status = session::on_hit(session_, shape, result, diagnostics);
  if (ends_.passed.any()) co_await ends_.passed.tell(session_.holds_nothing());
  co_await ends_.client.send_result(result, status);
  thread_.counters.hit_latency.record(cache::Clock::now() - session_.request.arrival.time);
}

io::Task<> Reads::answer_read(const engine::Read& read, bool may_be_quick) {
  engine::Lookup lookup(session_, thread_, read);
  LookupState state = co_await executor_.follow(lookup, lookup.start(cache::Clock::now()));
  if (lookup.due() && refresher_.take_over(session_, own_.lease(), lookup))
    state = co_await executor_.follow(lookup, lookup.serve_meanwhile(cache::Clock::now()));
  if (state == LookupState::interrupted) co_return co_await ends_.client.send_interrupted();
  if (state == LookupState::miss_to_fill) refresher_.consider(session_, own_.lease(), lookup);
  if (lookup.suits_replica()) {
    const std::optional<Executor::Fetched> fetched =
        co_await executor_.fetch_from_replica(lookup, state, &ends_);
    if (fetched) co_return count_relayed(lookup.cause().relayed(fetched->server_time));
  }
  if (state == LookupState::miss) co_return co_await relay_miss(lookup);
  if (state == LookupState::miss_to_fill) co_return co_await read_and_fill(lookup);

  const cache::EntryPtr entry = lookup.entry();
  if (session_.request.arrival.verifying) co_return co_await read_and_fill(lookup);
  // A slow client keeps the entry in memory, even once the tier has dropped it.
  engine::ReplyBudget::Claim claim(thread_.shared.replies, entry.get());
  if (!claim.cover(entry->result.size())) co_return co_await relay({session::reason::crowded.code});
  if (may_be_quick) lookup.remember_hit();
  co_await send_hit(entry->result, entry->diagnostics, entry->cost, lookup.tier());
}

io::Task<> Reads::relay_miss(engine::Lookup& lookup) {
  Relay relay(ends_);
  const wire::Outcome outcome = co_await relay.finish();
  if (outcome.error == 0) lookup.on_answer(nullptr, relay.server_time(), cache::Clock::now());
  if (outcome.error != 0) lookup.cause().on_error();
  count_relayed(lookup.cause().relayed(relay.server_time()));
}

io::Task<> Reads::read_and_fill(engine::Lookup& lookup) {
  Relay relay(ends_);
  const Executor::Fetched fetched = co_await executor_.fetch(lookup, &relay);
  if (fetched.error != 0) lookup.cause().on_error();
  engine::Relayed relayed = lookup.cause().relayed(fetched.server_time);
  relayed.only_to_verify = lookup.entry() != nullptr;
  count_relayed(relayed);
}

io::Task<> Reads::answer_found_rows(const engine::ToFoundRows& asked) {
  engine::Lookup lookup(session_, thread_, asked.form);
  const LookupState state = co_await executor_.follow(lookup, lookup.start(cache::Clock::now()));
  if (state == LookupState::interrupted) co_return co_await ends_.client.send_interrupted();
  if (state == LookupState::hit && session_.request.arrival.verifying)
    co_return co_await relay({.code = session::reason::verified.code, .only_to_verify = true});
  if (state == LookupState::hit) {
    const cache::EntryPtr& form = lookup.entry();
    const wire::ResultSet reply = engine::with_count(form->result, asked.count);
    co_return co_await send_hit(reply, form->diagnostics, form->cost, lookup.tier());
  }
  if (state == LookupState::miss_to_fill) co_return co_await read_and_fill(lookup);
  co_await relay(lookup.cause().relayed());
}

}  // namespace rowstash::proxy
