#include "engine/recall.hpp"

#include "cache/judge.hpp"
#include "policy/config.hpp"
#include "session/deferral.hpp"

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

bool takes_defaults(Local kind, const session::Request& request) {
  return kind == Local::start || kind == Local::reset ||
         (kind == Local::set && request.shape->deferrable.reads_globals);
}

/// A switchover is to be followed within two seconds, however long max_lag is.
cache::Clock::duration start_lifetime(const policy::Cache& config) {
  return std::min<cache::Clock::duration>(config.max_lag, std::chrono::seconds(1));
}

cache::Clock::duration lifetime_of(Local kind, const session::Request& request, const policy::Cache& config) {
  if (is_read(kind) && config.defaults.ttl.count() == 0) return {};
  if (takes_defaults(kind, request)) return start_lifetime(config);
  if (kind == Local::state_read && request.shape->deferrable.reads_globals) return config.max_lag;
  // No spot check would find a change to these that the log lacks.
  if (kind == Local::definition_read && !config.defaults.ttl_is_set) return std::chrono::minutes(1);
  // Without a binary log, the TTL is all that bounds a change to a definition that the catalog does not hold.
  if (depends_on_catalog(kind) && config.defaults.ttl.count() != 0) return config.defaults.ttl;
  return depends_on_catalog(kind) ? std::chrono::minutes(1) : std::chrono::minutes(60);
}

/// With the basis in the key, no lesson outlives a change to privileges, or to the catalog if it depends on
/// that.
void make_key(const session::Session& session, Local kind, cache::Basis basis, std::string& key) {
  session::lesson_key(session, kind, key);
  wire::put_fixed(key, basis.privilege_epoch, 8);
  wire::put_fixed(key, depends_on_catalog(kind) ? basis.catalog_version : 0, 8);
}

/// Finds the one for the thread's key.
session::LessonPtr find_lesson(ThreadState& thread, Local kind, cache::Basis basis, cache::Time now) {
  SharedState& shared = thread.shared;
  session::LessonPtr lesson = shared.lessons.get(thread.key);
  if (!lesson || lesson->entry.created <= shared.globals_changed.load()) return nullptr;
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
  if (kind == Local::prepare) wire::set_prepared_id(recalled.reply, session.client.prepared.next_id());
  ++thread.counters.answered[static_cast<std::size_t>(kind)];
  if (is_read(kind)) count_hit(thread, *session.request.shape, lesson.entry.cost, Tier::memory, now);
  session::on_recalled(session, kind, lesson, now);
  return recalled;
}

void learn_start(const session::Session& session, ThreadState& thread, cache::Time now) {
  SharedState& shared = thread.shared;
  const cache::Moment began = session.login.began;
  const cache::Time expires = began.time + lifetime_of(Local::start, session.request, thread.config->cache);
  const session::SettingsPtr& start = session.client.start;
  // Another account may have been chosen for the user, and init_connect may do anything.
  if (expires <= now || !start || start->has_init_connect ||
      start->server != session.request.arrival.followed_server || !session.client.privileges.are_latest() ||
      !session.login.description.starts_with(std::string(start->user()) + '\0'))
    return;
  session::Lesson lesson{{.stamp = began.stamp, .created = began.time, .expires = expires}};
  make_key(session, Local::start, {session.request.arrival.privilege_epoch, thread.shapes.catalog_version()},
           lesson.entry.key);
  lesson.settings = start;
  const auto learnt = std::make_shared<const session::Lesson>(std::move(lesson));
  shared.lessons.put(learnt->entry.key, learnt);
}

}  // namespace

std::variant<std::monostate, Recalled, ToLearn> recall(session::Session& session, ThreadState& thread,
                                                       cache::Time now) {
  const session::Request& request = session.request;
  SharedState& shared = thread.shared;
  const Local kind = session::local_now(session);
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
    session::Lesson ok{.outcome = {.status = static_cast<std::uint16_t>(session.client.status & ~ended)}};
    wire::put_frame(ok.reply, 1, wire::encode_ok({.status = *ok.outcome.status}));
    return answer(session, thread, kind, ok, now);
  }

  const cache::Basis basis{request.arrival.privilege_epoch, thread.shapes.catalog_version()};
  make_key(session, kind, basis, thread.key);
  session::LessonPtr lesson = find_lesson(thread, kind, basis, now);
  if (lesson && !verifying && session::can_owe(session, kind, *lesson))
    return answer(session, thread, kind, *lesson, now);
  const cache::Time expires = now + lifetime_of(kind, request, thread.config->cache);
  return ToLearn{kind,
                 std::move(lesson),
                 {.key = thread.key, .stamp = shared.ledger.stamp(), .created = now, .expires = expires},
                 session.client.status,
                 session.surprises};
}

bool is_learnable(session::Session& session, const ToLearn& asked, const wire::Outcome& outcome) {
  // MySQL warns of the sql_mode that WordPress sets.
  const bool warns =
      outcome.warnings != 0 && asked.kind != Local::set && !session::repeats_warning_count(session);
  if (outcome.error != 0 || warns || asked.surprises != session.surprises) return false;
  if (asked.known && !takes_defaults(asked.kind, session.request)) {
    if (asked.known->settings) session::on_relayed_as_learnt(session, *asked.known);
    return false;
  }
  if (is_read(asked.kind) && session.client.status != asked.status) return false;
  // MariaDB keeps earlier warnings through a SET. A KILL QUERY for the client's next statement could replace
  // them, if it landed on the query that saves them from the probe.
  if (changes_settings(asked.kind) && outcome.warnings == 0 &&
      session.client.diagnostics.warnings_only_on_server(session.server.has_warnings))
    return false;
  if (changes_settings(asked.kind)) session.request.wants_settings = true;
  return true;
}

void learn(session::Session& session, SharedState& shared, ToLearn asked, std::string reply,
           const wire::Outcome& outcome) {
  session::Lesson lesson{std::move(asked.entry), std::move(reply), outcome};
  if (changes_settings(asked.kind)) {
    if (session.settings() == nullptr || asked.surprises != session.surprises) return;
    lesson.settings = session.client.settings;
    // The probe has taken the place of what the command had left.
    session::OwedDiagnostics& diagnostics = session.client.diagnostics;
    diagnostics.on_ok(session.request.command != wire::Command::init_db);
    if (lesson.entry.diagnostics.warnings) diagnostics.on_listed(*lesson.entry.diagnostics.warnings);
  }
  const auto learnt = std::make_shared<const session::Lesson>(std::move(lesson));
  shared.lessons.put(learnt->entry.key, learnt);
}

void recall_start(session::Session& session, ThreadState& thread, cache::Time now) {
  SharedState& shared = thread.shared;
  // Behind a balancer, only a probe tells which server a connection has reached.
  if (thread.config->cache.is_trial() || now < shared.starts_differ_until.load()) return;
  const cache::Basis basis{shared.ledger.privilege_epoch(), thread.shapes.catalog_version()};
  make_key(session, Local::start, basis, thread.key);
  const session::LessonPtr lesson = find_lesson(thread, Local::start, basis, now);
  if (!lesson) return;
  session::on_start_recalled(session, *lesson, now + start_lifetime(thread.config->cache));
  ++thread.counters.answered[static_cast<std::size_t>(Local::start)];
}

session::Payment on_paid(session::Session& session, ThreadState& thread, const session::Debt& debt,
                         std::span<wire::OwnReply> replies, cache::Moment sent, cache::Time now) {
  using Kind = session::Debt::Kind;
  const bool is_probe = debt.kind == Kind::probe;
  // A pooled client that took its start from a lesson has no login of its own to show that it still holds.
  const bool may_show_start =
      !session.client.was_reset &&
      (session.login.is_pooled ? !session.client.start : is_probe && session.server.is_untouched);
  session::Payment payment = session::confirm(session, debt, replies, sent, now);
  if (payment.kind != session::Payment::Kind::as_told && payment.error.code != wire::interrupted().code)
    thread.shared.lessons.clear();
  const session::SettingsPtr& found = session.server.settings;
  if (is_probe &&
      (session.probe_pause != 0 || (found && found->server != session.request.arrival.followed_server)))
    thread.shared.starts_differ_until = now + std::chrono::minutes(1);
  if (may_show_start) learn_start(session, thread, now);
  return payment;
}

}  // namespace rowstash::engine
