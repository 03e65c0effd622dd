// What would have spared the server one miss.
#pragma once

#include <optional>
#include <string_view>

#include "cache/stamp.hpp"
#include "policy/policy.hpp"

namespace rowstash::advice {

/// The changes that can be advised.
enum class Tuning : std::uint8_t {
  ttl,
  memory,
  row_memory,
  history,
  binary_log,
  relaxed,
  max_stale,
  pool,
  replicas,
  none,  ///< No setting would have helped.
};

/// What the change log tells of a write.
enum class Logged : std::uint8_t { rows, statements, no_binary_log };

/// What a lookup learnt about a miss, beyond its reason.
struct Clues {
  /// What made the earlier result stale.
  enum class Change : std::uint8_t {
    rows,          ///< Or it is not known.
    without_rows,  ///< The log does not have them.
    forgotten,     ///< The history does not have them.
    definition,    ///< DDL, a privilege change, a purge or a new life.
  };

  std::optional<cache::Clock::duration> age;  ///< Of the earlier result of this read, if there was one.
  bool same_rows = false;                     ///< As that result's.
  std::uint64_t bytes_since = 0;              ///< What has been filled since it.
  std::uint64_t row_bytes = 0;  ///< If set, it would have been computed with this much memory for rows.
  Change change = Change::rows;
  bool after_own_write = false;  ///< The connection has written one of its tables since.
  bool only_snapshot = false;  ///< A fresh result was in hand, and relaxed transactions would have served it.
  bool has_moment = false;     ///< One of its values looks like a time of day or a Unix time.
  bool suits_replica = false;  ///< One had all that matters to it, and `replicas` is not set.
};

struct Miss {
  std::string_view code;  ///< Of a session::Reason or of an sql::Refusal.
  policy::Policy policy;
  Clues clues;
  bool drifts = false;  ///< It reads the clock, so only max_stale lets it be cached.
};

struct Diagnosis {
  std::string_view remedy;  ///< The cause and what to change. Empty where the statement's refusal says that.
  std::optional<Tuning> cure;
};

Diagnosis diagnose(const Miss& miss, Logged logged);

}  // namespace rowstash::advice
