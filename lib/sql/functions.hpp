// The operators and built-in functions whose results can be told without the server.
#pragma once

#include <span>

#include "sql/text.hpp"
#include "sql/value.hpp"

namespace rowstash::sql {

/// The result of a sign such as "+" or "div", or of a function such as "lower", in lower case. "-" may have
/// one operand. It is unknown for what is not among operations(), and wherever the server might warn, fail or
/// differ.
Value apply(std::string_view name, std::span<const Value> operands, TimeZone zone);

/// A constant day or time, plus `count` times the unit of an INTERVAL. Unknown unless all three are plain.
Value add_interval(const Value& start, const Value& count, std::string_view unit);

/// Whether the operator turns any number into an integer, and so warns or fails if that is out of range.
inline bool gives_integer(std::string_view name) {
  return among(name, "div & | ^ << >>");
}

/// Whether a column's text matches a constant pattern. Nothing if only the server can tell.
std::optional<bool> matches_like(const Value& subject, const Value& pattern, char escape);

/// The one value of this type that can equal the constant, if there surely is no other but by its collation.
std::optional<Value> as_held(const Value& constant, const ColumnType& type);

/// Whether a column of this type would store the constant as it is, and not round, cut or pad it.
bool is_storable(const Value& constant, const ColumnType& type);

/// Bytes that are alike for all values of this type that equal the one held, which is not NULL. Nothing if
/// there are none, as for text that its collation may equate with other letters.
std::optional<std::string> equality_key(const Value& held, const ColumnType& type);
/// Whether most values of this type have one.
bool has_equality_keys(const ColumnType& type);

}  // namespace rowstash::sql
