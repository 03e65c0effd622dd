#include "engine/lookup.hpp"

#include "engine/hits.hpp"

namespace rowstash::engine {

namespace reason = session::reason;
using cache::Verdict;

Lookup::Lookup(const session::Session& session, ThreadState& thread, const Read& read)
    : session_(session),
      thread_(thread),
      shared_(thread.shared),
      read_(read),
      access_(session::access(session, *read.shape, read.policy)),
      review_(statement_of(session, read)),
      demand_(demand_of(session, access_, *read.shape, read.policy, read.key, read.tags, shared_)),
      key_less_bound_(key_less_bound(session, read)),
      hash_(cache::hash_key(read.key)),
      renewals_(thread.renewals),
      surprises_(session.surprises) {}

Verdict Lookup::verdict_on(const cache::Entry& entry, cache::Time now) {
  cache::Demand demand = demand_;
  demand.review = &review_;
  if (entry.bound) demand.key = key_less_bound_;
  review_.forget();
  return cache::judge(entry, demand, shared_.ledger, shared_.catalog_version(), now);
}

cache::EntryPtr Lookup::in_memory(cache::Time now) {
  cache::EntryPtr own = shared_.memory.find(hash_, read_.key);
  if (key_less_bound_.empty() || (own && cache::is_fresh(verdict_on(*own, now)))) return own;
  cache::EntryPtr earlier = shared_.memory.find(cache::hash_key(key_less_bound_), key_less_bound_);
  return earlier && cache::is_fresh(verdict_on(*earlier, now)) ? earlier : own;
}

Lookup::Next Lookup::miss(const session::Reason& why, Next next) {
  reason_ = &why;
  clues_.only_snapshot = only_snapshot_forbids(why);
  entry_.reset();
  return next;
}

bool Lookup::take_if_fresh(cache::EntryPtr entry, Tier tier, cache::Time now) {
  if (!entry || !entry->result.suits(session_.login.capabilities)) return false;
  const Verdict verdict = verdict_on(*entry, now);
  const auto& look = review_.last();
  if (look) ++(cache::is_fresh(verdict) ? thread_.counters.harmless_looks : thread_.counters.stale_looks);
  note_stale(*entry, verdict);
  if (verdict == Verdict::lagging) reason_ = &reason::lagging;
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

Lookup::Next Lookup::start(cache::Time now) {
  if (read_.policy.ttl.count() == 0) return miss(reason::no_ttl, Next::read);
  if (!access_.may_fill) return miss(*access_.no_hit, Next::read);
  if (!shared_.ledger.current(now) && read_.policy.max_stale.count() == 0 && !demand_.contact_lost)
    return miss(reason::lagging, Next::read);

  const bool found = take_if_fresh(in_memory(now), Tier::memory, now);
  // The log may show that the entry is stale, and then this reader is to replace it.
  if (!std::exchange(has_started_, true) && found && verdict_ == Verdict::unsynced && !demand_.snapshot &&
      access_.no_hit == nullptr) {
    due_ = std::exchange(entry_, nullptr);
    return await_log();
  }
  const bool due = !found || is_due(now);
  if (!found && !is_worth_filling(now))
    return miss(access_.no_hit != nullptr ? *access_.no_hit : reason::not_reused, Next::read);
  if (access_.no_hit != nullptr && !access_.may_pin)
    return miss(*access_.no_hit, due ? Next::read_and_fill : Next::read);
  if (!due || (found && !access_.may_wait)) return conclude(now);
  if (!access_.may_wait) {
    const bool shared = take_if_fresh(shared_.shared_reads.peek(hash_), Tier::shared, now);
    return shared || !is_worth_asking_redis(now) ? conclude(now) : Next::read_redis;
  }

  SharedReads::Joined joined = shared_.shared_reads.join(hash_);
  if (joined.leads) {
    led_ = std::move(joined.read);
    if (found) led_->share(entry_);
    return is_worth_asking_redis(now) ? Next::read_redis : conclude(now);
  }
  if (found) return conclude(now);
  awaited_ = std::move(joined.read);
  return awaited_->entry() ? on_woken(Wake::done_waiting, now) : Next::await_shared_read;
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

Lookup::Next Lookup::await_log() const {
  const bool is_behind_barrier = demand_.barrier && shared_.ledger.synced() <= *demand_.barrier;
  return demand_.unheard && !is_behind_barrier ? Next::catch_up : Next::sync_log;
}

// The server's own answer would do as well, so the wait is not much longer than that would take.
cache::Clock::duration Lookup::patience_for_log() const {
  using namespace std::chrono_literals;
  return std::clamp<std::chrono::microseconds>((entry_ ? entry_ : due_)->cost, 5ms, 100ms);
}

Lookup::Next Lookup::consider(cache::EntryPtr entry, cache::Time now) {
  if (access_.no_hit != nullptr) return miss(*access_.no_hit, Next::read);
  entry_ = std::move(entry);
  return sentence(now, true);
}

// The server would end a read that waits too long, so most of that time is left for it to do so.
cache::Clock::duration Lookup::patience() const {
  return std::min<std::chrono::microseconds>(thread_.config->cache.max_wait,
                                             session_.settings()->read_timeout / 10);
}

Lookup::Next Lookup::on_woken(Wake wake, cache::Time now) {
  const SharedReadPtr awaited = std::exchange(awaited_, nullptr);
  if (wake != Wake::done_waiting)
    return miss(reason::absent, wake == Wake::killed ? Next::interrupt : Next::read);
  take_if_fresh(awaited->entry(), Tier::shared, now);
  return conclude(now);
}

Lookup::Next Lookup::on_redis(std::shared_ptr<cache::Entry> entry, cache::Time now) {
  if (entry) adopt(*entry, now);
  if (entry && entry_ && read_.policy.max_stale.count() > 0 && entry->created <= entry_->created)
    entry.reset();
  const bool found = take_if_fresh(std::move(entry), Tier::redis, now);
  read_.shape->redis.on_read(found, read_.shape->last_row_count);
  if (found) {
    read_.shape->last_row_count = entry_->result.row_count;
    shared_.memory.insert(hash_, entry_);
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
Lookup::Next Lookup::on_probe(std::optional<wire::ResultSet> answer, Wake wake, cache::Time now) {
  ++thread_.counters.probes;
  if (wake != Wake::done_waiting)
    return miss(reason::changed, wake == Wake::killed ? Next::interrupt : Next::read);
  if (surprises_ != session_.surprises) return miss(reason::no_settings, Next::read);
  const auto entry = std::make_shared<cache::Entry>(*stale_);
  cache::Probed& probed = entry->probes.emplace_back(cache::Probed{std::exchange(probe_, {}), nullptr, now});
  if (answer && answer->warnings == 0)
    probed.answer = std::make_shared<const wire::ResultSet>(std::move(*answer));
  const bool saved = take_if_fresh(entry, Tier::memory, now);
  if (probe_.empty()) read_.shape->probe_credit.on_probe(saved);
  if (saved) shared_.memory.insert(hash_, entry_);
  if (saved && led_) led_->share(entry_);
  return conclude(now);
}

Lookup::Next Lookup::conclude(cache::Time now) {
  if (!entry_) return is_worth_probing() ? Next::probe : Next::read_and_fill;
  if (led_ && is_due(now)) {
    due_ = entry_;
    return miss(reason::refreshed, Next::read_and_fill);
  }
  led_.reset();
  if (access_.no_hit == nullptr) return sentence(now, true);
  return is_worth_pinning() ? Next::pin_snapshot : miss(*access_.no_hit, Next::read);
}

Lookup::Next Lookup::serve_meanwhile(cache::Time now) {
  entry_ = std::exchange(due_, nullptr);
  led_.reset();
  return conclude(now);
}

// Beginning a transaction costs less than any read. Once the server has it, a row must be read to pin it,
// which a quick read that gives rows does as well.
bool Lookup::is_worth_pinning() const {
  constexpr std::chrono::microseconds quick_read(300);
  const bool read_pins = read_.shape->analysis.row_proves_snapshot && entry_->result.row_count != 0;
  // To verify, BEGIN has gone to the server too, which it would otherwise not have.
  return session_.request.arrival.verifying || !session_.server.transaction.is_held() || !read_pins ||
         entry_->cost > quick_read;
}

Lookup::Next Lookup::on_pinned(cache::Time now) {
  access_ = session::access(session_, *read_.shape, read_.policy);
  if (access_.no_hit != nullptr) return miss(*access_.no_hit, Next::read);
  if (surprises_ != session_.surprises) return miss(reason::no_settings, Next::read);
  demand_ = demand_of(session_, access_, *read_.shape, read_.policy, read_.key, read_.tags, shared_);
  return sentence(now, true);
}

Lookup::Next Lookup::sentence(cache::Time now, bool may_sync) {
  const Verdict verdict = verdict_on(*entry_, now);
  switch (verdict) {
    case Verdict::serve:
    case Verdict::serve_old:
      if (is_for_client_) count_age(thread_, *read_.shape, demand_, verdict, now);
      return Next::serve;
    case Verdict::unsynced:
      return may_sync ? await_log() : miss(reason::lagging, Next::read);
    case Verdict::lagging:
      return miss(reason::lagging, Next::read);
    case Verdict::changed:
    case Verdict::unproven:
    case Verdict::other_snapshot:
      return miss(reason::changed, Next::read);
    default:
      return miss(reason::absent, Next::read);
  }
}

Lookup::Next Lookup::on_synced(bool synced, cache::Time now) {
  due_.reset();
  if (!synced) return miss(reason::lagging, Next::read);
  return entry_ ? sentence(now, false) : start(now);
}

void Lookup::remember_hit() {
  const bool is_small = entry_->result.size() <= ReplyBudget::free_size;
  if (is_small && renewals_ == thread_.renewals)
    thread_.hits.add(hash_, *entry_,
                     {read_.shape, read_.policy, sql::may_be_followed_by_comment(session_.request.scan)});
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
  const cache::KeyHash hash = key_less_bound_.empty() ? hash_ : cache::hash_key(key_less_bound_);
  const auto before = thread_.sightings.exchange({hash, stamp.position, now});
  if (before) note_sighting(*before, stamp.life);
  if (!before || now >= before->when + read_.policy.ttl) return false;
  const bool would_hit = now < before->when + read_.policy.max_stale ||
                         shared_.ledger.fresh({stamp.life, before->position}, read_.tags);
  if (would_hit) credit.on_hit();
  // Only an entry can show that the writes which touch its tags are harmless.
  return would_hit || (shared_.ledger.history().enabled() && thread_.chance() < 1.0 / 16);
}

}  // namespace rowstash::engine
