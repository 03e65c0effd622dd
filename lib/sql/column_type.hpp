// The type of a column, of a table or of a result.
#pragma once

#include <string>
#include <vector>

#include "sql/collation.hpp"
#include "wire/value.hpp"

namespace rowstash::wire {
struct ResultColumn;
}

namespace rowstash::sql {

struct ColumnType {
  enum class Kind : std::uint8_t {
    other,  ///< MySQL's JSON, geometry, vectors, and MariaDB's UUID and INET types.
    integer,
    decimal,
    single,  ///< FLOAT
    real,    ///< DOUBLE
    bits,
    year,
    date,
    datetime,
    timestamp,
    time,
    text,    ///< CHAR, VARCHAR, TEXT, and their binary kin.
    choice,  ///< ENUM
    set,
  };
  /// The scale of a FLOAT or DOUBLE that was declared without one.
  static constexpr std::uint8_t floating = 31;

  Kind kind = Kind::other;
  std::string name;  ///< As DATA_TYPE has it: "mediumint". Empty for a result's column.
  bool is_unsigned = false;
  bool zerofill = false;
  bool fixed_length = false;   ///< CHAR or BINARY.
  bool compressed = false;     ///< MariaDB's COMPRESSED.
  std::uint8_t width = 0;      ///< The bits of an integer or a BIT.
  std::uint8_t precision = 0;  ///< The digits of a DECIMAL or a YEAR.
  std::uint8_t scale = 0;      ///< Digits after the point, of a number or of seconds.
  /// The most characters in a CHAR or VARCHAR; the most bytes in a TEXT, a binary string or a result's cell.
  std::uint32_t length = 0;
  std::string collation_name;  ///< Empty for a binary string, and for a result's column.
  Collation collation;
  /// Of an ENUM or a SET, in UTF-8. The catalog has '?' for a character that it cannot spell.
  std::vector<std::string> members;

  ColumnType() = default;
  /// From COLUMN_TYPE and COLLATION_NAME: "decimal(8,2) unsigned", or "enum('a','b')" and "latin1_bin".
  ColumnType(std::string_view declared, std::string_view collated);
  explicit ColumnType(std::string_view declared) : ColumnType(declared, {}) {}
  /// A result shows an ENUM or a SET as text, and does not tell the collation of text.
  static ColumnType of(const wire::ResultColumn& column);

  static Kind kind_of(wire::Type type);

  /// "utf8mb4", or empty.
  std::string_view character_set() const {
    return std::string_view(collation_name).substr(0, collation_name.find('_'));
  }
  bool is_binary_string() const {
    return kind == Kind::text && collation.charset == Collation::Charset::binary;
  }
  /// The range of an integer type.
  wire::Integer max() const { return (wire::Integer{1} << (is_unsigned ? width : width - 1)) - 1; }
  wire::Integer min() const { return is_unsigned ? 0 : -max() - 1; }

  bool operator==(const ColumnType&) const = default;
};

/// The bytes in which a row image holds this many digits of a DECIMAL, on one side of its point.
constexpr std::size_t decimal_size(std::size_t digits) {
  return digits / 9 * 4 + (digits % 9 + 1) / 2;
}

}  // namespace rowstash::sql
