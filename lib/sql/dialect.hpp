// What decides how a server splits a statement into tokens.
#pragma once

#include <cstdint>
#include <string_view>

namespace rowstash::sql {

enum class Flavor : std::uint8_t { mariadb, mysql };

struct ServerVersion {
  Flavor flavor = Flavor::mariadb;
  std::uint32_t number = 0;  ///< As in executable comments: 101119 for 10.11.19.

  /// From VERSION() or a greeting, where MariaDB may put "5.5.5-" first.
  static ServerVersion parse(std::string_view text);
  bool operator==(const ServerVersion&) const = default;
};

/// Character sets, grouped by what the lexer must know of them.
enum class Encoding : std::uint8_t {
  utf8,
  single_byte,  ///< Some of these have a space among their high bytes.
  euc,          ///< Several bytes a character, none of which looks like punctuation.
  // In these a character's second byte may look like a backslash or a backtick.
  gbk,  ///< gb18030 too.
  big5,
  sjis,  ///< cp932 too.
  swe7,  ///< Has letters where ASCII has punctuation.
};

struct Dialect {
  ServerVersion server;
  Encoding encoding = Encoding::utf8;
  bool ansi_quotes = false;
  bool backslash_escapes = true;
  bool pipes_concatenate = false;
  bool high_not = false;  ///< HIGH_NOT_PRECEDENCE
  bool oracle = false;
  bool bracket_quotes = false;  ///< MSSQL

  /// From a connection's @@sql_mode and @@character_set_client.
  static Dialect of(ServerVersion server, std::string_view sql_mode, std::string_view character_set);
  bool operator==(const Dialect&) const = default;
};

/// Whether two bytes are one character whose second byte must not be taken for ASCII.
bool is_pair(Encoding encoding, char first, char second);

}  // namespace rowstash::sql
