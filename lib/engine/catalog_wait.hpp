// When a statement waits for the catalog to be loaded.
#pragma once

#include "engine/state.hpp"
#include "session/session.hpp"

namespace rowstash::engine {

/// Two kinds of statement wait:
/// - One that runs code which the catalog cannot explain, just after the client's own write. It could do
///   anything at all, which would end the hits of a client that has made a procedure and now calls it.
/// - A read that is already running on the server. Without the catalog no result can be shared, since the
/// read
///   may give another each time. So those like it wait for the catalog, but no longer than that one takes.
class CatalogWait {
 public:
  /// For an understood request. Both outlive it, and it lasts until the request has been answered.
  CatalogWait(const session::Session& session, ThreadState& thread) : session_(session), thread_(thread) {}

  /// Whether to pause, understand the request anew, and ask again.
  bool goes_on(cache::Time now);

 private:
  bool awaits_own_definition(cache::Time now) const;
  bool lacks_catalog() const;
  bool may_block_others() const;

  const session::Session& session_;
  ThreadState& thread_;
  std::optional<SharedReads::Joined> first_;
};

}  // namespace rowstash::engine
