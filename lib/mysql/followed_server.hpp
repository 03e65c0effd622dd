// The one server, of those that the configured addresses may lead to, whose catalog and log are followed.
#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "mysql/host_watch.hpp"

namespace rowstash::mysql {

/// Of several hosts it uses the one that HostWatch chooses. It also moves once that address has stopped
/// leading to this one: after `proof_of_move` new connections in a row have reached that other server, or ten
/// times as many have reached several others. So it stays put behind a balancer. Thread-safe.
class FollowedServer {
 public:
  static constexpr int proof_of_move = 24;

  /// Follows the server that it reaches first. Throws QueryError if there is none.
  FollowedServer(policy::MysqlUrl url, policy::Tls tls);

  /// Never null. They are renewed at a move, and whenever the server may have been restarted.
  sql::ServerFactsPtr facts() const;
  /// Where the server is reached.
  policy::Address address() const;
  /// Grows at each move, after address() and facts() have changed. It takes no lock.
  std::uint64_t moves() const { return moves_.load(); }
  /// Null unless several hosts are named.
  const HostWatch* hosts() const { return hosts_.get(); }
  /// A connection of the service account, without a default schema. It may bring about a move. Throws
  /// QueryError.
  std::unique_ptr<Connection> connect(const Timeouts& timeouts = {});
  /// The same for another account. If its URL has none of the service account's hosts, it goes where that
  /// leads.
  std::unique_ptr<Connection> connect(const policy::MysqlUrl& account, const Timeouts& timeouts);
  /// The service account's connection to one of the hosts, followed or not.
  std::unique_ptr<Connection> connect(const policy::Address& host, const Timeouts& timeouts) const;
  /// Says that a client's connection may lead to another server, and has the address checked within a
  /// second. It is cheap, and never waits.
  void check_address();
  /// `moved` is called at each move, and must not connect(). With an empty function, this returns once no
  /// call of the old one is under way.
  void on_move(std::function<void()> moved);

 private:
  std::unique_ptr<Connection> find(policy::MysqlUrl account, const Timeouts& timeouts);
  std::unique_ptr<Connection> log_in(const policy::MysqlUrl& account, const Timeouts& timeouts);
  void move_to(const HostWatch::Choice& choice);
  bool accept(const policy::Address& address, Connection& connection);
  void tell_of_move();
  void run_checks(const std::stop_token& stop);

  policy::MysqlUrl url_;
  const policy::Tls tls_;

  std::mutex calling_;  ///< Guards moved_, also while it runs.
  std::function<void()> moved_;

  mutable std::mutex mutex_;
  std::condition_variable_any wake_;
  policy::Address address_;
  sql::ServerFactsPtr facts_;
  std::atomic<std::uint64_t> moves_ = 0;
  std::string other_;  ///< The server that the last connection reached, if not the followed one.
  int to_other_ = 0, to_any_other_ = 0;  ///< Connections in a row.
  std::atomic<bool> check_wanted_ = false;
  std::string refusal_;
  std::chrono::steady_clock::time_point refusal_logged_;
  std::unique_ptr<HostWatch> hosts_;
  std::jthread thread_;
};

}  // namespace rowstash::mysql
