// The one server, of those that the configured address may lead to, whose catalog and log are followed.
#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "mysql/connection.hpp"

namespace rowstash::mysql {

/// It moves to another server once the address has stopped leading to this one: after `proof_of_move` new
/// connections in a row have reached that other server, or ten times as many have reached several others.
/// So it stays put behind a balancer. Thread-safe.
class FollowedServer {
 public:
  static constexpr int proof_of_move = 24;

  /// Follows the server that it reaches first. Throws Error if there is none.
  FollowedServer(policy::MysqlUrl url, policy::Tls tls);
  ~FollowedServer();

  /// Never null. They are renewed at a move, and whenever the server may have been restarted.
  sql::ServerFactsPtr facts() const;
  /// A connection of the service account, without a default schema. It may bring about a move. Throws Error.
  std::unique_ptr<Connection> connect(const Timeouts& timeouts = {});
  /// Says that a client's connection may lead to another server, and has the address checked within a
  /// second. It is cheap, and never waits.
  void check_address();
  /// `moved` is called at each move, and must not connect(). With an empty function, this returns once no
  /// call of the old one is under way.
  void on_move(std::function<void()> moved);

 private:
  std::unique_ptr<Connection> find(const Timeouts& timeouts);
  bool accept(const std::string& identity, Connection& connection);
  void run_checks();

  policy::MysqlUrl url_;
  const policy::Tls tls_;

  std::mutex calling_;  ///< Guards moved_, also while it runs.
  std::function<void()> moved_;

  mutable std::mutex mutex_;
  std::condition_variable wake_;
  sql::ServerFactsPtr facts_;
  std::string other_;  ///< The server that the last connection reached, if not the followed one.
  int to_other_ = 0, to_any_other_ = 0;  ///< Connections in a row.
  std::atomic<bool> check_wanted_ = false;
  bool stopping_ = false;
  std::thread thread_;
};

}  // namespace rowstash::mysql
