#include "mysql/own_statements.hpp"

#include <pthread.h>

#include <mutex>

namespace rowstash::mysql {
namespace {

std::mutex own_statements_mutex;
std::map<std::string, OwnStatements> own_statements_by_job;
std::chrono::microseconds quickest_own{0};

}  // namespace

CountedStatement::~CountedStatement() {
  const auto time = std::chrono::ceil<std::chrono::microseconds>(std::chrono::steady_clock::now() - began_);
  std::array<char, 16> name{};
  pthread_getname_np(pthread_self(), name.data(), name.size());
  const std::lock_guard lock(own_statements_mutex);
  OwnStatements& job = own_statements_by_job[name.data()];
  job.time += time;
  job.timings.record(time);
  if (quickest_own.count() == 0 || time < quickest_own) quickest_own = time;
}

std::map<std::string, OwnStatements> own_statements() {
  const std::lock_guard lock(own_statements_mutex);
  return own_statements_by_job;
}

std::chrono::microseconds quickest_own_statement() {
  const std::lock_guard lock(own_statements_mutex);
  return quickest_own;
}

}  // namespace rowstash::mysql
