// One address on loopback in front of several servers, as a balancer or a moving host name is.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace rowstash::test {

class Forwarder {
 public:
  explicit Forwarder(std::vector<std::uint16_t> targets);
  ~Forwarder();

  /// New connections go to these ports in turn. Those that are open stay as they are.
  void lead_to(std::vector<std::uint16_t> targets);
  /// As --mysql takes it.
  std::string url() const;

 private:
  void run();
  std::uint16_t next_target();

  std::uint16_t port_;
  int listener_;
  std::mutex mutex_;
  std::vector<std::uint16_t> targets_;
  std::size_t accepted_ = 0;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

}  // namespace rowstash::test
