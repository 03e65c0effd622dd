#include "engine/recall.hpp"

#include "cache/judge.hpp"

namespace rowstash::engine {
namespace {

using session::Local;

bool is_read(Local kind) {
  return kind == Local::state_read || kind == Local::definition_read;
}

bool changes_settings(Local kind) {
  return kind == Local::set || kind == Local::schema || kind == Local::reset;
}

bool depends_on_catalog(Local kind) {
  return kind == Local::start || kind == Local::schema || kind == Local::prepare ||
         kind == Local::definition_read;
}

/// A switchover is to be followed within two seconds, however long max_lag is.
cache::Clock::duration start_life(const policy::Cache& config) {
  return std::min<cache::Clock::duration>(config.max_lag, std::chrono::seconds(1));
}

cache::Clock::duration life_of(Local kind, const session::Request& request, const policy::Cache& config) {
  if (is_read(kind) && config.defaults.ttl.count() == 0) return {};
  if (kind == Local::start || kind == Local::reset) return start_life(config);
  if (kind == Local::state_read && request.shape->deferrable.reads_globals) return config.max_lag;
  // Without a binary log, the TTL is all that bounds a change to a definition that the catalog does not hold.
  if (depends_on_catalog(kind) && config.defaults.ttl.count() != 0) return config.defaults.ttl;
  return depends_on_catalog(kind) ? std::chrono::minutes(1) : std::chrono::minutes(60);
}

/// With the basis in the key, no lesson outlives a change to privileges, or to the catalog if it depends on
/// that.
void make_key(const session::Session& session, Local kind, cache::Basis basis, std::string& key) {
  session.lesson_key(kind, key);
  wire::put_fixed(key, basis.privilege_epoch, 8);
  wire::put_fixed(key, depends_on_catalog(kind) ? basis.catalog_version : 0, 8);
}

/// Finds the one for the thread's key.
session::LessonPtr find_lesson(ThreadState& thread, Local kind, cache::Basis basis, cache::Time now) {
  SharedState& shared = thread.shared;
  session::LessonPtr lesson = shared.lessons.find(thread.key);
  if (!lesson) return nullptr;
  cache::Demand demand{
      .key = thread.key, .ttl = lesson->entry.expires - lesson->entry.created, .basis = basis};
  demand.contact_lost = shared.contact.lost_within(thread.config->longest_if_down, now);
  // No hit can be had without the commands before it, so in an outage their last replies do, however old.
  if (demand.contact_lost && kind != Local::definition_read) demand.contact_lost = lesson->entry.created;
  if (demand.contact_lost) demand.unheard = shared.ledger.unheard({});
  const cache::Verdict verdict =
      cache::judge(lesson->entry, demand, shared.ledger, shared.catalog_version(), now);
  return verdict <= cache::Verdict::serve_old ? lesson : nullptr;
}

Recalled answer(session::Session& session, ThreadState& thread, Local kind, const session::Lesson& lesson,
                cache::Time now) {
  Recalled recalled{lesson.reply};
  if (kind == Local::prepare) wire::set_prepared_id(recalled.reply, session.client().prepared.next_id());
  ++thread.counters.answered[static_cast<std::size_t>(kind)];
  if (is_read(kind)) count_hit(thread.counters, *session.request().shape, lesson.entry.cost, Tier::memory);
  session.on_recalled(kind, lesson, now);
  return recalled;
}

}  // namespace

std::variant<std::monostate, Recalled, ToLearn> recall(session::Session& session, ThreadState& thread,
                                                       cache::Time now) {
  const session::Request& request = session.request();
  SharedState& shared = thread.shared;
  const Local kind = session.local();
  if (kind == Local::close) return answer(session, thread, kind, {}, now);
  const bool verifying = request.arrival.verifying;
  if (kind == Local::none || (verifying && kind == Local::ping)) return {};
  if (request.arrival.strict && depends_on_catalog(kind)) return {};
  // Apps send these to see whether the server is there.
  const bool tests_server = kind == Local::ping || kind == Local::state_read;
  if (tests_server && !request.arrival.contact_lost &&
      !shared.knows_server_is_up(now, thread.config->cache.max_lag))
    return {};
  // Until an outage every transaction may have had a snapshot on the server, so that no end of one was
  // learnt.
  if (kind == Local::ping || (kind == Local::finish && request.arrival.contact_lost)) {
    const std::uint16_t ended =
        kind == Local::finish ? wire::status::in_transaction | wire::status::in_read_only_transaction : 0;
    session::Lesson ok{.outcome = {.status = static_cast<std::uint16_t>(session.status() & ~ended)}};
    wire::put_frame(ok.reply, 1, wire::encode_ok({.status = *ok.outcome.status}));
    return answer(session, thread, kind, ok, now);
  }

  const cache::Basis basis{request.arrival.privilege_epoch, thread.shapes.catalog_version()};
  make_key(session, kind, basis, thread.key);
  session::LessonPtr lesson = find_lesson(thread, kind, basis, now);
  if (lesson && !verifying && session.can_owe(kind)) return answer(session, thread, kind, *lesson, now);
  const cache::Time expires = now + life_of(kind, request, thread.config->cache);
  return ToLearn{kind,
                 std::move(lesson),
                 {.key = thread.key, .stamp = shared.ledger.stamp(), .created = now, .expires = expires},
                 session.status(),
                 session.surprises()};
}

bool is_learnable(session::Session& session, const ToLearn& asked, const wire::Outcome& outcome) {
  // MySQL warns of the sql_mode that WordPress sets.
  const bool warns = outcome.warnings != 0 && asked.kind != Local::set && !session.repeats_warning_count();
  if (outcome.error != 0 || warns || asked.surprises != session.surprises()) return false;
  if (asked.known) {
    session.take_effect(asked.kind, *asked.known);
    return false;
  }
  if (is_read(asked.kind) && session.status() != asked.status) return false;
  if (changes_settings(asked.kind)) session.want_settings();
  return true;
}

void learn(session::Session& session, SharedState& shared, ToLearn asked, std::string reply,
           const wire::Outcome& outcome) {
  session::Lesson lesson{std::move(asked.entry), std::move(reply), outcome};
  if (changes_settings(asked.kind)) {
    if (session.settings() == nullptr || asked.surprises != session.surprises()) return;
    lesson.settings = *session.settings();
    if (lesson.entry.diagnostics.warnings || asked.kind == Local::schema)
      session.take_effect(asked.kind, lesson);
  }
  shared.lessons.learn(std::make_shared<const session::Lesson>(std::move(lesson)));
}

void recall_start(session::Session& session, ThreadState& thread, cache::Time now) {
  SharedState& shared = thread.shared;
  // Behind a balancer, only a probe tells which server a connection has reached.
  if (thread.config->cache.verify >= 1 || now < shared.starts_differ_until.load()) return;
  const cache::Basis basis{shared.ledger.privilege_epoch(), thread.shapes.catalog_version()};
  make_key(session, Local::start, basis, thread.key);
  const session::LessonPtr lesson = find_lesson(thread, Local::start, basis, now);
  if (!lesson) return;
  session.on_start_recalled(*lesson, now + start_life(thread.config->cache));
  ++thread.counters.answered[static_cast<std::size_t>(Local::start)];
}

void learn_start(const session::Session& session, ThreadState& thread, cache::Time now) {
  SharedState& shared = thread.shared;
  if (session.may_be_elsewhere()) shared.starts_differ_until = now + std::chrono::minutes(1);
  const cache::Moment began = session.began();
  const cache::Time expires = began.time + life_of(Local::start, session.request(), thread.config->cache);
  if (!session.shows_start() || expires <= now) return;
  session::Lesson lesson{{.stamp = began.stamp, .created = began.time, .expires = expires}};
  make_key(session, Local::start,
           {session.request().arrival.privilege_epoch, thread.shapes.catalog_version()}, lesson.entry.key);
  lesson.settings = *session.settings();
  shared.lessons.learn(std::make_shared<const session::Lesson>(std::move(lesson)));
}

}  // namespace rowstash::engine
