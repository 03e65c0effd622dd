// What this proxy knows of the change log: the last position at which each tag changed.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <optional>
#include <span>
#include <vector>

#include "cache/flushes.hpp"
#include "cache/history.hpp"
#include "cache/last_changes.hpp"
#include "cache/privilege_changes.hpp"

namespace rowstash::cache {

/// Why hits must stop.
enum class HitPause : std::uint8_t {
  contact,  ///< The server or its log does not answer, so there may be changes that nobody here knows of.
  change,   ///< A change is known of, and the ledger lacks it.
};

/// A change log writes it and every connection reads it. It is thread-safe, and a read takes no lock,
/// but calls to begin_life() must not overlap each other or a touch of the life that they end.
class Ledger {
 public:
  static constexpr std::size_t default_slots = std::size_t{1} << 20;

  /// `slots` is a power of two, for the tags of rows. One that shares a slot with a touched tag counts as
  /// touched if rows of its own table have changed. The other tags are told apart.
  explicit Ledger(Clock::duration max_lag, std::size_t slots = default_slots, std::size_t history_bytes = 0);

  /// The rows behind the touches, under a lock of their own. Only the binary log begins a life in it.
  History& history() { return history_; }
  const History& history() const { return history_; }

  Flushes& flushes() { return flushes_; }
  const Flushes& flushes() const { return flushes_; }

  Stamp stamp() const;
  /// Whether the stamp is of this life, and none of the tags has changed since.
  bool fresh(Stamp stamp, std::span<const Tag> tags) const;
  /// The same for tags of definitions and accounts, but for the life. Rows cannot excuse a change to one.
  bool definitions_unchanged(Stamp stamp, std::span<const Tag> tags) const {
    const auto unchanged = [&](Tag tag) { return definitions_.of(tag) <= stamp.position; };
    return follows_definitions(stamp) || std::all_of(tags.begin(), tags.end(), unchanged);
  }
  /// Whether that holds for all such tags.
  bool follows_definitions(Stamp stamp) const { return last_definition_.load() <= stamp.position; }
  /// The server whose log this life is of.
  ServerId server() const { return server_.load(); }
  /// The memory that fresh() reads for a tag, so that it can be fetched ahead.
  const void* place_of(Tag tag) const {
    return is_of_rows(tag) ? &slots_[slot_of(tag)] : tables_.place_of(tag);
  }
  /// Whether hits may be served: the log was known to be complete less than max_lag ago.
  bool current(Time now) const { return pauses_.load() == 0 && confirmed() > now - max_lag_; }
  /// The same for a time at which the server could still be reached, whatever its loss has paused since.
  bool was_current(Time then) const { return pauses_.load() < change_pause && confirmed() > then - max_lag_; }
  Clock::duration max_lag() const { return max_lag_; }
  bool has_paused_hits() const { return pauses_.load() != 0; }
  /// Every change that was acknowledged before this time has been touched.
  Time confirmed() const { return confirmed_.load(); }
  /// The same for every change that was committed, whether or not its OK had gone.
  Time synced() const { return synced_.load(); }

  /// When the last write ended that was acknowledged here without waiting for the log, is not yet synced, and
  /// may concern an object with one of these definition tags.
  std::optional<Time> unheard(std::span<const Tag> objects) const {
    return last_unheard_.load() < synced() ? std::nullopt : find_unheard(objects);
  }
  /// The same for a reader whose own last write ended at `own_write`. A writer also sees all that was
  /// committed before its write, such as a trigger that the catalog lacked.
  std::optional<Time> unheard(std::span<const Tag> objects, Time own_write) const {
    return std::max(unheard(objects), own_write >= synced() ? std::optional(own_write) : std::nullopt);
  }
  /// Whether nothing has been read for a while, so that the log may be polled less often.
  bool is_idle(Time now) const { return now > last_read_.load() + std::chrono::seconds(2); }

  /// Counts the privilege changes, and the lives, since a new one may have missed such a change.
  std::uint64_t privilege_epoch() const { return privileges_.count(); }
  /// Note a change here before touching its tags.
  PrivilegeChanges& privileges() { return privileges_; }
  const PrivilegeChanges& privileges() const { return privileges_; }

  /// Makes every stamp of another life stale, and those of this one from before `floor`. Positions may
  /// start again. The ledger is not current until it is confirmed.
  void begin_life(Life life, Position floor, ServerId server = 0, Time now = Clock::now());
  void touch(Tag tag, Position position);
  void touch_definition(Tag tag, Position position);
  void touch_everything(Position position);
  /// Every change up to `position` has been touched, and is visible on the server.
  void set_visible(Position position);
  /// See confirmed(). `asked` is when the sample that has now been passed was asked for.
  void confirm(Time asked);
  void set_synced(Time asked);
  /// Without an object, the write may have changed anything.
  void note_unheard(std::optional<Tag> object, Time ended);
  void note_read(Time now) { last_read_ = now; }
  /// No hits are served from each pause_hits() until its resume_hits().
  void pause_hits(HitPause cause) { pauses_ += weight_of(cause); }
  void resume_hits(HitPause cause) { pauses_ -= weight_of(cause); }

 private:
  static constexpr int change_pause = 1 << 16;
  static constexpr std::size_t unheard_slots = 1024;

  static int weight_of(HitPause cause) { return cause == HitPause::change ? change_pause : 1; }
  std::optional<Time> find_unheard(std::span<const Tag> objects) const;

  static bool is_of_rows(Tag tag) { return (tag & row_bit) != 0; }
  /// Stands for all the tags of rows that the same table has.
  static Tag any_row_like(Tag tag) { return tag & (table_bits | row_bit); }
  std::size_t slot_of(Tag tag) const { return tag & (slots_.size() - 1); }

  const Clock::duration max_lag_;
  std::vector<std::atomic<Position>> slots_;
  std::atomic<Life> life_ = 0;
  std::atomic<std::uint64_t> turns_ = 0;  ///< Grows as each change of life starts and ends.
  std::atomic<Position> floor_ = 0;
  std::atomic<ServerId> server_ = 0;
  std::atomic<Position> last_definition_ = 0;
  std::atomic<int> pauses_ = 0;
  PrivilegeChanges privileges_;
  LastChanges tables_;  ///< The tags of tables and columns, and any_row_like().
  LastChanges definitions_;
  // These move all the time, so they stay off the cache line of the rest.
  alignas(64) std::atomic<Position> visible_ = 0;
  alignas(64) std::atomic<Time> confirmed_ = Time::min();
  std::atomic<Time> synced_ = Time::min();
  std::atomic<Time> last_unheard_{};
  alignas(64) std::atomic<Time> last_read_ = Clock::now();
  std::atomic<Time> all_unheard_{};
  std::array<std::atomic<Time>, unheard_slots> unheard_{};
  alignas(64) History history_;
  Flushes flushes_;
};

}  // namespace rowstash::cache
