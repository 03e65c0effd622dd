// What a server is and can do, as it answers when asked. The version that it announces may be a disguise.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>

#include "sql/dialect.hpp"

namespace rowstash::sql {

/// An expression whose value tells apart any two servers, also those with one server_id or from one image.
constexpr std::string_view identity_sql(Flavor flavor) {
  // UUID() ends in the machine's hardware address.
  return flavor == Flavor::mysql
             ? "CONCAT_WS(0x00, @@hostname, @@port, @@datadir, @@server_id, @@server_uuid)"
             : "CONCAT_WS(0x00, @@hostname, @@port, @@datadir, @@server_id, RIGHT(UUID(), 12))";
}

struct NamedCollation {
  std::string name;
  bool is_default = false;  ///< Of its character set.

  std::string_view character_set() const { return std::string_view(name).substr(0, name.find('_')); }
};

struct ServerFacts {
  ServerVersion version;    ///< Which executable comments it runs.
  ServerVersion announced;  ///< As its greeting has it.
  std::string identity;     ///< The value of identity_sql().
  bool has_roles = true;    ///< CURRENT_ROLE() exists.
  /// The names in SHOW SESSION VARIABLES, which lists the global ones too, in lower case.
  std::set<std::string, std::less<>> variables;
  std::map<std::uint64_t, NamedCollation> collations;  ///< By their numbers.

  bool has_variable(std::string_view name) const { return variables.contains(name); }
  /// The version of a server with this greeting, which may be another server than this one.
  ServerVersion version_of(std::string_view greeting) const {
    const ServerVersion claimed = ServerVersion::parse(greeting);
    return claimed.number == announced.number ? version : claimed;
  }
};

using ServerFactsPtr = std::shared_ptr<const ServerFacts>;

}  // namespace rowstash::sql
