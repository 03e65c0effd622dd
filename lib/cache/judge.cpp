#include "cache/judge.hpp"

#include <algorithm>

#include "cache/review.hpp"

namespace rowstash::cache {
namespace {

// They differ if the entry came from a proxy that had seen DDL before this one.
bool same_tags(std::span<const Tag> one, std::span<const Tag> other) {
  return one.data() == other.data() ? one.size() == other.size() : std::ranges::equal(one, other);
}

/// Whether the demand is for a state of the data that is no older than the one which the entry's read saw.
bool is_forward(const Entry& entry, const Demand& demand) {
  return !demand.snapshot || demand.snapshot_after > entry.arrived;
}

Verdict look_again(const Entry& entry, const Demand& demand, Stamp from, const Ledger& ledger) {
  if (demand.review == nullptr) return Verdict::changed;
  const Look& look = demand.review->look(entry, from, ledger);
  if (look.outcome == Look::Outcome::needs_probe) return Verdict::unproven;
  if (look.outcome == Look::Outcome::needs_sync) return Verdict::unsynced;
  if (look.outcome != Look::Outcome::harmless) return Verdict::changed;
  if (look.goes_only_forward && !is_forward(entry, demand)) return Verdict::changed;
  const bool goes_both_ways = !look.goes_only_forward && from.position <= entry.checked_stamp().position;
  raise_to(goes_both_ways ? entry.checked : entry.checked_forward, look.through);
  return Verdict::serve;
}

/// Whether every change since the entry's stamp is harmless.
Verdict judge_changes(const Entry& entry, const Demand& demand, const Ledger& ledger) {
  if (ledger.fresh(entry.stamp, demand.tags)) return Verdict::serve;
  if (!ledger.fresh(entry.stamp, {})) return Verdict::changed;
  const Stamp checked = is_forward(entry, demand) ? entry.forward_stamp() : entry.checked_stamp();
  if (ledger.fresh(checked, demand.tags)) return Verdict::serve;
  return look_again(entry, demand, checked, ledger);
}

/// For an entry to which every change since its own stamp is harmless.
Verdict judge_snapshot(const Entry& entry, const Demand& demand, Stamp snapshot, const Ledger& ledger) {
  if (snapshot.life != entry.stamp.life) return Verdict::other_snapshot;
  if (snapshot.position >= entry.stamp.position || ledger.fresh(snapshot, demand.tags)) return Verdict::serve;
  const Verdict verdict = look_again(entry, demand, snapshot, ledger);
  return is_fresh(verdict) ? verdict : Verdict::other_snapshot;
}

/// Whether max_stale excuses changes to rows, and a log that lags.
bool may_be_old(const Entry& entry, const Demand& demand, const Ledger& ledger, Time now) {
  if (demand.max_stale.count() == 0) return false;
  if (now >= entry.created + demand.max_stale) return false;
  if (!entry.surely_read_after(demand.own_write)) return false;
  if (demand.barrier && !entry.surely_read_after(*demand.barrier)) return false;
  // A hold stands for a change through this proxy, which may have been DDL, that the log has yet to show.
  const bool is_held =
      demand.contact_lost ? demand.unheard || !ledger.was_current(now) : ledger.has_paused_hits();
  return !demand.snapshot && !is_held && ledger.fresh(entry.stamp, {});
}

/// Whether the entry is what the server could have answered this read with, whatever has been written since.
bool is_own_answer(const Entry& entry, const Demand& demand, const Ledger& ledger) {
  const std::optional<Time> needed = std::max(demand.barrier, demand.unheard);
  return demand.is_computed_for_it && !demand.snapshot && !(needed && entry.created <= *needed) &&
         ledger.fresh(entry.stamp, {});
}

bool has_current_scores(const Entry& entry, const Demand& demand) {
  return !demand.scored_after || entry.surely_read_after(*demand.scored_after) ||
         (entry.estimates && entry.estimates->seen.load() >= *demand.scored_after);
}

// How far the log has come is read before the tags, since it vouches only for touches that came before it.
Verdict judge_as_of(const Entry& entry, const Demand& demand, const Ledger& ledger,
                    std::uint64_t catalog_version, Time now) {
  if (entry.key != demand.key) return Verdict::other_key;
  if (entry.bound && (demand.review == nullptr || !demand.review->narrows(entry))) return Verdict::other_key;
  if (now >= entry.expires) return Verdict::expired;
  if (now >= entry.created + demand.ttl) return Verdict::expired;
  const bool is_current = demand.contact_lost ? ledger.was_current(now) : ledger.current(now);
  if (!is_current && !may_be_old(entry, demand, ledger, now)) return Verdict::lagging;
  const Time synced = ledger.synced();

  if (!ledger.definitions_unchanged(entry.stamp, demand.definitions)) return Verdict::changed;
  if (!ledger.definitions_unchanged(entry.stamp, demand.accounts)) return Verdict::changed;
  if (demand.read_after && !entry.surely_read_after(*demand.read_after)) return Verdict::changed;
  if (!same_tags(entry.tags, demand.tags)) return Verdict::changed;
  const Verdict changes = is_current ? judge_changes(entry, demand, ledger) : Verdict::lagging;
  if (ledger.privilege_epoch() != demand.basis.privilege_epoch) return Verdict::changed;
  if (catalog_version != demand.basis.catalog_version) return Verdict::changed;
  if (is_current && is_own_answer(entry, demand, ledger)) return Verdict::serve;
  if (changes != Verdict::serve) return may_be_old(entry, demand, ledger, now) ? Verdict::serve_old : changes;
  const bool lacks_write = demand.unheard && synced <= *demand.unheard;
  if (lacks_write && may_be_old(entry, demand, ledger, now)) return Verdict::serve_old;
  if (!demand.barrier) return lacks_write ? Verdict::unsynced : Verdict::serve;

  if (demand.snapshot && !ledger.definitions_unchanged(*demand.snapshot, demand.definitions))
    return Verdict::other_snapshot;
  const Verdict in_snapshot =
      demand.snapshot ? judge_snapshot(entry, demand, *demand.snapshot, ledger) : Verdict::serve;
  if (in_snapshot != Verdict::serve) return in_snapshot;
  if (lacks_write || synced <= *demand.barrier) return Verdict::unsynced;
  // The entry may hold a change that is newer than the snapshot, and that the ledger has yet to hear of.
  if (demand.snapshot && !demand.is_computed_for_it && synced <= entry.arrived) return Verdict::unsynced;
  return Verdict::serve;
}

}  // namespace

Verdict judge(const Entry& entry, const Demand& demand, const Ledger& ledger, std::uint64_t catalog_version,
              Time now) {
  const Verdict verdict =
      judge_as_of(entry, demand, ledger, catalog_version, demand.contact_lost.value_or(now));
  if (verdict == Verdict::serve && !demand.contact_lost && !has_current_scores(entry, demand))
    return may_be_old(entry, demand, ledger, now) ? Verdict::serve_old : Verdict::unscored;
  if (!demand.contact_lost) return verdict;
  if (verdict == Verdict::unsynced) return Verdict::lagging;
  return verdict == Verdict::serve ? Verdict::serve_old : verdict;
}

}  // namespace rowstash::cache
