// Whether the changes that touched an entry's tags could have changed its result.
#pragma once

#include "cache/bound_read.hpp"
#include "cache/entry.hpp"
#include "cache/ledger.hpp"

namespace rowstash::cache {

/// The change that made an entry stale, and what kept it from being harmless. It holds no value of a row.
struct Culprit {
  enum class Obstacle : std::uint8_t {
    everything,    ///< A change to all tables, or a new life.
    not_kept,      ///< There is no history, or it began later.
    without_rows,  ///< The log does not have the rows.
    overrun,       ///< The history has dropped them.
    too_costly,    ///< Looking at them all would take longer than the read.
    columns_only,  ///< Only the rule of columns holds, where there may be warnings or sql_mode is odd.
    may_warn,      ///< The server may warn of the row.
    undecided,     ///< Only the server can tell whether the row meets `condition`.
    within_limit,  ///< It meets the conditions, and may sort among the rows of the result or before them.
    joins,         ///< It meets the conditions, and may have a partner in the join.
    matters,       ///< It meets the conditions, and no other rule applies.
  };

  Obstacle obstacle = Obstacle::everything;
  std::size_t use = 0;  ///< In the footprint.
  // From `columns_only` on:
  RowVerb verb = RowVerb::update;
  std::vector<std::size_t> columns;  ///< Those that an update changed.
  const sql::Predicate* condition = nullptr;
};

struct Look {
  enum class Outcome : std::uint8_t {
    harmless,  ///< Every change that the ledger knows of is harmless, and there is no other up to `through`.
    needs_probe,  ///< It may be harmless, given the server's answer to `probe`.
    needs_sync,   ///< It is harmless if the same is found once the log has been read past the entry's probes.
    stale,
  };

  Outcome outcome = Outcome::stale;
  Position through = 0;
  /// The result may have been another before some of these changes, if its read came after them.
  bool goes_only_forward = false;
  std::string probe;
  Culprit culprit;  ///< Unless it is harmless.
};

/// Looks at the changes after `from`, which may be before the entry's stamp: most changes that are harmless
/// to a result are also harmless to undo. It takes about as long as the entry's read did at most, within the
/// bounds below.
Look second_look(const BoundRead& read, const Entry& entry, Stamp from, const Ledger& ledger);
inline constexpr std::chrono::microseconds least_look_time{100}, most_look_time{10'000};

/// A probe for the near side of a join with more values than this tells nothing.
inline constexpr std::size_t most_near_values = 1000;
inline constexpr std::size_t largest_probe_answer = 64 << 10;
/// For one entry.
inline constexpr std::size_t most_probes = 4;

/// For people: "an update of price in shop.products: the row meets the conditions, and ...".
std::string describe(const Culprit& culprit, const BoundRead& read);

}  // namespace rowstash::cache
