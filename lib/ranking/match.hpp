// Matches the reads of one table that a ranking can answer, and says what to ask of its sorted sets:
//
//   SELECT {COUNT(*) [+ n] | * | column, ...} FROM table [WHERE condition AND ...] [ORDER BY column, ...]
//   [LIMIT ...]
//
// A condition compares the group or the score with a constant, or the score with (SELECT score FROM table
// WHERE key = constant AND ...).
#pragma once

#include "ranking/ranked_table.hpp"
#include "shortcut/constants.hpp"

namespace rowstash::ranking {

/// A longer page goes to the server.
inline constexpr std::uint64_t max_page_members = 1000;

/// One end of a range of scores.
struct ScoreBound {
  bool is_open = false;         ///< The score itself is outside the range.
  std::optional<double> score;  ///< Nothing for that of SetQuery::member.
};

/// How rows of one score are ordered.
enum class Ties : std::uint8_t {
  unknown,  ///< As the server likes, or by what the set lacks. So a page that has a tie goes there.
  ascending_keys,
  descending_keys,
};

struct SetQuery {
  Group group;
  std::optional<ScoreBound> lower, upper;
  std::string member;
  /// Whether the subquery is sure to find no row if the set lacks `member`.
  bool member_may_lack = false;

  std::optional<shortcut::RowRange> page;  ///< Nothing for a count.
  bool descending = false;
  Ties ties = Ties::unknown;
};

/// A read, and how a ranking answers it. It borrows the statement's text.
struct Match {
  RankedTable ranked;
  SetQuery query;
  std::uint64_t count_plus = 0;      ///< What is added to a count.
  std::vector<std::size_t> columns;  ///< Of a page, as indexes into the table's.
  std::string_view select_text, from_text;
  std::string_view qualifier;  ///< The table's alias or name, as it was written.
};

/// Nothing unless this ranking can answer the read exactly. `in_utc` is of the connection's time zone.
std::optional<Match> match_read(const sql::Tree& tree, const shortcut::Constants& constants,
                                RankedTable ranked, bool in_utc);

}  // namespace rowstash::ranking
