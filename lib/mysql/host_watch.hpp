// Finds out which of several hosts is writable, again and again.
#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "mysql/connection.hpp"
#include "mysql/host_choice.hpp"

namespace rowstash::mysql {

/// Each host has a thread and a connection of its own, so that a dead one delays no news of the others.
class HostWatch {
 public:
  struct Choice {
    policy::Address address;
    sql::ServerFactsPtr facts;
  };

  /// Returns once every host has answered or failed to, and `chosen` has had its first call. It is called
  /// again whenever another host is to be used, and its calls never overlap. Throws QueryError if no host
  /// answers.
  HostWatch(const policy::MysqlUrl& url, policy::Tls tls, std::function<void(const Choice&)> chosen);
  ~HostWatch() { stop(); }

  /// Whether exactly one host was writable, and one line on what each was last seen to be.
  std::pair<bool, std::string> summary() const;

 private:
  struct Host {
    policy::MysqlUrl url;
    sql::ServerFactsPtr facts;
    std::optional<QueryError> error;  ///< Of the last question, if it failed.
    std::chrono::steady_clock::time_point answered;
    std::thread thread;
  };

  void watch(std::size_t index);
  void choose();
  std::string describe() const;
  void stop();

  const policy::Tls tls_;
  const std::function<void(const Choice&)> chosen_;
  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Host> hosts_;
  std::vector<HostState> states_;
  std::optional<std::size_t> current_;
  bool was_clear_ = true, stopping_ = false;
};

}  // namespace rowstash::mysql
