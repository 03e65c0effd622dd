// Sends each read both through a proxy and straight to the server, and reports every difference.
#pragma once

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

  std::size_t count() const;
  /// The last few from this one on, a line each.
  std::string since(std::size_t count) const;

 private:
  mutable std::mutex mutex_;
  std::vector<std::string> writes_;
};

struct Score {
  std::size_t reads = 0, refused = 0;  ///< Compared; and those of them that the server refused.
  /// Answers that differed from the server's, and that it gave too under another plan or when prepared anew.
  std::size_t contradicted = 0;
  std::vector<std::string> wrong;
};

class Referee {
 public:
  /// `settings` is a statement for both connections.
  Referee(const Database& database, const Proxy& proxy, const Login& login, std::string settings,
          const WriteLog& log, Score& score);

  /// No write may be under way.
  void compare(const SampleRead& read);
  /// The same, and gives whether the proxy's answer was a hit.
  bool hits(const SampleRead& read);
  /// Reads through the proxy alone, so that a fill or a second look races the writes that are under way.
  void race(const SampleRead& read) { proxied_.run(read, racing_); }
  /// Has both connections begin a transaction with the same snapshot. It may first write to the table
  /// `scrap`.
  void take_snapshot(bool writes_first);

  Client& proxied() { return proxied_.client; }

 private:
  using Statements = std::map<std::string, Statement>;
  struct Side {
    Client client;
    Statements statements;

    /// An error is a result without columns.
    Result run(const SampleRead& read, Statements& prepared);
  };

  bool server_also_gives(const Result& answer, const SampleRead& read);

  const Proxy& proxy_;
  const std::string settings_;
  const WriteLog& log_;
  Score& score_;
  Side proxied_, direct_;
  /// MySQL remembers the types of earlier arguments, so those that are compared must have the same past.
  Statements racing_;
  std::map<std::string, std::map<std::string, SampleRead>> executed_;  ///< By text, and then by arguments.
  bool in_snapshot_ = false;
  std::map<std::string, std::size_t> last_right_;  ///< By statement: how many writes there had been.
};

}  // namespace rowstash::test
