// Lets KILL QUERY reach a statement that waits in the proxy, where the server has nothing to kill.
#pragma once

#include <unordered_map>

#include "io/event.hpp"

namespace rowstash::proxy {

/// Thread-safe. It lists each client that is logged in.
class KillSwitches {
 public:
  /// One client's, by the id that it was greeted with.
  class Switch {
   public:
    Switch(KillSwitches& all, std::uint32_t id) : all_(all), id_(id) {
      const std::lock_guard lock(all_.mutex_);
      all_.gates_[id_] = &gate_;
    }
    Switch(const Switch&) = delete;
    ~Switch() {
      const std::lock_guard lock(all_.mutex_);
      const auto listed = all_.gates_.find(id_);
      if (listed != all_.gates_.end() && listed->second == &gate_) all_.gates_.erase(listed);
    }

    /// Only later kills are for the statement that begins now.
    void arm() { interrupt_ = io::Interrupt(gate_); }
    const io::Interrupt& interrupt() const { return interrupt_; }

   private:
    KillSwitches& all_;
    const std::uint32_t id_;
    io::Gate gate_;
    io::Interrupt interrupt_;
  };

  void kill(std::uint32_t id) {
    const std::lock_guard lock(mutex_);
    if (const auto listed = gates_.find(id); listed != gates_.end())
      listed->second->raise(listed->second->value() + 1);
  }

 private:
  std::mutex mutex_;
  std::unordered_map<std::uint32_t, io::Gate*> gates_;
};

}  // namespace rowstash::proxy
