// What is known of how the server compares strings under a collation.
#pragma once

#include <cstdint>
#include <string_view>

namespace rowstash::sql {

/// How one value stands to another.
enum class Order : std::uint8_t {
  less,
  equal,
  greater,
  unequal,  ///< They differ, but which comes first is not known.
  null,     ///< One of them is NULL.
  unknown,  ///< Only the server can tell.
};

template <typename Item>
Order order_between(const Item& a, const Item& b) {
  return a < b ? Order::less : b < a ? Order::greater : Order::equal;
}

struct Collation {
  enum class Charset : std::uint8_t {
    unknown,  ///< Not even ASCII may stand for itself.
    binary,
    utf8,  ///< utf8mb3 or utf8mb4.
    latin1,
    ascii,  ///< Nothing is known of a string from its first byte that is not ASCII.
  };
  /// What makes printable ASCII characters equal, and how they sort.
  enum class Rule : std::uint8_t {
    unknown,
    bytes,         ///< By their bytes, as are all other characters.
    upper_case,    ///< By the bytes of their upper case.
    unicode_ci,    ///< Space, punctuation, digits, letters; case is ignored.
    unicode_cs,    ///< The same, but case breaks ties.
    unordered_ci,  ///< Case is ignored, and the order is not known.
    unordered_cs,
  };

  Charset charset = Charset::unknown;
  Rule rule = Rule::unknown;
  bool pads = true;      ///< Trailing spaces are ignored.
  std::uint32_t id = 0;  ///< Alike for collations of one name.

  /// From a name such as "utf8mb4_general_ci" or "binary". The name of a character set gives no rule.
  static Collation named(std::string_view name);
  /// From the number in a result's column definition, which tells only the encoding of the cells.
  static Collation of_cells(std::uint16_t number);
  /// That of a statement's strings, from @@character_set_client and @@collation_connection.
  static Collation of_literals(std::string_view client, std::string_view connection);

  bool ignores_case() const {
    return rule == Rule::upper_case || rule == Rule::unicode_ci || rule == Rule::unordered_ci;
  }
  bool operator==(const Collation&) const = default;
};

/// `same_charset` says that bytes beyond ASCII mean the same in both strings.
Order compare_text(std::string_view a, std::string_view b, const Collation& collation, bool same_charset);

}  // namespace rowstash::sql
