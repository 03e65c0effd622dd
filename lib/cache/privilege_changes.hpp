// When each account's privileges changed, which tells what a connection that read them at some time holds.
#pragma once

#include <atomic>
#include <mutex>
#include <span>
#include <unordered_map>
#include <vector>

#include "cache/stamp.hpp"

namespace rowstash::cache {

/// An account's epoch is the time between two changes that concern it. Thread-safe.
class PrivilegeChanges {
 public:
  /// A change to one more account than this counts as one to all.
  static constexpr std::size_t max_accounts = 16384;
  /// Of each account. A connection that slept through more has an epoch that cannot be told.
  static constexpr std::size_t max_changes = 64;

  /// A change may have been made up to `max_lag` before it is noted.
  explicit PrivilegeChanges(Clock::duration max_lag);

  /// Grows with every change. It takes no lock.
  std::uint64_t count() const { return count_.load(); }

  struct Epoch {
    enum class Kind : std::uint8_t {
      latest,   ///< No change has been noted since.
      earlier,  ///< All that read them in the epoch with this `start` got the same.
      unknown,  ///< A change came too close to tell whether it was before or after.
    };
    Kind kind = Kind::latest;
    Time start;
  };
  /// For privileges that the server read between `sent` and `answered`, of an account and its roles.
  Epoch epoch_of(std::span<const Tag> accounts, Time sent, Time answered) const;

  void note(std::span<const Tag> accounts, Time now);
  void note_all(Time now);

  /// Random. In a key, it keeps these epochs apart from another proxy's.
  std::uint64_t salt;

 private:
  using Times = std::vector<Time>;  ///< Oldest first.

  const Clock::duration max_lag_;
  std::atomic<std::uint64_t> count_ = 0;
  mutable std::mutex mutex_;
  Times of_all_;
  std::unordered_map<Tag, Times> of_account_;
  Time forgotten_until_ = Time::min();  ///< Changes to single accounts up to this time are no longer listed.
};

}  // namespace rowstash::cache
