// A thread that does blocking work on one connection to the server.
#pragma once

#include <condition_variable>
#include <thread>

#include "changes/server.hpp"
#include "mysql/followed_server.hpp"

namespace rowstash::changes {

/// Declare it after all that its job uses: destroying it interrupts the job and waits for it.
class ConnectionThread {
 public:
  using Job = std::function<void(mysql::Connection&)>;
  using Failed = std::function<void(const std::exception&)>;

  struct Pace {
    mysql::Timeouts timeouts;
    std::chrono::milliseconds longest_pause;  ///< Between tries.
  };

  /// With a `host`, it keeps to that one whichever is followed.
  explicit ConnectionThread(mysql::FollowedServer& server,
                            Pace pace = {quick_timeouts, std::chrono::milliseconds(500)},
                            std::optional<policy::Address> host = {})
      : server_(server), pace_(pace), host_(std::move(host)) {}
  ~ConnectionThread() { stop(); }

  /// Runs the job on a new connection, again and again. `failed` hears of each exception.
  void start(const char* name, Job job, Failed failed);
  void stop();
  /// For the job: waits until the deadline or a wake(), and gives false if the thread is to end.
  bool rest(std::chrono::steady_clock::time_point deadline);
  /// Ends the rest that is under way, or else the next. Thread-safe.
  void wake();
  /// Breaks the job's connection. Thread-safe.
  void interrupt();

 private:
  void run(const Job& job, const Failed& failed);
  bool adopt(std::unique_ptr<mysql::Connection> connection);

  mysql::FollowedServer& server_;
  const Pace pace_;
  const std::optional<policy::Address> host_;
  std::mutex mutex_;
  std::condition_variable changed_;
  bool woken_ = false;
  bool ending_ = false;
  std::unique_ptr<mysql::Connection> connection_;
  std::thread thread_;
};

}  // namespace rowstash::changes
