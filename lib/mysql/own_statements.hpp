// What the service account's connections have sent the server, by the job that sent it.
#pragma once

#include <map>
#include <string>

#include "session/timings.hpp"

namespace rowstash::mysql {

struct OwnStatements {
  std::chrono::microseconds time{0};
  session::Timings timings;
};

/// Counts one statement or ping, and the time for which this lives, under the calling thread's name.
class CountedStatement {
 public:
  CountedStatement() = default;
  CountedStatement(const CountedStatement&) = delete;
  ~CountedStatement();

 private:
  const std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
};

/// Of the whole process. Threads have a few fixed names, which bounds it.
std::map<std::string, OwnStatements> own_statements();
/// The least time that any of them has taken. Zero before the first.
std::chrono::microseconds quickest_own_statement();

}  // namespace rowstash::mysql
