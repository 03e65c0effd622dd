// Lets KILL reach a client that the server knows by another id, or whose statement waits in the proxy.
#pragma once

#include <unordered_map>

#include "backend/pool.hpp"

namespace rowstash::proxy {

/// Thread-safe. It lists each client that is logged in.
class KillSwitches {
 public:
  /// The proxy's own ids are from here up to 2^31, where a server's rarely get.
  static constexpr std::uint32_t first_own_id = 0x7000'0000;

  /// One client's, by the id that it was greeted with. It belongs to the client's loop.
  class Switch {
   public:
    Switch(KillSwitches& all, std::uint32_t id, io::Stream& client);
    Switch(const Switch&) = delete;
    ~Switch();

    std::uint32_t id() const { return id_; }
    /// As last given to hold().
    std::uint32_t server_id() const { return static_cast<std::uint32_t>(held_.load()); }

    /// Only later kills are for the statement that begins now.
    void arm() { interrupt_ = io::Interrupt(gate_); }
    const io::Interrupt& interrupt() const { return interrupt_; }

    /// Null for an account without one.
    void set_pool(backend::PoolPtr pool);
    /// The client has the connection with this id, to the server of that many moves.
    void hold(std::uint32_t server_id, std::uint64_t moves) { held_ = moves << 33 | server_id; }
    /// Gives whether a KILL may be on its way to that connection. Then nobody else must get it.
    bool let_go() { return (held_.exchange(0) & aimed_at) != 0; }

    /// While it is shielded, no KILL is sent to the connection that it holds.
    void shield(bool is_on) { is_shielded_ = is_on; }
    /// Whether one that was sent before that may have yet to land.
    bool is_under_fire() const { return (held_.load() & aimed_at) != 0 && all_.under_way_.load() != 0; }

   private:
    friend class KillSwitches;
    static constexpr std::uint64_t aimed_at = std::uint64_t{1} << 32;

    KillSwitches& all_;
    const std::uint32_t id_;
    io::Stream& client_;
    io::Loop& loop_ = io::Loop::current();
    backend::PoolPtr pool_;
    std::atomic<std::uint64_t> held_ = 0;
    std::atomic<bool> is_shielded_ = false;
    io::Gate gate_;
    io::Interrupt interrupt_;
  };

  KillSwitches();

  /// For a greeting of the proxy's own.
  std::uint32_t new_id();

  struct Target {
    std::uint32_t server_id = 0;  ///< Zero if it has no connection to that server, or is shielded.
    backend::PoolPtr pool;
    std::shared_ptr<void> under_way;  ///< To be kept until the server has answered.
  };
  /// Nothing if no client has the id.
  std::optional<Target> aim(std::uint32_t id, std::uint64_t moves);
  /// Once the server has allowed it, this ends a wait in the proxy. The id may also be the server's.
  void interrupt(std::uint32_t id);
  /// The same, and closes the client's connection.
  void disconnect(std::uint32_t id);

 private:
  std::mutex mutex_;
  std::unordered_map<std::uint32_t, Switch*> switches_;
  std::uint32_t last_id_;
  std::atomic<std::size_t> under_way_ = 0;
};

}  // namespace rowstash::proxy
