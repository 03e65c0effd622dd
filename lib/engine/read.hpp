// A cacheable read: its key, what it depends on, and how it is cached.
#pragma once

#include <functional>

#include "cache/judge.hpp"
#include "engine/state.hpp"
#include "session/access.hpp"

namespace rowstash::engine {

/// A read that the cache may hold, in the protocol of the client's statement. It owns all that it refers to,
/// so it can outlive the request and the client.
struct Read {
  std::string text;  ///< With its IN lists in one order, as are the parameters and the key.
  bool binary = false;
  std::vector<wire::Parameter> parameters;  ///< Only for the binary protocol.
  std::shared_ptr<const std::string> parameter_bytes;
  std::string key;
  std::string key_as_sent;  ///< Empty unless a list was in another order.
  /// The key that it shares with reads that differ only in their moving bound. Empty if it has none.
  std::string key_less_bound;
  std::vector<cache::Tag> tags;
  cache::Basis basis;
  session::ShapePtr shape;
  session::SettingsPtr settings;
  policy::Policy policy;  ///< The client's statement's.
  /// If set, it is called on the server's result before that becomes an entry.
  std::function<void(wire::ResultSet&)> arrange;
};

/// How the understood statement is cached. The defaults if it is not cacheable.
policy::Policy choose_policy(const session::Session& session, const policy::Config& config);

/// For the understood request itself. Nothing if the connection has no key for it.
std::optional<Read> plan_request(const session::Session& session, const policy::Policy& policy);
/// The same for a statement that is to stand in for the request.
std::optional<Read> plan_substitute(const session::Session& session, const sql::Scan& scan,
                                    std::span<const wire::Parameter> parameters, session::ShapePtr shape,
                                    const policy::Policy& policy);

/// What the judge is to ask of an entry for a read of the request's connection. It borrows the key and tags.
inline cache::Demand demand_of(const session::Session& session, const session::CacheAccess& access,
                               const session::Shape& shape, const policy::Policy& policy,
                               std::string_view key, std::span<const cache::Tag> tags,
                               const SharedState& shared) {
  const session::Request& request = session.request;
  cache::Demand demand{key, tags, policy.ttl, {request.arrival.privilege_epoch, shape.catalog_version}};
  demand.barrier = std::max(access.barrier, access.pinned);
  if (!shared.log_is_the_servers) demand.read_after = access.barrier;
  if (access.pinned) {
    demand.snapshot = access.snapshot->stamp;
    demand.snapshot_after = access.snapshot->time;
  }
  demand.definitions = shape.definition_tags;
  demand.accounts = session.client.privileges.tags();
  if (shape.has_scores) {
    const cache::Time least =
        std::max(request.arrival.time - shared.ledger.max_lag(), shared.scores_moved.load());
    demand.scored_after = std::max(least, access.barrier.value_or(least));
  }
  demand.max_stale = policy.max_stale;
  demand.own_write = access.own_write;
  demand.contact_lost = request.arrival.contact_lost_within(policy.if_down);
  demand.unheard = shared.log_is_the_servers && !demand.contact_lost
                       ? shared.ledger.unheard(shape.definition_tags, access.last_write)
                       : shared.ledger.unheard(shape.definition_tags);
  return demand;
}

/// How long a connection may wait for another's read.
cache::Clock::duration patience_for_other_read(const policy::Config& config,
                                               const session::Settings& settings);
/// Alike for requests with one text and the same values. It is no key.
cache::KeyHash hash_of(const session::Request& request);

/// Whether one reader is to refresh an entry that may still be served.
inline bool is_due(const cache::Entry& entry, const policy::Policy& policy, bool is_old, cache::Time now) {
  const bool ends_at_max_stale = is_old || policy.ttl <= policy.max_stale;
  return cache::near_expiry(entry, policy.ttl, now) ||
         (ends_at_max_stale && cache::near_max_stale(entry, policy.max_stale, now));
}

/// Whether the server would have to give just what the entry has, unless its binary log lacks a change.
inline bool can_be_spot_checked(const session::Shape& shape, const session::CacheAccess& access,
                                const cache::Demand& demand, cache::Verdict verdict,
                                const SharedState& shared) {
  const bool ignores_snapshot = access.snapshot && !access.pinned;
  return shared.log_is_the_servers && verdict == cache::Verdict::serve && !demand.contact_lost &&
         !ignores_snapshot && !shape.has_scores && !shape.analysis.refusal &&
         shape.analysis.kind == sql::Kind::select;
}

/// Whether it is worth a pool's connection to read the entry again as soon as it is stale or due.
inline bool is_hot_and_costly(const cache::Entry& entry) {
  return entry.use.hits() >= 2 && entry.cost >= std::chrono::milliseconds(10);
}

/// Whether a lookup might find it stale or due. This is no verdict, and only spares lookups that would not.
inline bool may_need_refresh(const cache::Entry& entry, const policy::Policy& policy,
                             const cache::Ledger& ledger, cache::Time now) {
  const bool is_touched = !ledger.fresh(entry.forward_stamp(), entry.tags);
  return is_due(entry, policy, is_touched, now) || (is_touched && policy.max_stale.count() == 0);
}

/// Whether the cache may hold the read under this policy.
inline bool is_cacheable(const sql::Analysis& analysis, const policy::Policy& policy) {
  return !analysis.refusal || (analysis.refusal.only_drifts && policy.max_stale.count() > 0);
}

}  // namespace rowstash::engine
