// A configured ranking in the terms of one catalog, and how it names rows and groups in Redis.
#pragma once

#include "changes/row_changes.hpp"
#include "policy/config.hpp"
#include "ranking/score.hpp"

namespace rowstash::ranking {

/// One of a ranking's sorted sets.
struct Group {
  std::string name;
  /// Texts that a collation may take for equal share a set, which answers only while it has one spelling.
  std::string spelling;

  bool operator==(const Group&) const = default;
};

/// Holds the rows whose text may equal any other under its collation. While it exists, no group answers.
inline constexpr std::string_view unclear_group = "unclear";

/// A row enters a set, moves within it, or leaves it.
struct MemberChange {
  Group group;
  std::string member;
  std::optional<double> score;  ///< Nothing if it leaves.

  bool operator==(const MemberChange&) const = default;
};

/// It borrows the catalog's table.
struct RankedTable {
  const sql::Table* table = nullptr;
  std::size_t score = 0;  ///< An index into the table's columns, as is `group`.
  std::optional<std::size_t> group;
  /// The primary key is one text column, so members are not in its order. Otherwise it is all integers.
  bool text_key = false;
  std::string fault;  ///< Why the table cannot be ranked. Unless it is empty, the rest means nothing.

  static RankedTable of(const policy::Ranking& ranking, const sql::Catalog& catalog);

  sql::ColumnType::Kind score_type() const { return table->columns[score].type.kind; }
  /// The key, the score and the group.
  std::vector<std::size_t> columns_used() const;
  /// Differs between definitions whose sets cannot stand in for each other. It has no space.
  std::string signature() const;
  /// For a row with a value in the key, score and group columns.
  MemberChange change_for(std::span<const sql::Value> row) const;
  /// The set of the rows whose group equals this; nothing if that cannot be told.
  std::optional<Group> group_for(const sql::Value& constant) const;
};

/// The only set of a ranking without groups.
inline constexpr const char* whole_group = "all";

/// Appends one column of an integer key, so that members sort as their keys do.
void put_key_part(std::string& member, wire::Integer value);
wire::Integer key_part(std::string_view member, std::size_t index);

/// Whether a text can stand between quotes as it is, in every dialect and character set.
bool is_plain_text(std::string_view text);

}  // namespace rowstash::ranking
