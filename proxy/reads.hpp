// Answers a client's command from the cache, or from the server and then fills the cache.
#pragma once

#include "engine/misses.hpp"
#include "engine/recall.hpp"
#include "engine/route.hpp"
#include "proxy/executor.hpp"
#include "proxy/relay.hpp"

namespace rowstash::proxy {

/// One for each client.
class Reads {
 public:
  Reads(Worker& worker, const Relay::Ends& ends, Executor& executor)
      : thread_(worker.state),
        refresher_(worker.refresher),
        ends_(ends),
        session_(ends.session),
        own_(ends.own),
        executor_(executor) {}

  /// For an understood command. `may_be_quick`: no shortcut needs to see the statement again.
  io::Task<> answer(const policy::Policy& policy, bool may_be_quick);
  /// Sends rows that the server did not have to give. They outlive the call.
  io::Task<> send_hit(const wire::ResultSet& result, const cache::Diagnostics& diagnostics,
                      std::chrono::microseconds saved, engine::Tier tier);
  void count_relayed(const engine::Relayed& relayed);

 private:
  io::Task<> answer_read(const engine::Read& read, bool may_be_quick);
  io::Task<> relay_and_learn(engine::ToLearn asked);
  io::Task<> answer_found_rows(const engine::ToFoundRows& asked);
  io::Task<> relay_miss(engine::Lookup& lookup);
  io::Task<> read_and_fill(engine::Lookup& lookup);
  io::Task<> relay(engine::Relayed why);

  engine::ThreadState& thread_;
  Refresher& refresher_;
  const Relay::Ends& ends_;
  session::Session& session_;
  OwnQueries& own_;
  Executor& executor_;
};

}  // namespace rowstash::proxy
