#include "engine/catalog_wait.hpp"

#include "engine/read.hpp"

namespace rowstash::engine {

CatalogWait::CatalogWait(const session::Session& session, ThreadState& thread)
    : session_(session), thread_(thread) {
  // The first read may be waiting for a lock or a connection that this client has.
  const bool may_block_others = !session.holds_nothing() || session.needs_server_to_end() ||
                                session.client.holdings.locks.any() ||
                                (session.login.is_pooled && session.server.exists);
  if (lacks_catalog() && !may_block_others)
    first_ = thread.shared.shared_reads.join(hash_of(session.request));
}

bool CatalogWait::lacks_catalog() const {
  const session::Request& request = session_.request;
  const sql::Analysis& analysis = request.shape->analysis;
  return analysis.kind == sql::Kind::select && request.is_statement() &&
         analysis.refusal.code == "no_catalog";
}

bool CatalogWait::goes_on(cache::Time now) const {
  if (!first_.read || first_.leads || first_.read->is_done()) return false;
  return (lacks_catalog() || !thread_.shared.ledger.current(now)) &&
         now < session_.request.arrival.time +
                   patience_for_other_read(*thread_.config, *session_.client.settings);
}

}  // namespace rowstash::engine
