#include "engine/hits.hpp"

namespace rowstash::engine {

QuickHit quick_hit(session::Session& session, ThreadState& thread) {
  const session::Request& request = session.request();
  if (request.arrival.verifying || !session.key(request.text, request.parameters, thread.key)) return {};
  const auto* node = thread.hits.find(cache::hash_key(thread.key));
  const session::ShapePtr shape = node != nullptr ? node->note.shape.lock() : nullptr;
  if (!shape) return {};

  const cache::Entry& entry = *node->resident->entry;
  const policy::Policy& policy = node->note.policy;
  const cache::Time now = request.arrival.time;
  const session::CacheAccess access = session.access(*shape, policy);
  if (access.no_hit != nullptr || cache::near_expiry(entry, policy.ttl, now)) return {};
  const cache::Demand demand =
      demand_of(request, access, *shape, policy, thread.key, entry.tags, thread.shared.log_is_the_servers);
  const cache::Verdict verdict =
      cache::judge(entry, demand, thread.shared.ledger, thread.shapes.catalog_version(), now);
  if (verdict > cache::Verdict::serve_old) return {};
  if (policy.max_stale.count() > 0) {
    if (is_due(entry, policy, verdict == cache::Verdict::serve_old, now)) return {};
    count_age(thread, *shape, verdict, now);
  }

  node->resident->mark_used();
  shape->used = true;
  shape->credit.on_hit();
  count_hit(thread.counters, *shape, entry.cost, Tier::memory);
  return {&entry.result, session.on_hit(*shape, entry.result, entry.diagnostics)};
}

void count_relayed(Counters& counters, const session::Request& request, session::Shape& shape,
                   std::string_view code, cache::Time now) {
  const auto time = now - request.arrival.time;
  counters.server_latency.record(time);
  ++(code.empty() ? counters.other_commands : counters.misses[code]);
  if (!request.runs()) return;
  ++shape.counts.misses;
  shape.counts.spent += std::chrono::duration_cast<std::chrono::microseconds>(time);
  shape.counts.reason = code.empty() ? shape.analysis.refusal.code : code;
}

}  // namespace rowstash::engine
