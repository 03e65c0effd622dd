// Maps a column's values, and the constants that they are compared with, onto the doubles of a sorted set.
// Two that have a double compare as the server compares them.
#pragma once

#include <limits>

#include "sql/value.hpp"

namespace rowstash::ranking {

/// NULL sorts before every value.
inline constexpr double null_score = -std::numeric_limits<double>::infinity();
/// Stands for a value that a double cannot hold. A set that has one tells only its size.
inline constexpr double inexact_score = std::numeric_limits<double>::infinity();

inline bool is_floating(const sql::ColumnType& type) {
  return type.kind == sql::ColumnType::Kind::single || type.kind == sql::ColumnType::Kind::real;
}

double score_of(const sql::Value& value);
/// The inverse, for a score that is neither of those two. Unknown for a type that only the server can spell.
sql::Value value_of(double score, sql::ColumnType::Kind type);

/// Nothing unless both servers compare the constant with an integer column as that integer, without a
/// warning.
std::optional<wire::Integer> exact_integer(const sql::Value& constant);
/// Nothing unless comparing scores with it is exact. `in_utc` is of the connection's time zone.
std::optional<double> bound_of(const sql::Value& constant, sql::ColumnType::Kind type, bool in_utc);

}  // namespace rowstash::ranking
