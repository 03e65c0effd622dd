#include "cache/judge.hpp"

#include <algorithm>

namespace rowstash::cache {
namespace {

// They differ if the entry came from a proxy that had seen DDL before this one.
bool same_tags(std::span<const Tag> one, std::span<const Tag> other) {
  return one.data() == other.data() ? one.size() == other.size() : std::ranges::equal(one, other);
}

}  // namespace

// How far the log has come is read before the tags, since it vouches only for touches that came before it.
Verdict judge(const Entry& entry, const Demand& demand, const Ledger& ledger, std::uint64_t catalog_version,
              Time now) {
  if (entry.key != demand.key) return Verdict::other_key;
  if (now >= entry.expires) return Verdict::expired;
  if (now >= entry.created + demand.ttl) return Verdict::expired;
  if (!ledger.current(now)) return Verdict::lagging;
  const Time synced = demand.barrier ? ledger.synced() : Time::min();

  if (!ledger.definitions_unchanged(entry.stamp, demand.definitions)) return Verdict::changed;
  if (!ledger.definitions_unchanged(entry.stamp, demand.accounts)) return Verdict::changed;
  if (!same_tags(entry.tags, demand.tags)) return Verdict::changed;
  if (!ledger.fresh(entry.stamp, demand.tags)) return Verdict::changed;
  if (ledger.privilege_epoch() != demand.basis.privilege_epoch) return Verdict::changed;
  if (catalog_version != demand.basis.catalog_version) return Verdict::changed;
  if (!demand.barrier) return Verdict::serve;

  if (demand.snapshot && !ledger.fresh(*demand.snapshot, demand.tags)) return Verdict::other_snapshot;
  if (demand.snapshot && !ledger.definitions_unchanged(*demand.snapshot, demand.definitions))
    return Verdict::other_snapshot;
  if (synced <= *demand.barrier) return Verdict::unsynced;
  // The entry may hold a change that is newer than the snapshot, and that the ledger has yet to hear of.
  if (demand.snapshot && synced <= entry.arrived) return Verdict::unsynced;
  return Verdict::serve;
}

}  // namespace rowstash::cache
