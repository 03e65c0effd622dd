// A footprint as text: the probes that ask the server about it, and words for people.
#pragma once

#include "sql/footprint.hpp"
#include "wire/value.hpp"

namespace rowstash::sql {

/// Borrows all that it is made from. A probe is in the statement's own dialect, for the connection that sent
/// the statement. It may fail there, as where only a view's definer may read a table.
class FootprintText {
 public:
  /// `footprint` is of the scan's shape. Unless there is a parameter for each placeholder, none is known.
  FootprintText(const Footprint& footprint, const Scan& scan, std::span<const wire::Parameter> parameters)
      : footprint_(footprint), scan_(scan), parameters_(parameters) {}

  /// Gives one row: the constant and its COERCIBILITY(). Text that is not binary is compared under a column's
  /// collation only if that is 4 or more. Nothing for a constant that has no probed_type().
  std::optional<std::string> constant_probe(const Expression& constant) const;

  /// For a use with a far side. Gives at most `limit` rows: distinct values of the near side's column, as the
  /// bytes that CAST(... AS BINARY) makes of them. Unless there are `limit`, all that can matter are among
  /// them.
  std::optional<std::string> near_probe(const TableUse& use, std::size_t limit) const;

  /// One line for each use of a table.
  std::vector<std::string> describe() const;
  /// One of a use's conditions.
  std::string describe(const Predicate& condition, const Table& table) const;

 private:
  /// In a probe, a condition may be made weaker by leaving out what cannot be spelt, unless it is negated.
  enum class Style : std::uint8_t { words, weaker, exact };

  std::optional<std::string> spell(const Predicate& predicate, const Table& table, Style style) const;
  std::optional<std::string> spell(const Expression& constant, Style style) const;
  std::optional<std::string> parameter(std::size_t token) const;
  std::optional<std::string> rows_of(const TableUse& use, std::size_t depth) const;

  const Footprint& footprint_;
  const Scan& scan_;
  std::span<const wire::Parameter> parameters_;
};

}  // namespace rowstash::sql
