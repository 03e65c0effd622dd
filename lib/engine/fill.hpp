// Makes an entry of the server's answer to a read that has missed.
#pragma once

#include "engine/miss_cause.hpp"
#include "engine/stamp_wait.hpp"

namespace rowstash::engine {

/// Call take_stamp() until it does not pause, then read, and call finish() if there is a result.
class Fill {
 public:
  /// What the lookup leaves to it.
  struct Found {
    SharedReadPtr led;         ///< Others wait for this read, until it ends or the Fill does.
    cache::EntryPtr stale;     ///< The entry that it replaces.
    cache::EntryPtr verified;  ///< The hit that it is only to check.
  };
  Fill(ThreadState& thread, Examiner& examiner, MissCause& cause, Found found)
      : thread_(thread),
        shared_(thread.shared),
        examiner_(examiner),
        read_(examiner.read()),
        cause_(cause),
        found_(std::move(found)) {}

  /// Whether the change log must be synced before take_stamp(), or else nothing is kept.
  bool awaits_log() const {
    const std::optional<cache::Time>& locked_at = examiner_.access().locked_at;
    return locked_at && shared_.ledger.synced() <= *locked_at;
  }
  StampTry take_stamp(cache::Time now);
  /// In place of that, for a read that a replica has answered.
  void set_stamp(cache::Moment moment);

  struct Filled {
    cache::EntryPtr entry;
    bool kept = false;
    bool for_redis = false;  ///< Then `sharing` is to be held until Redis has it.
    SharedReadPtr sharing;
  };
  /// When the server had answered the read, and how long it had taken.
  struct Answered {
    cache::Time time;
    std::chrono::system_clock::time_point wall_clock;
    cache::Clock::duration cost{};
    std::string estimates;  ///< Of a read with scores, if they were the same before and after it.
  };
  Filled finish(wire::ResultSet result, cache::Diagnostics diagnostics, const Answered& answered);

 private:
  bool handles_time() const;
  bool may_keep(const cache::Entry& entry, cache::Time now);
  bool goes_to_redis_at_once(const cache::Entry& entry, cache::MemoryTier::Kept kept, cache::Time now);
  void keep_for_later_bounds(const cache::Entry& entry);

  ThreadState& thread_;
  SharedState& shared_;
  Examiner& examiner_;
  const Read& read_;
  MissCause& cause_;
  Found found_;
  std::optional<cache::Time> stamp_deadline_;
  cache::Moment moment_;
};

}  // namespace rowstash::engine
