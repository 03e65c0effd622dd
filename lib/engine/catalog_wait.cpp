#include "engine/catalog_wait.hpp"

#include "engine/read.hpp"

namespace rowstash::engine {

bool CatalogWait::goes_on(cache::Time now) {
  if (awaits_own_definition(now)) return true;
  if (!first_) {
    if (!lacks_catalog() || may_block_others()) return false;
    first_.emplace(thread_.shared.shared_reads.join(hash_of(session_.request)));
  }
  if (!first_->read || first_->leads || first_->read->is_done()) return false;
  return (lacks_catalog() || !thread_.shared.ledger.current(now)) &&
         now < session_.request.arrival.time +
                   patience_for_other_read(*thread_.config, *session_.client.settings);
}

bool CatalogWait::awaits_own_definition(cache::Time now) const {
  constexpr std::chrono::milliseconds patience(100);
  const sql::CatalogPtr& catalog = thread_.shapes.catalog();
  return session_.request.shape->analysis.runs_unseen() && (!catalog || !catalog->doubts().objects.empty()) &&
         now < session_.client.own_writes.last() + patience;
}

bool CatalogWait::lacks_catalog() const {
  const session::Request& request = session_.request;
  const sql::Analysis& analysis = request.shape->analysis;
  return analysis.kind == sql::Kind::select && request.is_statement() &&
         analysis.refusal.code == sql::Refusal::no_catalog;
}

// The first read may be waiting for a lock or a connection that this client has.
bool CatalogWait::may_block_others() const {
  return !session_.holds_nothing() || session_.needs_server_to_end() ||
         session_.client.holdings.locks.any() || (session_.login.is_pooled && session_.server.exists);
}

}  // namespace rowstash::engine
