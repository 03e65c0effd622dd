// One address on loopback in front of several servers, as a balancer or a moving host name is.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace rowstash::test {

class Forwarder {
 public:
  /// The servers see its connections come from 127.0.0.`host`.
  explicit Forwarder(std::vector<std::uint16_t> targets, std::uint8_t host = 1);
  ~Forwarder();

  /// New connections go to these ports in turn. Those that are open stay as they are.
  void lead_to(std::vector<std::uint16_t> targets);
  /// Holds back the binary log on its way from a server, where the connection has no TLS.
  void delay_log(std::chrono::milliseconds delay) { log_delay_ = delay; }
  /// Gives the reply to a command with `text` in it no sooner than `time` after the command. A server on a
  /// busy machine cannot be made to take a steady time.
  void pace(std::string text, std::chrono::milliseconds time);
  /// As --mysql takes it.
  std::string url() const;
  std::uint16_t port() const { return port_; }

 private:
  void run();
  std::uint16_t next_target();
  std::chrono::milliseconds time_for(const std::string& command);

  std::uint16_t port_;
  std::uint8_t host_;
  int listener_;
  std::mutex mutex_;
  std::vector<std::uint16_t> targets_;
  std::size_t accepted_ = 0;
  std::string paced_text_;
  std::chrono::milliseconds paced_time_{};
  std::atomic<std::chrono::milliseconds> log_delay_{};
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

}  // namespace rowstash::test
