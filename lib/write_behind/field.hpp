// A column as a row's hash holds it, and which values the server is sure to store in it unchanged.
#pragma once

#include "sql/catalog.hpp"
#include "sql/value.hpp"

namespace rowstash::write_behind {

/// Redis's scripts count in doubles, so they add and compare only units of a smaller magnitude.
inline constexpr wire::Integer script_limit = 4'000'000'000'000'000;

/// The characters that survive a character set.
enum class Repertoire : std::uint8_t { none, ascii, basic_plane, unicode };
Repertoire repertoire_of(std::string_view character_set);
/// The smallest that holds this text. Nothing unless it is UTF-8 without a zero byte.
std::optional<Repertoire> repertoire_needed(std::string_view text);

/// A value in a hash: `stored_null`, a number in units of its column's last digit, or else text in UTF-8.
using Stored = std::string;
inline constexpr std::string_view stored_null{"\0", 1};
inline constexpr std::size_t max_value_size = 16 << 10;

struct Field : sql::Column {
  explicit Field(const sql::Column& column);

  bool is_held = false;  ///< Otherwise it is left out of the hash, so only the server reads and writes it.
  bool constrained = false;        ///< A key, a constraint or another column depends on it.
  wire::Integer min = 0, max = 0;  ///< Of a number, in units.

  bool is_number() const { return max != 0; }
  bool is_text() const { return is_held && type.kind == sql::ColumnType::Kind::text; }

  /// Nothing if the server might refuse the value, change it or warn of it. `client` is what the connection
  /// can send.
  std::optional<Stored> fit(const sql::Value& value, Repertoire client) const;
  /// What an insert that leaves it out stores, if that is known.
  std::optional<Stored> stored_default() const;
  /// A number to add to this field or compare it with, in units below script_limit.
  std::optional<wire::Integer> operand(const sql::Value& value) const;

  /// From and to the text that the server shows, of a value that is not NULL.
  std::optional<Stored> store(std::string_view text) const;
  std::string show(const Stored& stored) const;
};

}  // namespace rowstash::write_behind
