#include "sql/collation.hpp"

#include "sql/text.hpp"

namespace rowstash::sql {
namespace {

using Charset = Collation::Charset;
using Rule = Collation::Rule;

Charset charset_named(std::string_view name) {
  if (name == "binary") return Charset::binary;
  if (among(name, "utf8mb4 utf8mb3 utf8")) return Charset::utf8;
  if (name == "latin1") return Charset::latin1;
  return name.empty() || among(name, "ucs2 utf16 utf16le utf32 swe7 filename") ? Charset::unknown
                                                                               : Charset::ascii;
}

// Collations for a language are left out, since some equate I with J, or U with V.
Rule rule_named(std::string_view charset, std::string_view rest) {
  if (!among(charset, "utf8mb4 utf8mb3 utf8 latin1 ascii")) return Rule::unknown;
  if (among(rest, "bin nopad_bin 0900_bin")) return Rule::bytes;
  if (charset == "latin1" && among(rest, "swedish_ci swedish_nopad_ci")) return Rule::upper_case;
  if (among(rest, "general_ci general_nopad_ci"))
    return charset == "latin1" ? Rule::unordered_ci : Rule::upper_case;
  if (rest == "general_cs") return Rule::unordered_cs;
  if (among(rest,
            "unicode_ci unicode_nopad_ci unicode_520_ci unicode_520_nopad_ci 0900_ai_ci 0900_as_ci "
            "uca1400_ai_ci uca1400_as_ci"))
    return Rule::unicode_ci;
  return among(rest, "0900_as_cs uca1400_as_cs") ? Rule::unicode_cs : Rule::unknown;
}

/// Of two printable characters that differ in more than case.
Order order_of_characters(char a, char b, Rule rule) {
  if (rule == Rule::upper_case) {
    const auto upper = [](char c) { return c >= 'a' && c <= 'z' ? c - ('a' - 'A') : c; };
    return order_between(upper(a), upper(b));
  }
  if (rule != Rule::unicode_ci && rule != Rule::unicode_cs) return Order::unequal;
  // The order among punctuation differs between versions of Unicode.
  const auto rank = [](char c) {
    return is_digit(c) || (lower(c) >= 'a' && lower(c) <= 'z') ? int{lower(c)} : c == ' ' ? 0 : 1;
  };
  return rank(a) == rank(b) ? Order::unequal : order_between(rank(a), rank(b));
}

}  // namespace

Collation Collation::named(std::string_view name) {
  const std::size_t split = std::min(name.find('_'), name.size());
  const std::string_view charset = name.substr(0, split),
                         rest = name.substr(std::min(split + 1, name.size()));
  Collation made{charset_named(charset), name == "binary" ? Rule::bytes : rule_named(charset, rest)};
  made.pads = name != "binary" && rest.find("nopad") == std::string_view::npos && !rest.starts_with("0900");
  made.id = static_cast<std::uint32_t>(std::hash<std::string_view>{}(name));
  return made;
}

Collation Collation::of_cells(std::uint16_t number) {
  switch (number) {
    case 63:
      return named("binary");
    case 8:
      return named("latin1");
    case 11:
      return named("ascii");
    default:
      const bool utf8 = number == 33 || number == 45 || number == 46 || number == 83 || number == 255 ||
                        (number >= 192 && number <= 215) || (number >= 224 && number <= 247);
      return utf8 ? named("utf8mb4") : Collation{};
  }
}

Collation Collation::of_literals(std::string_view client, std::string_view connection) {
  Collation made = named(connection);
  if (connection.substr(0, connection.find('_')) == client) return made;
  // The server converts a string from the one to the other.
  const bool keeps_ascii = made.charset != Charset::unknown && charset_named(client) != Charset::unknown;
  return {keeps_ascii ? Charset::ascii : Charset::unknown, Rule::unknown, made.pads, made.id};
}

Order compare_text(std::string_view a, std::string_view b, const Collation& collation, bool same_charset) {
  const Rule rule = collation.rule;
  if (collation.charset == Charset::unknown) return Order::unknown;
  if (a == b && (same_charset || is_ascii(a))) return Order::equal;
  if (rule == Rule::unknown) return Order::unknown;

  bool differ_in_case = false;
  for (std::size_t i = 0; i < std::max(a.size(), b.size()); ++i) {
    const bool ended = i >= a.size() || i >= b.size();
    if (ended && collation.charset == Charset::binary) return order_between(a.size(), b.size());
    const char x = i < a.size() ? a[i] : ' ', y = i < b.size() ? b[i] : ' ';
    if (!same_charset && (is_high(x) || is_high(y))) return Order::unknown;
    if (x == y) continue;
    // Without padding the shorter comes first, but an index on a CHAR column pads all the same.
    const bool in_padding =
        ended || (!collation.pads && collation.charset != Charset::binary && (x == ' ' || y == ' '));
    if (in_padding && !(is_printable(x) && is_printable(y)) &&
        !(rule == Rule::bytes && (is_high(x) || is_high(y))))
      return Order::unknown;
    if (rule == Rule::bytes) return order_between(static_cast<std::uint8_t>(x), static_cast<std::uint8_t>(y));
    // Other characters may equal these, or be ignored.
    if (!is_printable(x) || !is_printable(y)) return Order::unknown;
    if (lower(x) != lower(y)) return order_of_characters(x, y, rule);
    differ_in_case = true;
  }
  if (differ_in_case && !collation.ignores_case()) return Order::unequal;
  return collation.pads || a.size() == b.size() ? Order::equal : Order::unknown;
}

}  // namespace rowstash::sql
