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

struct Dialect {
  ServerVersion server;

  /// From a connection's @@sql_mode and @@character_set_client.
  static Dialect of(ServerVersion server, std::string_view sql_mode, std::string_view character_set);
  bool operator==(const Dialect&) const = default;
};

}  // namespace rowstash::sql
