// Answers a client's command from the cache, or from the server and then fills the cache.
#pragma once

#include "engine/recall.hpp"
#include "engine/route.hpp"
#include "proxy/lookup_runner.hpp"
#include "proxy/relay.hpp"

namespace rowstash::proxy {

/// One for each client.
class Reads {
 public:
  Reads(engine::ThreadState& thread, const Relay::Ends& ends, LookupRunner& lookups)
      : thread_(thread), ends_(ends), session_(ends.session), own_(ends.own), lookups_(lookups) {}

  /// For an understood command. `may_be_quick`: no shortcut needs to see the statement again.
  io::Task<> answer(const policy::Policy& policy, bool may_be_quick);
  /// Sends rows that the server did not have to give. They outlive the call.
  io::Task<> send_hit(const wire::ResultSet& result, const cache::Diagnostics& diagnostics,
                      std::chrono::microseconds saved, engine::Tier tier);
  /// `code` is why, and is empty unless it was a read.
  void count_relayed(std::string_view code);

 private:
  io::Task<> answer_read(const engine::Read& read, bool may_be_quick);
  io::Task<> relay_and_learn(engine::ToLearn asked);
  io::Task<> answer_found_rows(const engine::ToFoundRows& asked);
  io::Task<> read_and_fill(engine::Lookup& lookup, cache::EntryPtr hit);
  io::Task<> verify(engine::Lookup& lookup, cache::EntryPtr hit);
  io::Task<> relay(std::string_view code);

  engine::ThreadState& thread_;
  const Relay::Ends& ends_;
  session::Session& session_;
  OwnQueries& own_;
  LookupRunner& lookups_;
};

}  // namespace rowstash::proxy
