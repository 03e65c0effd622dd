// Maps a column's values, and the constants that they are compared with, onto the doubles of a sorted set.
// Two that have a double compare as the server compares them.
#pragma once

#include <limits>

#include "changes/row_changes.hpp"
#include "wire/result_set.hpp"

namespace rowstash::ranking {

enum class ScoreType : std::uint8_t { integer, decimal, single, real, date, datetime, timestamp, time };

/// From the catalog's name of a type.
std::optional<ScoreType> score_type(std::string_view type);

/// NULL sorts before every value.
inline constexpr double null_score = -std::numeric_limits<double>::infinity();
/// Stands for a value that a double cannot hold. A set that has one tells only its size.
inline constexpr double inexact_score = std::numeric_limits<double>::infinity();

double score_of(const sql::Value& value, ScoreType type);

/// A literal or an argument of a statement.
struct Constant {
  enum class Kind : std::uint8_t {
    number,    ///< A numeric literal, or an argument of an integer type.
    real,      ///< An argument of type DOUBLE or DECIMAL.
    string,    ///< Printable ASCII, without quotes.
    temporal,  ///< An argument of a date's type.
  };
  Kind kind = Kind::number;
  std::string text;

  /// Nothing unless both servers compare it with an integer column as that integer, without a warning.
  std::optional<wire::Integer> integer() const;
};

/// Nothing unless comparing scores with it is exact. `in_utc` is of the connection's time zone.
std::optional<double> bound_of(const Constant& constant, ScoreType type, bool in_utc);

/// A cell as the server would send it in this column, or nothing if only the server can spell it.
std::optional<std::string> integer_cell(wire::Integer value, const wire::Column& column, bool binary);
/// The same for a score that is neither null_score nor inexact_score.
std::optional<std::string> score_cell(double score, ScoreType type, const wire::Column& column, bool binary);

}  // namespace rowstash::ranking
