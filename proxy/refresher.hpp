// Reads results again for pooled clients, on a connection that none of them needs, so that none waits.
#pragma once

#include <unordered_map>

#include "engine/lookup.hpp"
#include "io/task.hpp"

namespace rowstash::backend {
class Lease;
}

namespace rowstash::proxy {

class Worker;

/// One for each thread. It runs each read under the login and the settings of the client that sent it.
class Refresher {
 public:
  static constexpr std::size_t max_jobs = 64;

  explicit Refresher(Worker& worker) : worker_(worker) {}

  /// For a lookup whose entry is due. Gives whether the client can leave the refresh to this.
  bool take_over(const session::Session& session, const backend::Lease* lease, const engine::Lookup& lookup);
  /// For a lookup that is about to fill. If what it replaces was hot and costly, this keeps the result fresh
  /// from now on, for as long as each version of it is hit.
  void consider(const session::Session& session, const backend::Lease* lease, const engine::Lookup& lookup);

 private:
  struct Job;
  using JobPtr = std::shared_ptr<Job>;

  JobPtr job_for(const session::Session& session, const backend::Lease* lease, const engine::Lookup& lookup);
  void start(const JobPtr& job);
  io::Task<> run(JobPtr job, std::shared_ptr<void> place);
  io::Task<> watch();

  Worker& worker_;
  std::unordered_map<cache::KeyHash, JobPtr> jobs_;
  bool is_watching_ = false;
};

}  // namespace rowstash::proxy
