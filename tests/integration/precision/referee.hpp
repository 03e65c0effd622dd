// Sends each read both through a proxy and straight to the server, and reports every difference.
#pragma once

#include <atomic>
#include <map>
#include <mutex>

#include "reads.hpp"
#include "support/proxy.hpp"

namespace rowstash::test {

/// The writes to one schema. Thread-safe.
class WriteLog {
 public:
  /// Runs the write, and then has each of `proxies` hear of it. Gives whether it changed a row.
  bool write(Client& client, const std::string& sql, const std::vector<Client*>& proxies);

  bool is_busy() const { return begun_ != ended_; }
  /// How many writes there have been, once none is under way.
  std::size_t await_calm() const;
  /// Whether none has begun since await_calm() gave this.
  bool is_still(std::size_t count) const { return begun_ == count; }
  /// The last few from this one on, a line each.
  std::string since(std::size_t count) const;

 private:
  std::atomic<std::size_t> begun_ = 0, ended_ = 0;
  mutable std::mutex mutex_;
  std::vector<std::string> writes_;
};

struct Score {
  std::size_t reads = 0, refused = 0;  ///< Compared; and those of them that the server refused.
  std::vector<std::string> wrong;
};

class Referee {
 public:
  /// `settings` is a statement for both connections.
  Referee(const Database& database, const Proxy& proxy, const Login& login, std::string settings,
          const WriteLog& log, Score& score);

  /// A write that overlaps it may make the two differ, so it then compares again.
  void compare(const SampleRead& read);
  /// The same, and gives whether the proxy's answer was a hit.
  bool hits(const SampleRead& read);
  /// Has both connections begin a transaction with the same snapshot.
  void take_snapshot();

  Client& proxied() { return proxied_.client; }

 private:
  struct Side {
    Client client;
    std::map<std::string, Statement> statements;

    /// An error is a result without columns.
    Result run(const SampleRead& read);
  };

  const Proxy& proxy_;
  const std::string settings_;
  const WriteLog& log_;
  Score& score_;
  Side proxied_, direct_;
  bool in_snapshot_ = false;
  std::map<std::string, std::size_t> last_right_;  ///< By statement: how many writes there had been.
};

}  // namespace rowstash::test
