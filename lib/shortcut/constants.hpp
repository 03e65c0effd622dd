// The values that one statement gives to the literals of its shape's tree.
#pragma once

#include "sql/tree.hpp"
#include "sql/value.hpp"

namespace rowstash::shortcut {

/// What a LIMIT clause keeps.
struct RowRange {
  std::uint64_t offset = 0, count = 0;

  /// It never overflows.
  std::uint64_t end() const { return count > UINT64_MAX - offset ? UINT64_MAX : offset + count; }
};

/// It borrows the scan and the parameters.
struct Constants {
  const sql::Scan& scan;
  std::span<const wire::Parameter> parameters;

  /// Of a literal, a parameter, or a number after a minus sign. Anything else is unknown, and so are
  /// hexadecimal and bit literals. Text has no collation.
  sql::Value value(const sql::Expression& node) const;
  /// Of digits, or of an argument of an integer type that is not negative.
  std::optional<std::uint64_t> count(const sql::Expression& node) const;
  /// All rows if the block has no LIMIT. Nothing unless that is one or two counts.
  std::optional<RowRange> limit(const sql::QueryBlock& block) const;

  /// As it was written. The range is not empty.
  std::string_view text(sql::Range tokens) const;
};

}  // namespace rowstash::shortcut
