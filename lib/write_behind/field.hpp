// A column as a row's hash holds it, and which values the server is sure to store in it unchanged.
#pragma once

#include <optional>
#include <string>

#include "wire/value.hpp"

namespace rowstash::write_behind {

/// An exact number: `units` times ten to the power of minus `scale`.
struct Number {
  wire::Integer units = 0;
  unsigned scale = 0;

  /// From an optional sign, digits and at most one point. Nothing for more than 36 digits.
  static std::optional<Number> parse(std::string_view text);
  /// Nothing if digits would be lost, or be too many.
  std::optional<Number> at_scale(unsigned wanted) const;
  std::string text() const;
};

/// Redis's scripts count in doubles, so they add and compare only units of a smaller magnitude.
inline constexpr wire::Integer script_limit = 4'000'000'000'000'000;

/// The characters that survive a character set.
enum class Repertoire : std::uint8_t { none, ascii, basic_plane, unicode };
Repertoire repertoire_of(std::string_view character_set);
/// The smallest that holds this text. Nothing unless it is UTF-8 without a zero byte.
std::optional<Repertoire> repertoire_needed(std::string_view text);

/// A value in a statement.
struct Literal {
  enum class Kind : std::uint8_t { other, null, number, string, moment };
  Kind kind = Kind::other;
  std::string text;
  bool is_unsigned = false;  ///< It makes the server's arithmetic unsigned.

  static Literal of(const wire::Parameter& parameter);
};

/// A value in a hash: `stored_null`, a number's units, or else its text in UTF-8.
using Stored = std::string;
inline constexpr std::string_view stored_null{"\0", 1};
inline constexpr std::size_t max_value_size = 16 << 10;

struct Field {
  /// A column of kind `other` is left out of the hash, so only the server reads and writes it.
  enum class Kind : std::uint8_t { other, number, text, choice, date, datetime };

  std::string name;
  Kind kind = Kind::other;
  bool nullable = false;
  bool constrained = false;  ///< A key, a constraint or another column depends on it.
  bool has_default = false;  ///< A constant one.
  std::optional<Stored> default_value;

  unsigned scale = 0;  ///< Digits after the point, of a number or of seconds.
  wire::Integer min = 0, max = 0;

  Repertoire repertoire = Repertoire::none;
  std::size_t max_characters = 0, max_bytes = 0;
  bool trims = false;   ///< CHAR, which drops trailing spaces.
  std::string choices;  ///< An ENUM's members, each quoted and between commas.

  /// Nothing if the server might refuse the value, change it or warn of it. `client` is what the connection
  /// can send.
  std::optional<Stored> fit(const Literal& literal, Repertoire client) const;
  /// A number to add to this field or compare it with, in units below script_limit.
  std::optional<wire::Integer> operand(const Literal& literal) const;

  /// From and to the text that the server shows, of a value that is not NULL.
  std::optional<Stored> store(std::string_view text) const;
  std::string show(const Stored& stored) const;
};

}  // namespace rowstash::write_behind
