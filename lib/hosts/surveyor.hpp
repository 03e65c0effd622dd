// The thread that looks at one of several hosts.
#pragma once

#include "changes/connection_thread.hpp"
#include "hosts/survey.hpp"

namespace rowstash::hosts {

/// What all hosts are compared with.
struct Reference {
  const cache::Ledger& ledger;
  mysql::CatalogKeeper& catalog;
  changes::ChangeLog& log;
  std::atomic<bool> are_replicas_wanted = false;
  mutable std::mutex mutex;  ///< For the marks, and for what each surveyor shares with other threads.
  engine::LogMarks marks;
};

class Surveyor {
 public:
  /// `replica` is null if no binary log is followed.
  Surveyor(Reference& reference, policy::Address address, engine::Replica* replica);

  // These two need the reference's mutex.
  HostReport report() const;
  void on_marks();

 private:
  void watch(mysql::Connection& connection);
  void on_lost(const std::exception& error);
  void check_takeover(mysql::Connection& connection, cache::Time now);
  void take(const Replication& found, cache::Time asked);
  void compare();
  std::string read_fault() const;
  void publish();
  cache::Clock::duration pause() const;

  Reference& reference_;
  const policy::Address address_;
  engine::Replica* const replica_;
  cache::Time takeover_due_, comparison_due_, comparison_allowed_;

  // Under the reference's mutex.
  std::string lost_ = "it has not answered yet";  ///< Empty while it answers.
  bool is_followed_ = false;
  Replication found_;
  cache::Time asked_;
  engine::ReplicaProgress progress_;
  std::string takeover_fault_, logged_fault_;
  std::optional<std::string> difference_;  ///< Nothing until its present definitions have been compared.
  cache::Time stopped_since_;
  bool was_written_ = false;  ///< While its replication was stopped.

  changes::ConnectionThread thread_;
};

}  // namespace rowstash::hosts
