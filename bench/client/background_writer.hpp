// Writes that go on beside a load.
#pragma once

#include <atomic>
#include <functional>
#include <thread>

#include "client/load_connection.hpp"

namespace rowstash::bench {

/// Sends a statement at each interval, from a thread of its own, for as long as it exists.
class BackgroundWriter {
 public:
  BackgroundWriter(const Endpoint& server, Clock::duration interval, std::function<std::string()> statement)
      : thread_([this, &server, interval, statement = std::move(statement)] {
          LoadConnection connection(server);
          for (auto due = Clock::now(); !stopping_; due += interval, ++sent_) {
            std::this_thread::sleep_until(due);
            connection.query(statement());
          }
        }) {}
  BackgroundWriter(const BackgroundWriter&) = delete;
  ~BackgroundWriter() { stopping_ = true; }

  std::uint64_t sent() const { return sent_; }

 private:
  std::atomic<bool> stopping_ = false;
  std::atomic<std::uint64_t> sent_ = 0;
  std::jthread thread_;
};

}  // namespace rowstash::bench
