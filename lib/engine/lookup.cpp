#include "engine/lookup.hpp"

#include <cassert>

#include "engine/detour.hpp"
#include "engine/hits.hpp"

namespace rowstash::engine {

namespace reason = session::reason;
using cache::Verdict;

Lookup::Lookup(const session::Session& session, ThreadState& thread, const Read& read)
    : session_(session),
      thread_(thread),
      shared_(thread.shared),
      read_(read),
      examiner_(session, thread.shared, read),
      cause_(session, thread, read),
      renewals_(thread.renewals) {}

Lookup::State Lookup::miss(const session::Reason& why, State state) {
  cause_.set(why);
  if (std::exchange(entry_, nullptr)) cause_.on_unserved(access_.pinned && cache::is_fresh(verdict_));
  return enter(state);
}

bool Lookup::take_if_fresh(cache::EntryPtr entry, Tier tier, cache::Time now) {
  if (!entry || !entry->result.suits(session_.login.capabilities)) return false;
  const Verdict verdict = examiner_.verdict_on(*entry, now);
  const auto& look = examiner_.review().last();
  if (look) ++(cache::is_fresh(verdict) ? thread_.counters.harmless_looks : thread_.counters.stale_looks);
  cause_.on_verdict(*entry, verdict, look);
  if (!cache::is_fresh(verdict)) {
    const bool may_probe = verdict == Verdict::unproven && look && !entry->bound && probe_.empty();
    if (may_probe) probe_ = look->probe;
    if (may_probe || !stale_) stale_ = std::move(entry);
    return false;
  }
  entry_ = std::move(entry);
  verdict_ = verdict;
  tier_ = tier;
  return true;
}

Lookup::State Lookup::start(cache::Time now) {
  assert(state_ == State::unstarted);
  return search(now);
}

Lookup::State Lookup::search(cache::Time now) {
  if (read_.policy.ttl.count() == 0) return miss(reason::no_ttl, State::miss);
  if (!access_.may_fill) return miss(*access_.no_hit, State::miss);
  if (!shared_.ledger.current(now) && read_.policy.max_stale.count() == 0 && !demand_.contact_lost)
    return miss(reason::lagging, State::miss);

  const bool found = take_if_fresh(examiner_.in_memory(now), Tier::memory, now);
  // The log may show that the entry is stale, and then this reader is to replace it.
  if (state_ == State::unstarted && found && verdict_ == Verdict::unsynced && !demand_.snapshot &&
      access_.no_hit == nullptr) {
    searches_again_ = true;
    return await_log();
  }
  const bool due = !found || is_due(now);
  is_worth_filling_ = found || is_worth_filling(now);
  if (access_.no_hit != nullptr && !access_.may_pin)
    return miss(*access_.no_hit, due && is_worth_filling_ ? State::miss_to_fill : State::miss);
  if (!is_worth_filling_) return look_further(now);
  if (!due || (found && !access_.may_wait)) return conclude(now);
  if (!access_.may_wait) {
    const bool shared = take_if_fresh(shared_.shared_reads.peek(examiner_.hash()), Tier::shared, now);
    return shared ? conclude(now) : look_further(now);
  }

  SharedReads::Joined joined = shared_.shared_reads.join(examiner_.hash());
  if (joined.leads) {
    led_ = std::move(joined.read);
    if (found) led_->share(entry_);
    return look_further(now);
  }
  if (found) return conclude(now);
  awaited_ = std::move(joined.read);
  enter(State::awaiting_shared_read);
  return awaited_->entry() ? on_woken(Wake::done_waiting, now) : state_;
}

Lookup::State Lookup::look_further(cache::Time now) {
  if (!entry_ && spot_check_ != SpotCheck::insisted)
    computing_ = Computing::open(session_, thread_, examiner_, now);
  return computing_ ? compute(computing_->start(now), now) : look_beyond_rows(now);
}

Lookup::State Lookup::compute(Computing::Step step, cache::Time now) {
  if (step == Computing::Step::needs_log) return await_log();
  if (step == Computing::Step::needs_thread) return enter(State::computing);
  if (step == Computing::Step::needs_stamp) return enter(State::awaiting_stamp);
  const cache::EntryPtr& made = computing_->entry();
  examiner_.set_computed(made);
  if (step == Computing::Step::declined || !take_if_fresh(made, Tier::rows, now))
    return look_beyond_rows(now);
  if (is_worth_filling_) {
    read_.shape->credit.on_fill(made->cost, made->result.row_count);
    made->use.set_lacks_redis(shared_.has_redis);
    shared_.memory.insert(examiner_.hash(), made);
  }
  if (led_) led_->share(made);
  led_.reset();
  return conclude(now);
}

Lookup::State Lookup::look_beyond_rows(cache::Time now) {
  if (is_worth_filling_) return is_worth_asking_redis(now) ? enter(State::reading_redis) : conclude(now);
  return miss(access_.no_hit != nullptr ? *access_.no_hit : reason::not_reused,
              computing_ && computing_->wants_answer() ? State::miss_to_fill : State::miss);
}

Lookup::State Lookup::on_computed(bool has_run, Wake wake, cache::Time now) {
  assert(state_ == State::computing);
  if (wake == Wake::killed) return miss(reason::absent, State::interrupted);
  return compute(computing_->on_worked(has_run, now), now);
}

Lookup::State Lookup::on_paused(cache::Time now) {
  assert(state_ == State::awaiting_stamp);
  return compute(computing_->on_paused(now), now);
}

void Lookup::on_answer(const cache::Entry* answer, cache::Clock::duration cost, cache::Time now) {
  if (computing_) cause_.on_lacked_room(computing_->on_answer(answer, cost, now));
}

bool Lookup::is_due(cache::Time now) const {
  return !demand_.contact_lost && engine::is_due(*entry_, read_.policy, verdict_ == Verdict::serve_old, now);
}

bool Lookup::is_worth_asking_redis(cache::Time now) const {
  session::Shape& shape = *read_.shape;
  return shared_.has_redis && (!shared_.memory.enabled() || !shape.last_cost || demand_.contact_lost ||
                               cache::RedisAllowance::is_costly(*shape.last_cost, shape.last_row_count) ||
                               shape.redis.may_read(now));
}

Lookup::State Lookup::await_log() {
  const bool is_behind_barrier = demand_.barrier && shared_.ledger.synced() <= *demand_.barrier;
  return enter(demand_.unheard && !is_behind_barrier ? State::catching_up : State::syncing_log);
}

// The server's own answer would do as well, so the wait is not much longer than that would take.
cache::Clock::duration Lookup::patience_for_log() const {
  using namespace std::chrono_literals;
  return std::clamp<std::chrono::microseconds>(entry_ ? entry_->cost : computing_->cost(), 5ms, 100ms);
}

Lookup::State Lookup::consider(cache::EntryPtr entry, cache::Time now) {
  assert(state_ == State::unstarted);
  if (access_.no_hit != nullptr) return miss(*access_.no_hit, State::miss);
  entry_ = std::move(entry);
  return sentence(now, true);
}

Lookup::State Lookup::on_woken(Wake wake, cache::Time now) {
  assert(state_ == State::awaiting_shared_read);
  const SharedReadPtr awaited = std::exchange(awaited_, nullptr);
  if (wake != Wake::done_waiting)
    return miss(reason::absent, wake == Wake::killed ? State::interrupted : State::miss);
  const bool found = take_if_fresh(awaited->entry(), Tier::shared, now);
  if (!found) computing_ = Computing::open(session_, thread_, examiner_, now);
  return computing_ ? compute(computing_->start(now), now) : conclude(now);
}

Lookup::State Lookup::on_redis(std::shared_ptr<cache::Entry> entry, cache::Time now) {
  assert(state_ == State::reading_redis);
  if (entry) cache::adopt(*entry, read_.tags, now);
  if (entry && entry_ && read_.policy.max_stale.count() > 0 && entry->created <= entry_->created)
    entry.reset();
  const bool found = take_if_fresh(std::move(entry), Tier::redis, now);
  read_.shape->redis.on_read(found, read_.shape->last_row_count);
  if (found) {
    read_.shape->last_row_count = entry_->result.row_count;
    shared_.memory.insert(examiner_.hash(), entry_);
    if (led_) led_->share(entry_);
  }
  return conclude(now);
}

// In a transaction, a probe could read an older snapshot than the entry's, or pin one.
bool Lookup::is_worth_probing() {
  return !probe_.empty() && session::stands_alone(session_, *read_.shape) &&
         read_.shape->probe_credit.allows(thread_.chance());
}

// The answer goes into a copy, as an entry that is shared does not change.
Lookup::State Lookup::on_probe(std::optional<wire::ResultSet> answer, Wake wake, cache::Time now) {
  assert(state_ == State::probing);
  if (wake != Wake::done_waiting)
    return miss(reason::changed, wake == Wake::killed ? State::interrupted : State::miss);
  if (examiner_.is_surprised()) return miss(reason::no_settings, State::miss);
  const auto entry = cache::derive(*stale_, stale_->key, stale_->tags, stale_->result);
  entry->probes = stale_->probes;
  entry->use = stale_->use;
  cache::Probed& probed = entry->probes.emplace_back(cache::Probed{std::exchange(probe_, {}), nullptr, now});
  if (answer && answer->warnings == 0)
    probed.answer = std::make_shared<const wire::ResultSet>(std::move(*answer));
  const bool saved = take_if_fresh(entry, Tier::memory, now);
  if (probe_.empty()) read_.shape->probe_credit.on_probe(saved);
  if (saved) shared_.memory.insert(examiner_.hash(), entry_);
  if (saved && led_) led_->share(entry_);
  return conclude(now);
}

Lookup::State Lookup::conclude(cache::Time now) {
  if (!entry_) return enter(is_worth_probing() ? State::probing : State::miss_to_fill);
  if (led_ && is_due(now)) {
    due_ = entry_;
    return miss(reason::refreshed, State::miss_to_fill);
  }
  led_.reset();
  return access_.no_hit == nullptr ? sentence(now, true) : enter(State::pinning_snapshot);
}

Lookup::State Lookup::serve_meanwhile(cache::Time now) {
  assert(state_ == State::miss_to_fill && due_);
  entry_ = std::exchange(due_, nullptr);
  spot_check_ = SpotCheck::declined;
  led_.reset();
  return conclude(now);
}

Lookup::State Lookup::on_pinned(cache::Time now) {
  assert(state_ == State::pinning_snapshot);
  examiner_.renew();
  if (access_.no_hit != nullptr) return miss(*access_.no_hit, State::miss);
  if (examiner_.is_surprised()) return miss(reason::no_settings, State::miss);
  return sentence(now, true);
}

bool Lookup::wants_spot_check(Verdict verdict, cache::Time now) const {
  if (session_.request.arrival.verifying ||
      !can_be_spot_checked(*read_.shape, access_, demand_, verdict, shared_))
    return false;
  if (spot_check_ == SpotCheck::insisted) return SpotChecks::is_old(*entry_, now);
  return spot_check_ == SpotCheck::if_earned && is_for_client_ && thread_.spot_checks.wants(*entry_, now);
}

Lookup::State Lookup::sentence(cache::Time now, bool may_sync) {
  const Verdict verdict = examiner_.verdict_on(*entry_, now);
  if (wants_spot_check(verdict, now)) {
    due_ = std::exchange(entry_, nullptr);
    return miss(reason::spot_check, State::miss_to_fill);
  }
  switch (verdict) {
    case Verdict::serve:
    case Verdict::serve_old:
      if (is_for_client_) note_served(thread_, *read_.shape, *entry_, access_, demand_, verdict, now);
      // Keeping a computed result has paid only once it is found again.
      if (tier_ == Tier::rows)
        computing_->on_served();
      else if (is_for_client_)
        read_.shape->credit.on_hit();
      return enter(State::hit);
    case Verdict::unsynced:
      return may_sync ? await_log() : miss(reason::lagging, State::miss);
    case Verdict::unscored:
      return entry_->estimates ? enter(State::reading_estimates) : miss(reason::changed, State::miss_to_fill);
    case Verdict::lagging:
      return miss(reason::lagging, State::miss);
    case Verdict::changed:
    case Verdict::unproven:
      return miss(reason::changed, State::miss);
    case Verdict::other_snapshot:
      return miss(reason::old_snapshot, State::miss);
    default:
      return miss(reason::absent, State::miss);
  }
}

Lookup::State Lookup::on_estimates(const std::string& text, cache::Time asked, Wake wake, cache::Time now) {
  assert(state_ == State::reading_estimates);
  if (wake != Wake::done_waiting)
    return miss(reason::changed, wake == Wake::killed ? State::interrupted : State::miss);
  if (examiner_.is_surprised()) return miss(reason::no_settings, State::miss);
  if (text != entry_->estimates->text) return miss(reason::changed, State::miss_to_fill);
  cache::raise_to(entry_->estimates->seen, asked);
  return sentence(now, true);
}

Lookup::State Lookup::on_synced(bool synced, cache::Time now) {
  assert(state_ == State::syncing_log || state_ == State::catching_up);
  if (std::exchange(searches_again_, false)) entry_.reset();
  if (!synced) return miss(reason::lagging, State::miss);
  if (entry_) return sentence(now, false);
  return computing_ ? compute(computing_->start(now), now) : search(now);
}

// Only the followed server can check a hit, or vouch for a computed result.
bool Lookup::suits_replica() const {
  return state_ != State::hit && !is_spot_check() && !(computing_ && computing_->wants_answer()) &&
         Detour::suits(session_, shared_, examiner_);
}

Fill Lookup::begin_fill() {
  assert(state_ == State::miss_to_fill || state_ == State::miss || state_ == State::hit);
  if (is_spot_check()) thread_.spot_checks.on_check();
  return {thread_, examiner_, cause_, {std::move(led_), stale_, entry_}};
}

void Lookup::remember_hit() {
  const bool is_small = entry_->result.size() <= ReplyBudget::free_size;
  if (!is_small || !is_worth_filling_ || renewals_ != thread_.renewals) return;
  const std::string& as_sent = read_.key_as_sent;
  thread_.hits.add(
      examiner_.hash(), *entry_,
      {read_.shape, read_.policy, sql::may_be_followed_by_comment(session_.request.scan), as_sent},
      as_sent.empty() ? std::nullopt : std::optional(cache::hash_key(as_sent)));
}

bool Lookup::has_earned_redis(cache::Time now) {
  cache::RedisAllowance& allowance = read_.shape->redis;
  if (!entry_->use.lacks_redis() || !allowance.may_fill(true, now) || !entry_->use.set_lacks_redis(false))
    return false;
  allowance.on_fill(entry_->result.row_count);
  return true;
}

// A shape that is not paying is tried again on just those reads that would have hit.
bool Lookup::is_worth_filling(cache::Time now) {
  cache::Credit& credit = read_.shape->credit;
  if (credit.paying()) return true;
  const cache::Stamp stamp = shared_.ledger.stamp();
  const cache::KeyHash hash =
      read_.key_less_bound.empty() ? examiner_.hash() : cache::hash_key(read_.key_less_bound);
  const auto before = thread_.sightings.exchange({hash, stamp.position, now});
  if (before) cause_.on_sighting(*before, stamp.life);
  if (!before || now >= before->when + read_.policy.ttl) return false;
  const bool would_hit = now < before->when + read_.policy.max_stale ||
                         shared_.ledger.fresh({stamp.life, before->position}, read_.tags);
  if (would_hit) credit.on_hit();
  // Only an entry can show that the writes which touch its tags are harmless.
  return would_hit || (shared_.ledger.history().enabled() && thread_.chance() < 1.0 / 16);
}

}  // namespace rowstash::engine
