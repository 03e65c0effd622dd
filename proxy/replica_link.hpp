// A connection that one read has borrowed from a replica's pool.
#pragma once

#include "backend/lease.hpp"
#include "engine/detour.hpp"

namespace rowstash::proxy {

/// Unless it was given back, the connection is closed. Its coroutines throw backend::Disconnect.
class ReplicaLink {
 public:
  /// `pool` is one of `pools`, which are the chosen replica's. The connection is
  /// closed once the interrupt fires or the replica counts as down. All outlive it.
  ReplicaLink(backend::Pools& pools, backend::PoolPtr pool, engine::ConnectionKind kind,
              const session::Session& session, const engine::Detour& detour, io::Interrupt interrupt);
  ReplicaLink(const ReplicaLink&) = delete;
  ~ReplicaLink();

  /// Borrows it, and gives it the read's settings. False if none came free, or privileges have just changed.
  io::Task<bool> open(const engine::Read& read);
  /// Gives the command that was sent. Nothing if the statement could not be prepared.
  io::Task<std::optional<std::string>> send(const engine::Read& read);
  backend::ServerConnection& server() { return server_; }
  /// Once its reply has been read to the end.
  io::Task<> give_back();

 private:
  struct Guarded;
  static io::Task<> guard(std::shared_ptr<Guarded> guarded);
  io::Task<session::SettingsPtr> probe();
  io::Task<> match(const session::SettingsPtr& wanted);

  backend::Pools& pools_;
  const session::Session& session_;
  const engine::Detour& detour_;
  backend::ServerConnection server_;
  backend::Lease lease_;
  std::optional<std::uint32_t> statement_;
  bool is_reading_ = false;
  const std::shared_ptr<Guarded> guarded_;
};

}  // namespace rowstash::proxy
