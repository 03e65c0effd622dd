// Asks the server where its log ends, once for all who wait, and how much of it is visible.
#pragma once

#include "changes/binlog/progress.hpp"
#include "changes/connection_thread.hpp"
#include "changes/logs.hpp"

namespace rowstash::changes {

/// Thread-safe, and no call but stop() waits.
class Poller {
 public:
  /// `on_other_log` is called when the follower seems to be reading another log than the server now has.
  /// `on_gap` is called once a log that was missing changes is complete again, before any hit.
  Poller(const LogServices& services, Progress& progress, Polls& polls, std::function<void()> on_other_log,
         std::function<void()> on_gap);
  void start();
  void stop() { thread_.stop(); }

  /// Gives the poll of a sample that will be asked for after this call. `suspect`: the log may have been
  /// reset.
  Polls::Number want_sample(bool suspect = false);
  /// A statement that may commit has been sent.
  void on_write_sent() { ++writing_; }
  /// It has ended. If it `committed`, this is want_sample(), but lingers for the writes still under way.
  Polls::Number on_write_ended(bool committed);
  void want_newer_stamp();
  /// The same for a caller that clients are waiting for, which is rationed less.
  void hurry_stamp();
  /// Has it look at the progress and the ledger again.
  void wake() { thread_.wake(); }
  /// Has it connect again, and stops hits until it has.
  void reconnect() { thread_.interrupt(); }
  bool connected() const { return connected_.load(); }

 private:
  void run(mysql::Connection& connection);
  void check_state(mysql::Connection& connection);
  void sample(mysql::Connection& connection);
  void ask_visibility(mysql::Connection& connection);
  io::Time sample_due() const;
  io::Time check_due() const;
  io::Time visibility_due() const;

  const cache::Ledger& ledger_;
  Progress& progress_;
  Polls& polls_;
  const std::function<void()> on_other_log_, on_gap_;
  const policy::Duration max_lag_;
  std::atomic<bool> sample_wanted_ = false, check_wanted_ = false, stamp_wanted_ = false,
                    stamp_hurried_ = false;
  std::atomic<bool> connected_ = false;

  std::atomic<int> writing_ = 0;
  std::atomic<io::Time> linger_until_ = io::never;  ///< Never, unless a commit wants a sample.

  // The thread's own.
  LogState state_;
  cache::Position last_end_ = 0;
  bool has_moved_ = false;  ///< Between the last two samples.
  io::Time checked_, sampled_, visibility_asked_;
  bool was_incomplete_ = false;
  bool refused_ = false;  ///< The last sample was not of the log that the follower reads.

  ConnectionThread thread_;
};

}  // namespace rowstash::changes
