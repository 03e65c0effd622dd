#include "sql/dialect.hpp"

#include <charconv>

#include "sql/text.hpp"

namespace rowstash::sql {
namespace {

Encoding encoding_of(std::string_view character_set) {
  if (among(character_set, "utf8mb4 utf8mb3 utf8")) return Encoding::utf8;
  if (among(character_set, "gbk gb18030")) return Encoding::gbk;
  if (among(character_set, "sjis cp932")) return Encoding::sjis;
  if (among(character_set, "ujis eucjpms euckr gb2312")) return Encoding::euc;
  if (same_word(character_set, "big5")) return Encoding::big5;
  if (same_word(character_set, "swe7")) return Encoding::swe7;
  return Encoding::single_byte;
}

}  // namespace

ServerVersion ServerVersion::parse(std::string_view text) {
  constexpr std::string_view for_old_replicas = "5.5.5-";
  const bool disguised = text.starts_with(for_old_replicas);
  if (disguised) text.remove_prefix(for_old_replicas.size());
  ServerVersion version;
  version.flavor =
      disguised || text.find("MariaDB") != std::string_view::npos ? Flavor::mariadb : Flavor::mysql;
  for (int part = 0; part < 3; ++part) {
    std::uint8_t value = 0;
    text.remove_prefix(std::from_chars(text.data(), text.data() + text.size(), value).ptr - text.data());
    if (text.starts_with('.')) text.remove_prefix(1);
    version.number = version.number * 100 + value;
  }
  return version;
}

Dialect Dialect::of(ServerVersion server, std::string_view sql_mode, std::string_view character_set) {
  std::string modes(sql_mode);
  std::replace(modes.begin(), modes.end(), ',', ' ');
  const bool mariadb = server.flavor == Flavor::mariadb;
  // The server spells out what a mode such as ANSI or ORACLE implies.
  return {.server = server,
          .encoding = encoding_of(character_set),
          .ansi_quotes = among("ANSI_QUOTES", modes),
          .backslash_escapes = !among("NO_BACKSLASH_ESCAPES", modes),
          .pipes_concatenate = among("PIPES_AS_CONCAT", modes),
          .high_not = among("HIGH_NOT_PRECEDENCE", modes),
          .oracle = mariadb && among("ORACLE", modes),
          .bracket_quotes = mariadb && among("MSSQL", modes)};
}

bool is_pair(Encoding encoding, char first, char second) {
  const auto within = [](char c, int low, int high) {
    return static_cast<unsigned char>(c) >= low && static_cast<unsigned char>(c) <= high;
  };
  const bool like_ascii = within(second, 0x40, 0x7E);
  switch (encoding) {
    case Encoding::gbk:
      return within(first, 0x81, 0xFE) && (like_ascii || within(second, 0x80, 0xFE));
    case Encoding::big5:
      return within(first, 0xA1, 0xF9) && (like_ascii || within(second, 0xA1, 0xFE));
    case Encoding::sjis:
      return (within(first, 0x81, 0x9F) || within(first, 0xE0, 0xFC)) &&
             (like_ascii || within(second, 0x80, 0xFC));
    default:
      return false;
  }
}

}  // namespace rowstash::sql
