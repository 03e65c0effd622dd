#include "engine/detour.hpp"

#include "session/sharing.hpp"

namespace rowstash::engine {

// Only InnoDB's rows are sure to be those of a place in the log, and full-text scores rest on each server's
// own statistics.
bool Detour::suits(const session::Session& session, const SharedState& shared, const Examiner& examiner) {
  const Read& read = examiner.read();
  const sql::Analysis& analysis = read.shape->analysis;
  return !shared.replicas.hosts.empty() && session.login.is_pooled && read.policy.ttl.count() > 0 &&
         !session.request.arrival.verifying && !examiner.demand().contact_lost && !examiner.is_surprised() &&
         analysis.kind == sql::Kind::select && analysis.transactional && !read.shape->has_scores &&
         session::stands_alone(session, *read.shape) && !binds(session::tie_of(session)) &&
         session.client.privileges.are_latest() && !shared.replicas.lack_writes_to(analysis.tables);
}

Detour::Detour(SharedState& shared, Examiner& examiner, const cache::Entry* replaced, cache::Time now)
    : shared_(shared),
      examiner_(examiner),
      replaced_(replaced),
      began_(now),
      as_entry_{.key = examiner.read().key, .tags = examiner.read().tags, .expires = cache::Time::max()} {}

Detour::~Detour() {
  if (replica_ != nullptr) --replica_->running;
}

cache::Verdict Detour::verdict_on(cache::Moment applied, bool may_be_old, cache::Time now) {
  as_entry_.stamp = applied.stamp;
  as_entry_.created = as_entry_.arrived = may_be_old ? applied.time : began_;
  return examiner_.verdict_by_tags(as_entry_, may_be_old, now);
}

// Its answer must last for a while, and be newer than the one that there is.
bool Detour::may_use_as_old(cache::Moment applied, cache::Time now) {
  return now < applied.time + examiner_.read().policy.max_stale / 2 &&
         (replaced_ == nullptr || applied.time > replaced_->created) &&
         verdict_on(applied, true, now) == cache::Verdict::serve_old;
}

bool Detour::choose(cache::Time now) {
  const bool is_synced = shared_.ledger.synced() > began_;
  const cache::Stamp visible = shared_.ledger.stamp();
  const auto load_of = [](const Replica& each) {
    return std::pair(each.running.load(), each.last_chosen.load());
  };
  cache::Moment chosen;
  for (Replica& each : shared_.replicas.hosts) {
    if (replica_ != nullptr && load_of(*replica_) <= load_of(each)) continue;
    const std::uint64_t generation = each.generation;
    cache::Moment applied = each.applied(examiner_.read().settings->user(), now);
    if (applied.stamp.life != visible.life) continue;
    // A replica may have a commit that the server does not show yet.
    applied.stamp.position = std::min(applied.stamp.position, visible.position);
    const bool is_fresh = cache::is_fresh(verdict_on(applied, false, now));
    if (!is_fresh && !may_use_as_old(applied, now)) continue;
    replica_ = &each;
    generation_ = generation;
    chosen = moment();
    is_level_ = is_synced || !is_fresh;
  }
  if (replica_ == nullptr) return false;
  as_entry_.stamp = chosen.stamp;
  as_entry_.created = chosen.time;
  ++replica_->running;
  replica_->last_chosen = now;
  return true;
}

bool Detour::is_slow() const {
  const std::optional<std::chrono::microseconds>& cost = examiner_.read().shape->last_cost;
  return !cost || *cost > std::chrono::milliseconds(5);
}

bool Detour::on_synced(cache::Time now) {
  is_level_ = is_level_ || (shared_.ledger.synced() > began_ &&
                            examiner_.verdict_by_tags(as_entry_, false, now) == cache::Verdict::serve);
  return is_level_;
}

Detour::Ending Detour::ending(cache::Stamp logged, cache::Time now) {
  constexpr std::chrono::milliseconds patience(100);
  if (logged.life != as_entry_.stamp.life || replica_->generation != generation_ || !on_synced(now))
    return Ending::ask_again;
  const cache::Stamp visible = shared_.ledger.stamp();
  if (visible.life != logged.life) return Ending::ask_again;
  const bool shows_no_more =
      shared_.ledger.fresh(visible, as_entry_.tags) && shared_.ledger.follows_definitions(visible);
  if (shows_no_more || visible.position >= logged.position) return Ending::serve;
  if (!waits_until_) waits_until_ = now + patience;
  return now < *waits_until_ ? Ending::needs_stamp : Ending::ask_again;
}

}  // namespace rowstash::engine
