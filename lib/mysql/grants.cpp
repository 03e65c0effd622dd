#include "mysql/grants.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

namespace rowstash::mysql {

namespace {

using Privileges = std::set<std::string, std::less<>>;

/// Adds those of "GRANT a, b ON *.* TO ...".
void add_global_privileges(std::string_view grant, Privileges& held) {
  constexpr std::string_view start = "GRANT ";
  const std::size_t end = grant.find(" ON *.* TO ");
  // A quoted name before that point is a column's, a table's or a role's.
  if (!grant.starts_with(start) || end == std::string_view::npos || grant.find_first_of("`\"'") < end) return;
  for (std::size_t at = start.size(); at < end;) {
    const std::size_t comma = std::min(grant.find(',', at), end);
    held.emplace(grant.substr(at, comma - at));
    at = grant.find_first_not_of(", ", comma);
  }
  if (held.contains("BINLOG MONITOR")) held.emplace("REPLICATION CLIENT");  // MariaDB's name for it.
}

std::vector<std::string_view> lacking(const Privileges& held, std::vector<std::string_view> needed) {
  std::erase_if(needed, [&held](std::string_view name) {
    return held.contains(name) || held.contains("ALL PRIVILEGES");
  });
  return needed;
}

}  // namespace

GrantFaults check_grants(Connection& connection) {
  Privileges held;
  std::string revoked;
  for (const Row& row : connection.query("SHOW GRANTS").rows) {
    const std::string line = row[0].value_or("");
    add_global_privileges(line, held);
    // MySQL's partial revokes take a schema out of a global grant.
    const std::size_t on = line.find(" ON ");
    if (!line.starts_with("REVOKE ") || on == std::string::npos) continue;
    // Hosting services do so for the system schemas, of which no read is cached.
    const std::size_t schema = on + std::string_view(" ON `").size();
    if (sql::is_system_schema(line.substr(schema, line.rfind(".* FROM ") - 1 - schema))) continue;
    const std::string_view privileges = std::string_view(line).substr(0, on);
    for (const char* name : {"SELECT", "SHOW VIEW", "TRIGGER"})
      if (privileges.find(name) != std::string_view::npos) revoked = line;
  }

  const std::string account = connection.value("SELECT CURRENT_USER()").value_or("");
  const std::size_t at = account.rfind('@');
  const std::string grantee =
      connection.quote(account.substr(0, at)) + '@' + connection.quote(account.substr(at + 1));
  const auto fault = [&grantee](const std::vector<std::string_view>& missing, std::string_view need) {
    if (missing.empty()) return std::string();
    return fmt::format("the account {0} lacks {1}, which it needs to {2}; run: GRANT {1} ON *.* TO {0};",
                       grantee, fmt::join(missing, ", "), need);
  };

  GrantFaults faults{
      fault(lacking(held, {"SELECT", "SHOW VIEW", "TRIGGER"}),
            "see every table, view, trigger and foreign key"),
      fault(lacking(held, {"REPLICATION SLAVE", "REPLICATION CLIENT"}), "follow the binary log")};
  if (faults.catalog.empty() && !revoked.empty())
    faults.catalog = fmt::format(
        "the account {0} cannot see every schema, because of {1}; run: GRANT SELECT, SHOW VIEW, TRIGGER ON "
        "*.* TO {0};",
        grantee, revoked);
  return faults;
}

}  // namespace rowstash::mysql
