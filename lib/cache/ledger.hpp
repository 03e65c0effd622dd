// What this proxy knows of the change log: the last position at which each tag changed.
#pragma once

#include <array>
#include <atomic>
#include <optional>
#include <span>
#include <vector>

#include "cache/stamp.hpp"

namespace rowstash::cache {

/// A change log writes it and every connection reads it. All of it is thread-safe and takes no lock,
/// but calls to begin_life() must not overlap each other or a touch of the life that they end.
class Ledger {
 public:
  /// `slots` is a power of two. Tags that share a slot cost each other hits, never an answer.
  explicit Ledger(Clock::duration max_lag, std::size_t slots = std::size_t{1} << 20);

  Stamp stamp() const;
  /// Whether the stamp is of this life, and none of the tags has changed since.
  bool fresh(Stamp stamp, std::span<const Tag> tags) const;
  /// The memory that fresh() reads for a tag, so that it can be fetched ahead.
  const void* place_of(Tag tag) const { return &slots_[slot_of(tag)]; }
  /// Whether hits may be served: the log was known to be complete less than max_lag ago.
  bool current(Time now) const { return holds_.load() == 0 && confirmed() > now - max_lag_; }
  /// Every change that was acknowledged before this time has been touched.
  Time confirmed() const { return confirmed_.load(); }
  /// The same for every change that was committed, whether or not its OK had gone.
  Time synced() const { return synced_.load(); }

  /// Counts the privilege changes, and the lives, since a new one may have missed such a change.
  std::uint64_t privilege_epoch() const { return privilege_epoch_.load(); }
  /// Whether a connection that read its privileges at `when`, in `epoch`, is sure to have that epoch's:
  /// the change that ended the epoch may have been made up to max_lag before it was noted.
  bool settled_in(std::uint64_t epoch, Time when) const;

  /// Makes every stamp of another life stale, and those of this one from before `floor`. Positions may
  /// start again. The ledger is not current until it is confirmed.
  void begin_life(Life life, Position floor);
  void touch(Tag tag, Position position);
  void touch_everything(Position position);
  /// Call it before touching everything for the same change.
  void note_privilege_change(Time now);
  /// Every change up to `position` has been touched, and is visible on the server.
  void set_visible(Position position);
  /// See confirmed(). `asked` is when the sample that has now been passed was asked for.
  void confirm(Time asked);
  void set_synced(Time asked);
  /// No hits are served from a hold() until its release().
  void hold() { ++holds_; }
  void release() { --holds_; }

 private:
  std::size_t slot_of(Tag tag) const { return tag & (slots_.size() - 1); }

  const Clock::duration max_lag_;
  std::vector<std::atomic<Position>> slots_;
  std::atomic<Life> life_ = 0;
  std::atomic<std::uint64_t> turns_ = 0;  ///< Grows as each change of life starts and ends.
  std::atomic<Position> floor_ = 0;
  std::atomic<std::uint64_t> privilege_epoch_ = 0;
  std::atomic<int> holds_ = 0;
  // These move all the time, so they stay off the cache line of the rest.
  alignas(64) std::atomic<Position> visible_ = 0;
  alignas(64) std::atomic<Time> confirmed_ = Time::min();
  std::atomic<Time> synced_ = Time::min();
  std::array<std::atomic<Time>, 64> epoch_ends_{};
};

}  // namespace rowstash::cache
