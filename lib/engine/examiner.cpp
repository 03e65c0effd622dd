#include "engine/examiner.hpp"

namespace rowstash::engine {

Examiner::Examiner(const session::Session& session, SharedState& shared, const Read& read)
    : session_(session),
      shared_(shared),
      read_(read),
      hash_(cache::hash_key(read.key)),
      surprises_(session.surprises),
      review_({read.shape->analysis.footprint.get(), read.text, read.settings->dialect, read.parameters,
               read.settings->conventions}) {
  renew();
}

void Examiner::renew() {
  access_ = session::access(session_, *read_.shape, read_.policy);
  demand_ = demand_of(session_, access_, *read_.shape, read_.policy, read_.key, read_.tags, shared_);
  demand_.basis = read_.basis;
  demand_.accounts = {};  // They may move while the read waits.
}

cache::Verdict Examiner::verdict_on(const cache::Entry& entry, cache::Time now) {
  cache::Demand demand = demand_;
  demand.review = &review_;
  demand.accounts = session_.client.privileges.tags();
  demand.is_computed_for_it = &entry == computed_.get();
  if (entry.bound) demand.key = read_.key_less_bound;
  review_.forget();
  return cache::judge(entry, demand, shared_.ledger, shared_.catalog_version(), now);
}

cache::Verdict Examiner::verdict_by_tags(const cache::Entry& entry, bool may_be_old, cache::Time now) const {
  cache::Demand demand = demand_;
  demand.accounts = session_.client.privileges.tags();
  if (!may_be_old) demand.max_stale = {};
  return cache::judge(entry, demand, shared_.ledger, shared_.catalog_version(), now);
}

cache::EntryPtr Examiner::in_memory(cache::Time now) {
  const std::string& wider = read_.key_less_bound;
  cache::EntryPtr own = shared_.memory.find(hash_, read_.key);
  if (wider.empty() || (own && cache::is_fresh(verdict_on(*own, now)))) return own;
  cache::EntryPtr earlier = shared_.memory.find(cache::hash_key(wider), wider);
  return earlier && cache::is_fresh(verdict_on(*earlier, now)) ? earlier : own;
}

}  // namespace rowstash::engine
