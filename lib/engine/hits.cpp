#include "engine/hits.hpp"

#include "policy/config.hpp"

namespace rowstash::engine {

void open_command(session::Session& session, ThreadState& thread, std::string_view payload, cache::Time now) {
  const double verify = thread.config->cache.verify;
  session::open_request(
      session, payload,
      {now, thread.shared.ledger.privilege_epoch(), thread.shared.ledger.server(),
       verify > 0 && thread.chance() < verify, thread.config->has_max_stale,
       thread.shared.overlaps.load() != 0,
       thread.shared.contact.lost_within(thread.config->longest_if_down, now), &thread.shapes,
       thread.shared.log_is_the_servers, &thread.shared.shelf_quota, &thread.shared.rerouted_since});
}

void open_own_work(session::Session& session, ThreadState& thread, cache::Time now) {
  static constexpr char ping = static_cast<char>(wire::Command::ping);
  open_command(session, thread, {&ping, 1}, now);
  session::understand(session, thread.shapes);
}

QuickHit quick_hit(session::Session& session, ThreadState& thread) {
  const session::Request& request = session.request;
  const sql::Uncommented statement = sql::without_outer_comments(request.text);
  if (request.arrival.verifying ||
      !session::make_key(session, statement.text, request.parameters, thread.key))
    return {};
  const auto* node = thread.hits.find(cache::hash_key(thread.key));
  const session::ShapePtr shape = node != nullptr ? node->note.shape.lock() : nullptr;
  if (!shape || (statement.had_trailing && !node->note.may_trail)) return {};

  const cache::Entry& entry = *node->entry;
  const policy::Policy& policy = node->note.policy;
  const cache::Time now = request.arrival.time;
  const session::CacheAccess access = session::access(session, *shape, policy);
  if (access.no_hit != nullptr || !entry.result.suits(session.login.capabilities) ||
      (entry.use.lacks_redis() && shape->redis.may_fill(true, now)))
    return {};
  const std::string& key = node->note.key_as_sent == thread.key ? entry.key : thread.key;
  const cache::Demand demand = demand_of(session, access, *shape, policy, key, entry.tags, thread.shared);
  const cache::Verdict verdict =
      cache::judge(entry, demand, thread.shared.ledger, thread.shapes.catalog_version(), now);
  if (verdict > cache::Verdict::serve_old) return {};
  if (!demand.contact_lost && is_due(entry, policy, verdict == cache::Verdict::serve_old, now)) return {};
  if (thread.spot_checks.wants(entry, now) &&
      can_be_spot_checked(*shape, access, demand, verdict, thread.shared))
    return {};

  note_served(thread, *shape, entry, access, demand, verdict, now);
  shape->credit.on_hit();
  node->resident->mark_used();
  shape->used = true;
  count_hit(thread, *shape, entry.cost, Tier::memory, now);
  return {&entry.result, session::on_hit(session, *shape, entry.result, entry.diagnostics)};
}

}  // namespace rowstash::engine
