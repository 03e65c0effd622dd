// The one place that says whether an entry may answer a read now.
#pragma once

#include "cache/entry.hpp"
#include "cache/ledger.hpp"

namespace rowstash::cache {

class Review;

/// What a read's key and tags were derived under. Another connection may since have filled under newer ones.
struct Basis {
  std::uint64_t privilege_epoch = 0;
  std::uint64_t catalog_version = 0;
  bool operator==(const Basis&) const = default;
};

/// What one read of one connection asks of an entry.
struct Demand {
  std::string_view key;
  std::span<const Tag> tags;
  Clock::duration ttl{};
  Basis basis;
  /// The answer must show every change that was committed anywhere by this time.
  std::optional<Time> barrier;
  /// The entry's read must have come after this time, as the change log lacks writes that bypass the proxies.
  std::optional<Time> read_after;
  /// The answer must equal a snapshot, which the server took after this stamp and by the barrier.
  std::optional<Stamp> snapshot;
  /// The tags of what the statement is defined by, and of the connection's account.
  std::span<const Tag> definitions, accounts;
  /// Without it there is no second look, and a touched tag that none has cleared makes the entry stale.
  Review* review = nullptr;
  /// An entry younger than this may answer whatever has been written, if it was read after `own_write`.
  Clock::duration max_stale{};
  Time own_write{};
  /// The answer must show a write through this proxy that ended then, unless max_stale excuses it.
  std::optional<Time> unheard;
  /// The server has been out of reach since this time, and if_down allows what could have been served then.
  std::optional<Time> contact_lost;
  Time snapshot_after{};  ///< The server took `snapshot` after this time.
  /// For a result with full-text scores: it must follow the server's estimates of rows as of this time or
  /// later.
  std::optional<Time> scored_after;
  /// The entry was computed for this very read, from rows that had all that was committed when it was
  /// `created`.
  bool is_computed_for_it = false;
};

enum class Verdict : std::uint8_t {
  serve,
  serve_old,       ///< Its data may have changed, but max_stale or if_down allows that.
  unsynced,        ///< It is fresh as far as the log has been read, which is not far enough for this demand.
  unscored,        ///< It is fresh if the server's estimates of rows are still its own.
  other_snapshot,  ///< It is fresh, but may differ from the demand's snapshot.
  other_key,
  expired,
  lagging,  ///< The log is too far behind to vouch for any entry.
  changed,
  unproven,  ///< It has changed, unless the answer to the probe in the review's last look shows otherwise.
};

/// Whether a connection that is in no snapshot and behind no barrier could be served the entry.
constexpr bool is_fresh(Verdict verdict) {
  return verdict <= Verdict::other_snapshot;
}

/// `catalog_version` was read after the entry was found, and `now` after the read arrived.
Verdict judge(const Entry& entry, const Demand& demand, const Ledger& ledger, std::uint64_t catalog_version,
              Time now);

/// Whether the entry is in the last tenth of its life, when one reader refreshes it.
inline bool near_expiry(const Entry& entry, Clock::duration ttl, Time now) {
  const Time end = std::min(entry.expires, entry.created + ttl);
  return now >= end - (end - entry.created) / 10;
}

/// The same, for one that max_stale is about to stop serving. The refresh should end before that.
inline bool near_max_stale(const Entry& entry, Clock::duration max_stale, Time now) {
  const Time end = std::min(entry.expires, entry.created + max_stale);
  return now >= end - std::min<Clock::duration>(max_stale / 2, max_stale / 10 + 2 * entry.cost);
}

}  // namespace rowstash::cache
