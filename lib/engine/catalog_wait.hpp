// Keeps many clients from running one slow read at once while the catalog loads.
#pragma once

#include "engine/state.hpp"
#include "session/session.hpp"

namespace rowstash::engine {

/// Without the catalog no result can be shared, since the read may give another each time. So the first such
/// read goes to the server, and those like it wait for the catalog, but no longer than that one takes.
class CatalogWait {
 public:
  /// For an understood request. Both outlive it, and it lasts until the request has been answered.
  CatalogWait(const session::Session& session, ThreadState& thread);

  /// Whether to pause, understand the request anew, and ask again.
  bool goes_on(cache::Time now) const;

 private:
  bool lacks_catalog() const;

  const session::Session& session_;
  ThreadState& thread_;
  SharedReads::Joined first_;
};

}  // namespace rowstash::engine
