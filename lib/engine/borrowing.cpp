#include "engine/borrowing.hpp"

#include "policy/config.hpp"
#include "session/relaying.hpp"

namespace rowstash::engine {

using session::Tie;

std::uint64_t preference_of(const session::Settings* settings) {
  return settings != nullptr ? std::hash<std::string>()(settings->state) : 0;
}

cache::Time idle_until(const session::ServerState& connection) {
  constexpr std::chrono::seconds longest_idle(60);
  // No wait_timeout is shorter than a second.
  if (!connection.settings) return connection.used + std::chrono::milliseconds(700);
  return connection.used + std::min<cache::Clock::duration>(
                               longest_idle, cache::Clock::duration(connection.settings->wait_timeout) / 2);
}

bool can_take(const session::Session& session, const session::ServerState& connection,
              const ThreadState& thread, cache::Time now) {
  const cache::Time defaults_from = std::max(session.client.defaults_from - thread.config->cache.max_lag / 2,
                                             thread.shared.globals_changed.load());
  return session::fits(session, connection, defaults_from, thread.shapes.catalog_version(), now);
}

// DDL is counted until the catalog has heard of it, so these two are read in this order.
void resolve_doubts(session::Session& session, ThreadState& thread) {
  if (session.client.holdings.has_doubts() && thread.shared.ddl_under_way.load() == 0 &&
      thread.shared.catalog_version() == thread.shapes.catalog_version())
    session::resolve_doubts(session, thread.shapes);
}

Borrowing::Next Borrowing::next(const session::Session& session, Tie tie, bool may_linger, bool has_parted,
                                cache::Time now) const {
  if (binds(tie)) return Next::keep;
  if (tie == Tie::none || has_parted) return Next::give_back;
  // A client could not outlive a connection that had the only copy of its settings.
  const bool lingers =
      may_linger && session.client.basis != session::Basis::changed && now - answered_ < lingers_for;
  return lingers ? Next::linger : Next::part;
}

bool Borrowing::is_due(Tie tie, cache::Time now) const {
  return tie == Tie::catalog || (tie == Tie::diagnostics && now - answered_ >= lingers_for);
}

bool Borrowing::has_idled_out(const session::Session& session, cache::Time now) const {
  const std::chrono::seconds limit = session.client.settings->wait_timeout;
  return limit.count() != 0 && now - std::max(answered_, session.request.arrival.time) > limit;
}

bool Borrowing::has_stalled(const session::Session& session, std::optional<std::uint32_t> writes,
                            cache::Time now) {
  if (!writes)
    stall_.reset();
  else if (!stall_ || stall_->first != *writes)
    stall_.emplace(*writes, now);
  return stall_ && now - stall_->second > session.client.settings->net_write_timeout;
}

}  // namespace rowstash::engine
