// Carries out a miss on a replica, as an engine::Detour directs.
#pragma once

#include "engine/lookup.hpp"
#include "proxy/relay.hpp"
#include "proxy/replica_link.hpp"

namespace rowstash::proxy {

class ReplicaRead {
 public:
  /// `client` is null for a read whose reply goes to none. All outlive it.
  ReplicaRead(Worker& worker, session::Session& session, const backend::Lease& own, engine::Lookup& lookup,
              io::Interrupt interrupt, const Relay::Ends* client);

  struct Answer {
    std::optional<wire::ResultSet>
        result;  ///< Nothing if it was too large to hold. A client has then had it.
    cache::Diagnostics diagnostics;
    cache::Moment moment;
    cache::Clock::duration cost{};
  };
  /// Nothing if the followed server has to be asked, and then the client has had no part of a reply. Throws
  /// NotSent if the read is killed. A result is within the budget for replies for as long as this lasts.
  io::Task<std::optional<Answer>> run();

 private:
  io::Task<std::optional<Answer>> ask(ReplicaLink& link);
  io::Task<std::optional<Answer>> stream(ReplicaLink& link, backend::IncomingReply& reply);
  io::Task<> pass_on(std::string_view bytes);
  io::Task<std::optional<cache::Diagnostics>> read_diagnostics(ReplicaLink& link,
                                                               const wire::Outcome& outcome);
  io::Task<bool> become_level();
  io::Task<bool> may_serve();

  Worker& worker_;
  Services& services_;
  session::Session& session_;
  const backend::Lease& own_;
  engine::Lookup& lookup_;
  const engine::Read& read_;
  const io::Interrupt interrupt_;
  const Relay::Ends* const client_;
  engine::Detour detour_;
  engine::ReplyBudget::Claim claim_;
  bool has_passed_on_ = false;
};

}  // namespace rowstash::proxy
