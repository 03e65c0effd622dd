#include "engine/fill.hpp"

namespace rowstash::engine {

// A slow read is worth holding back a little for a good stamp, as is one of unknown cost.
StampTry Fill::take_stamp(cache::Time now) {
  constexpr std::chrono::microseconds longest_wait(25'000);
  if (read_.policy.max_stale.count() > 0) stamp_deadline_ = now;
  if (!stamp_deadline_)
    stamp_deadline_ = now + std::min(read_.shape->last_cost.value_or(longest_wait) / 4, longest_wait);
  const std::optional<cache::Moment>& snapshot = examiner_.access().snapshot;
  const StampTry taken =
      snapshot ? StampTry{*snapshot} : try_stamp(shared_.ledger, read_.tags, now, *stamp_deadline_);
  set_stamp(taken.moment);
  return taken;
}

void Fill::set_stamp(cache::Moment moment) {
  moment_ = moment;
  // The stamp would vouch for a key or tags that are no longer what such a read gets.
  if (awaits_log() ||
      read_.basis != cache::Basis{shared_.ledger.privilege_epoch(), shared_.catalog_version()})
    moment_.stamp = {};
}

bool Fill::handles_time() const {
  const auto& parameters = read_.parameters;
  return read_.shape->analysis.handles_time ||
         std::ranges::find(parameters, wire::Type::time, &wire::Parameter::type) != parameters.end();
}

Fill::Filled Fill::finish(wire::ResultSet result, cache::Diagnostics diagnostics, const Answered& answered) {
  const cache::Time received = answered.time;
  using std::chrono::duration_cast;
  constexpr double most_jitter = 0.1;
  const SharedReadPtr sharing = std::exchange(found_.led, nullptr);
  if (read_.arrange) read_.arrange(result);

  auto lifetime =
      duration_cast<cache::Clock::duration>(read_.policy.ttl * (1 - most_jitter * thread_.chance()));
  if (handles_time())
    lifetime =
        std::min(lifetime, cache::until_a_day_may_begin(answered.wall_clock - (received - moment_.time)));
  auto entry = std::make_shared<const cache::Entry>(
      cache::Entry{.key = read_.key,
                   .result = std::move(result),
                   .stamp = moment_.stamp,
                   .tags = read_.tags,
                   .created = moment_.time,
                   .expires = moment_.time + lifetime,
                   .arrived = received,
                   .cost = duration_cast<std::chrono::microseconds>(answered.cost),
                   .diagnostics = std::move(diagnostics),
                   .estimates = answered.estimates.empty() ? nullptr
                                                           : std::make_shared<const cache::RowEstimates>(
                                                                 cache::RowEstimates{answered.estimates})});
  session::Shape& shape = *read_.shape;
  shape.last_row_count = entry->result.row_count;
  shape.last_cost = entry->cost;
  // A hit that was verified must age as it would have, or a trial would promise too many.
  if (found_.verified &&
      (wire::same_rows(found_.verified->result, entry->result) || shape.analysis.refusal.only_drifts ||
       examiner_.verdict_on(*found_.verified, received) == cache::Verdict::serve_old))
    return {entry};
  const bool keeps = may_keep(*entry, received);
  const cache::EntryPtr& stale = found_.stale;
  if (examiner_.access().snapshot && !keeps)
    cause_.on_old_result();
  else
    cause_.on_result(*entry, stale.get(), keeps);
  if (stale && cause_.is(session::reason::changed) && stale->use.hits() == 0)
    shape.credit.on_wasted(stale->result.row_count, shape.counts.hits, shape.counts.misses);
  if (!keeps) return {entry};

  shape.credit.on_fill(entry->cost, entry->result.row_count);
  ++thread_.counters.fills;
  const cache::MemoryTier::Kept kept = shared_.memory.insert(examiner_.hash(), entry);
  keep_for_later_bounds(*entry);
  if (sharing) sharing->share(entry);
  const bool for_redis = shared_.has_redis && goes_to_redis_at_once(*entry, kept, received);
  if (shared_.has_redis && !for_redis) entry->use.set_lacks_redis(true);
  return {entry, true, for_redis, sharing};
}

// A memory tier that is full may soon drop it, but many rows cost more in Redis than on the server.
bool Fill::goes_to_redis_at_once(const cache::Entry& entry, cache::MemoryTier::Kept kept, cache::Time now) {
  using Kept = cache::MemoryTier::Kept;
  constexpr std::size_t few_rows = 8;
  const std::size_t rows = entry.result.row_count;
  if (kept == Kept::no || (kept == Kept::by_evicting && rows <= few_rows)) return true;
  if (cache::RedisAllowance::is_costly(entry.cost, rows)) return true;
  if (!read_.shape->redis.may_fill(false, now)) return false;
  read_.shape->redis.on_fill(rows);
  return true;
}

// A read that raced only harmless writes is as good as any.
bool Fill::may_keep(const cache::Entry& entry, cache::Time now) {
  if (now >= entry.expires || examiner_.is_surprised()) return false;
  if (shared_.ledger.fresh(entry.stamp, entry.tags)) return true;
  const cache::Verdict verdict = examiner_.verdict_on(entry, now);
  return cache::is_fresh(verdict) || verdict == cache::Verdict::unproven;
}

void Fill::keep_for_later_bounds(const cache::Entry& entry) {
  constexpr std::size_t largest_copied = 64 << 10;
  auto bound = read_.key_less_bound.empty() || entry.result.size() > largest_copied
                   ? std::nullopt
                   : examiner_.review().bound();
  if (!bound) return;
  const auto copy = cache::derive(entry, read_.key_less_bound, entry.tags, entry.result);
  copy->bound = std::make_shared<const sql::Value>(std::move(*bound));
  shared_.memory.insert(cache::hash_key(read_.key_less_bound), copy);
}

}  // namespace rowstash::engine
