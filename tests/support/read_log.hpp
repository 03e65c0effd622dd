// Tells a hit from a miss by the server's own general log, without trusting the proxy.
#pragma once

#include <cstddef>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "support/database.hpp"

namespace rowstash::test {

/// Keeps the general log on while it lives. A read is a query or an execute with SELECT in its text,
/// other than the settings probe and whatever the service account sends. Make a new one after a restart.
class ReadLog {
 public:
  explicit ReadLog(const Database& database);
  ~ReadLog();

  /// The reads that have reached the server since the last call of any of these functions.
  std::vector<std::string> take();
  /// Whether `action` made a read reach the server.
  bool reached(const std::function<void()>& action);
  /// Repeats `action` until it makes no read reach the server. False if that never happens.
  [[nodiscard]] bool becomes_hit(const std::function<void()>& action);

 private:
  Client admin_;
  bool was_on_;
  std::string file_;
  std::size_t offset_ = 0;
  std::set<std::string> service_connections_;
};

}  // namespace rowstash::test
