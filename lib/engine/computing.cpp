#include "engine/computing.hpp"

#include <fmt/format.h>

#include "policy/config.hpp"
#include "policy/rules.hpp"
#include "rows/compute.hpp"
#include "rows/held_rows.hpp"
#include "rows/reply.hpp"

namespace rowstash::engine {
namespace {

using namespace std::chrono_literals;

/// A computation with all that it needs, so that it can outlive its client.
struct DetachedComputation {
  std::shared_ptr<const rows::Plan> plan;
  std::shared_ptr<const sql::Footprint> footprint;
  std::string text;
  std::vector<wire::Parameter> parameters;
  std::shared_ptr<const std::string> parameter_bytes;
  session::SettingsPtr settings;
  rows::Snapshot tables;
  rows::Manner manner;
  rows::Form::Standing standing;
  rows::Computed computed;

  void run() {
    cache::Review review({footprint.get(), text, settings->dialect, parameters, settings->conventions});
    computed = rows::compute(*plan, review.read(), tables, manner, standing.heads, standing.most_steps,
                             cache::Clock::now());
    tables.clear();
  }
};

const rows::Plan& plan_for(Examiner& examiner) {
  session::Shape& shape = *examiner.read().shape;
  if (!shape.plan)
    shape.plan =
        std::make_shared<const rows::Plan>(rows::plan_of(shape.analysis, examiner.review().read().scan()));
  return *shape.plan;
}

bool have_same_bytes(const wire::ResultSet& one, const wire::ResultSet& other) {
  const auto payloads = [](const wire::ResultSet& result) {
    std::vector<std::string_view> rows;
    wire::for_each_payload(result.rows, [&](std::string_view row) { rows.push_back(row); });
    return rows;
  };
  return one.warnings == other.warnings && payloads(one) == payloads(other);
}

}  // namespace

struct Computing::Parts {
  const session::Session& session;
  ThreadState& thread;
  Examiner& examiner;
  rows::HeldRows& held;
  const rows::Plan& plan;
  const std::shared_ptr<rows::Form> form;
  rows::Form::Standing standing;
  const std::shared_ptr<rows::Form> split_form;  ///< If `form` is only this statement of it.
  const Read& read = examiner.read();
  const cache::Ledger& ledger = thread.shared.ledger;

  bool has_synced = false;
  rows::Snapshot tables;
  // Of the rows that were taken last.
  cache::Stamp visible;  ///< The stamp just before that.
  cache::Time synced, oldest_load;
  cache::Position changed = 0;
  boost::container::small_vector<std::shared_ptr<rows::TableRecord>, 4> records;

  std::shared_ptr<DetachedComputation> detached;
  rows::Obstacle obstacle = rows::Obstacle::none;
  std::vector<rows::Lack> lacks;
  cache::Time waits_until;

  rows::Manner manner() const {
    const session::Settings& settings = *read.settings;
    return {settings.character_set_results, settings.division_digits, settings.longest_plain_list,
            settings.limits_selects, thread.config->cache.max_result};
  }
  rows::Computed compute(std::size_t most_steps, cache::Time now) const {
    return rows::compute(plan, examiner.review().read(), tables, manner(), standing.heads, most_steps, now);
  }
  void earn(std::chrono::microseconds cost, cache::Time now, std::size_t* lacked_room = nullptr) {
    std::erase_if(lacks, [&](const rows::Lack& lack) {
      return policy::keeps_rows_out(*thread.config, lack.columns->table->name);
    });
    const std::size_t room =
        lacks.empty() ? 0
                      : held.earnings.note(
                            lacks, {cost, read.policy.ttl, read.policy.hold_rows, read.policy.replicas}, now);
    if (lacked_room != nullptr) *lacked_room = room;
    lacks.clear();
  }
};

Computing::Computing(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}
Computing::~Computing() = default;

std::unique_ptr<Computing> Computing::open(const session::Session& session, ThreadState& thread,
                                           Examiner& examiner, cache::Time now) {
  const Read& read = examiner.read();
  rows::HeldRows* const held = thread.shared.held_rows;
  if (held == nullptr || !read.shape->analysis.footprint || examiner.demand().contact_lost) return nullptr;
  const rows::Plan& plan = plan_for(examiner);
  std::string& key = thread.key;
  if (!plan.obstacle.empty() || !session::make_context_key(session, key)) return nullptr;
  rows::put_form(key, plan, examiner.review().read().scan(), read.parameters);
  std::shared_ptr<rows::Form> form = held->forms.find(key, plan);
  rows::Form::Standing standing = form->standing(now);
  std::shared_ptr<rows::Form> split_form;
  if (standing.is_split && !standing.is_stopped) {
    split_form = std::exchange(form, held->forms.find_statement(read.key, plan));
    standing = form->standing(now);
  }
  return std::make_unique<Computing>(std::unique_ptr<Parts>(new Parts{
      session, thread, examiner, *held, plan, std::move(form), std::move(standing), std::move(split_form)}));
}

std::chrono::microseconds Computing::cost() const {
  return parts_->standing.cost;
}

// The feed is never behind the stamp, nor behind a sync, so the rows are at least as new as both.
void Computing::take_rows(cache::Time now) {
  Parts& parts = *parts_;
  parts.visible = parts.ledger.stamp();
  parts.synced = parts.ledger.synced();
  parts.tables = parts.held.store.snapshot(parts.plan.tables);
  parts.oldest_load = now;
  parts.changed = 0;
  parts.records.clear();
  for (rows::Ref<const rows::TableRows>& table : parts.tables) {
    // They may lack a change that the log lacks, for no longer than a result may.
    if (table && now >= table->loaded + parts.read.policy.ttl) table.reset();
    if (!table) continue;
    parts.oldest_load = std::min(parts.oldest_load, table->loaded);
    parts.changed = std::max(parts.changed, table->changed);
    parts.records.push_back(table->shared_record());
  }
}

Computing::Step Computing::start(cache::Time now) {
  Parts& parts = *parts_;
  const rows::Form::Standing& standing = parts.standing;
  entry_ = expected_ = nullptr;
  is_put_off_ = false;
  if (standing.is_stopped || !standing.is_worth_trying || !parts.ledger.current(now)) return Step::declined;
  const cache::Demand& demand = parts.examiner.demand();
  const std::optional<cache::Time> needed = std::max(demand.barrier, demand.unheard);
  const bool is_likely = standing.last_steps != 0 && (standing.is_trusted[0] || standing.is_trusted[1]);
  if (is_likely && needed && parts.ledger.synced() <= *needed && !std::exchange(parts.has_synced, true))
    return Step::needs_log;
  take_rows(now);
  const bool may_detach = standing.most_steps > most_steps_on_loop;
  if (!may_detach || standing.last_steps <= most_steps_on_loop) {
    rows::Computed computed = parts.compute(std::min(standing.most_steps, most_steps_on_loop), now);
    if (computed.obstacle != rows::Obstacle::cost || !may_detach) return conclude(std::move(computed), now);
  }
  if (standing.is_trusted[0] || standing.is_trusted[1]) return Step::needs_thread;
  parts.tables.clear();
  is_put_off_ = true;
  return Step::declined;
}

void Computing::before_send(cache::Time now) {
  if (is_put_off_) take_rows(now);
}

std::function<void()> Computing::work() {
  Parts& parts = *parts_;
  const Read& read = parts.read;
  parts.detached = std::make_shared<DetachedComputation>(DetachedComputation{
      read.shape->plan, read.shape->analysis.footprint, read.text, read.parameters, read.parameter_bytes,
      read.settings, std::exchange(parts.tables, {}), parts.manner(), parts.standing});
  return [detached = parts.detached] { detached->run(); };
}

Computing::Step Computing::on_worked(bool has_run, cache::Time now) {
  const std::shared_ptr<DetachedComputation> detached = std::exchange(parts_->detached, nullptr);
  return has_run ? conclude(std::move(detached->computed), now) : Step::declined;
}

bool Computing::is_vouched_for() const {
  const Parts& parts = *parts_;
  const cache::Stamp vouched = parts.standing.vouched.stamp;
  return parts.ledger.fresh(vouched, {}) &&
         parts.ledger.definitions_unchanged(vouched, parts.read.shape->definition_tags) &&
         parts.ledger.definitions_unchanged(vouched, parts.session.client.privileges.tags());
}

// What the server vouched for is checked after the rows were taken, so that it holds at the stamp which they
// get.
Computing::Step Computing::conclude(rows::Computed computed, cache::Time now) {
  Parts& parts = *parts_;
  const Read& read = parts.read;
  const rows::Form::Standing& standing = parts.standing;
  parts.tables.clear();
  parts.lacks = std::move(computed.lacks);
  const bool is_current =
      read.basis == cache::Basis{parts.ledger.privilege_epoch(), parts.thread.shared.catalog_version()};
  parts.obstacle = computed.obstacle;
  if (parts.obstacle == rows::Obstacle::none &&
      !(is_current && is_vouched_for() && now < standing.vouched.time + read.policy.ttl))
    parts.obstacle = rows::Obstacle::unvouched;
  const bool is_wasted =
      parts.obstacle != rows::Obstacle::not_held && parts.obstacle != rows::Obstacle::unvouched;
  parts.form->on_try(parts.obstacle == rows::Obstacle::none, is_wasted ? computed.steps : 0);
  if (parts.obstacle != rows::Obstacle::none || !computed.result.suits(parts.session.login.capabilities))
    return Step::declined;
  // An index that it lacks is earned by the time that reading without it takes.
  if (!parts.lacks.empty()) parts.earn(std::chrono::microseconds(computed.steps / 25), now);

  const bool is_trusted =
      standing.is_trusted[computed.result.row_count == 0 ? 0 : 1] && !parts.form->takes_check();
  auto entry = std::make_shared<cache::Entry>(
      cache::Entry{.key = read.key,
                   .result = std::move(computed.result),
                   .stamp = parts.visible,
                   .tags = read.tags,
                   .created = parts.synced,
                   .expires = std::min(parts.oldest_load, standing.vouched.time) + read.policy.ttl,
                   .arrived = now,
                   .cost = standing.cost,
                   .diagnostics = {computed.rows_not_sent}});
  if (!is_trusted || parts.session.request.arrival.verifying)
    expected_ = std::make_shared<cache::Entry>(*entry);
  if (!is_trusted) return Step::declined;
  entry_ = std::move(entry);
  if (parts.changed <= parts.visible.position || parts.ledger.fresh(parts.visible, read.tags))
    return Step::done;
  parts.waits_until = now < parts.held.waits_from.load()
                          ? now
                          : now + std::clamp<std::chrono::microseconds>(4 * standing.cost, 40ms, 100ms);
  return on_paused(now);
}

// A commit is in the log before the server shows it, and may yet be lost with the server.
Computing::Step Computing::on_paused(cache::Time now) {
  Parts& parts = *parts_;
  const cache::Stamp visible = parts.ledger.stamp();
  if (visible.life == parts.visible.life && visible.position >= parts.changed) {
    entry_->stamp.position = parts.changed;
    entry_->arrived = now;
    return Step::done;
  }
  if (now < parts.waits_until) return Step::needs_stamp;
  if (now >= parts.held.waits_from.load()) parts.held.waits_from = now + 1s;
  entry_.reset();
  return Step::declined;
}

void Computing::on_served() {
  const std::int64_t share = cost().count() / std::max<std::int64_t>(std::ssize(parts_->records), 1);
  for (const std::shared_ptr<rows::TableRecord>& record : parts_->records) {
    record->reads.fetch_add(1, std::memory_order_relaxed);
    record->worth.fetch_add(share, std::memory_order_relaxed);
    record->saved.fetch_add(share, std::memory_order_relaxed);
  }
}

bool Computing::wants_answer() const {
  return expected_ || is_put_off_ || parts_->obstacle == rows::Obstacle::unvouched;
}

std::size_t Computing::on_answer(const cache::Entry* answer, cache::Clock::duration cost, cache::Time now) {
  Parts& parts = *parts_;
  if (parts.examiner.is_surprised()) return 0;
  if (answer != nullptr) parts.form->on_answer(*answer, is_vouched_for());
  const std::uint32_t count = answer != nullptr ? answer->result.row_count : parts.read.shape->last_row_count;
  const bool would_have_helped =
      (count == 0 || parts.plan.obstacle_to_rows.empty()) && (count <= 1 || parts.plan.may_order_rows());
  const bool lacked = parts.obstacle == rows::Obstacle::not_held || parts.obstacle == rows::Obstacle::cost;
  std::size_t lacked_room = 0;
  if (lacked && (would_have_helped || parts.read.policy.hold_rows))
    parts.earn(std::chrono::ceil<std::chrono::microseconds>(cost), now, &lacked_room);
  return lacked_room;
}

bool Computing::matches(const cache::Entry& answer) {
  const bool is_same = have_same_bytes(expected_->result, answer.result) &&
                       expected_->diagnostics.rows_not_sent == answer.diagnostics.rows_not_sent;
  if (is_same && expected_->result.head == answer.result.head)
    parts_->form->on_match(answer.result.row_count != 0);
  return is_same;
}

bool Computing::is_explained() const {
  const Parts& parts = *parts_;
  const std::optional<cache::Moment>& snapshot = parts.examiner.access().snapshot;
  return parts.examiner.is_surprised() || !is_vouched_for() ||
         !parts.ledger.fresh(parts.visible, parts.read.tags) ||
         (snapshot && !parts.ledger.fresh(snapshot->stamp, parts.read.tags));
}

void Computing::distrust(cache::Time now) {
  parts_->form->stop(now);
  if (parts_->split_form) parts_->split_form->stop(now);
  for (const rows::Columns& columns : parts_->plan.tables) parts_->held.store.drop(columns.table->name);
}

std::string Computing::explain(const session::Session& session, ThreadState& thread, Examiner& examiner,
                               cache::Time now) {
  if (thread.shared.held_rows == nullptr)
    return thread.shared.log_is_the_servers ? R"(no: row_memory is "0")"
                                            : "no: rows are held only with a binary log";
  if (const std::string& obstacle = plan_for(examiner).obstacle; !obstacle.empty()) return "no: " + obstacle;
  const std::unique_ptr<Computing> computing = open(session, thread, examiner, now);
  if (!computing) return "no: the server is down";
  Parts& parts = *computing->parts_;
  if (parts.standing.is_stopped)
    return "no: the server has lately answered or described such a read in another way";
  computing->take_rows(now);
  const rows::Computed computed = parts.compute(most_steps_on_loop, now);
  std::vector<std::string> lacking;
  for (const rows::Lack& lack : computed.lacks) {
    const sql::TableName& table = lack.columns->table->name;
    if (policy::keeps_rows_out(*thread.config, table))
      return fmt::format("no: a rule gives {}.{} a ttl of zero", table.schema, table.name);
    lacking.push_back(table.schema + '.' + table.name);
  }
  switch (computed.obstacle) {
    case rows::Obstacle::not_held:
      return fmt::format("not yet: its rows of {} are not held{}", fmt::join(lacking, ", "),
                         parts.plan.obstacle_to_rows.empty()
                             ? ""
                             : "; and then only if it has no rows, as " + parts.plan.obstacle_to_rows);
    case rows::Obstacle::constant:
      return "no: one of its constants does not plainly fit its column, or its arithmetic could overflow";
    case rows::Obstacle::settings:
      return "no: not under this sql_mode, sql_select_limit or character_set_results";
    case rows::Obstacle::value:
      return "no: " + (parts.plan.obstacle_to_rows.empty()
                           ? "only the server can compare or print one of its values"
                           : parts.plan.obstacle_to_rows);
    case rows::Obstacle::order:
      return "no: its rows could come in more than one order; end ORDER BY with a unique key";
    case rows::Obstacle::cost:
      return "perhaps: it is large, and is computed only if that takes about as long as the server does";
    default:
      const bool is_trusted = computed.obstacle == rows::Obstacle::none && computing->is_vouched_for() &&
                              parts.standing.is_trusted[computed.result.row_count == 0 ? 0 : 1];
      return is_trusted ? "yes, from held rows"
                        : "not yet: the server answers the first few such reads of an account";
  }
}

}  // namespace rowstash::engine
