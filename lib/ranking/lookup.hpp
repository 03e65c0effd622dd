// What to ask of a ranking's sorted sets, to answer a query.
#pragma once

#include "ranking/definition.hpp"
#include "ranking/query.hpp"

namespace rowstash::ranking {

/// A longer page goes to the server.
inline constexpr std::uint64_t max_page_members = 1000;

/// One end of a range of scores.
struct Bound {
  bool is_open = false;         ///< The score itself is outside the range.
  std::optional<double> score;  ///< Nothing for that of Lookup::member.
};

/// How rows of one score are ordered.
enum class Ties : std::uint8_t {
  unknown,  ///< As the server likes, or by what the set lacks. So a page that has a tie goes there.
  ascending_keys,
  descending_keys,
};

struct Lookup {
  Group group;
  std::optional<Bound> lower, upper;
  std::string member;
  /// Whether the subquery is sure to find no row if the set lacks `member`.
  bool member_may_lack = false;

  std::optional<shortcut::Window> page;  ///< Nothing for a count.
  bool descending = false;
  Ties ties = Ties::unknown;
};

/// Nothing unless this ranking can answer the query exactly. `in_utc` is of the connection's time zone.
std::optional<Lookup> plan_lookup(const Query& query, const Definition& definition, bool in_utc);

}  // namespace rowstash::ranking
