#include "mysql/account_loader.hpp"

#include <algorithm>

namespace rowstash::mysql {
namespace {

std::optional<std::vector<sql::RoleGrant>> load_role_grants(Connection& connection) {
  const sql::ServerFacts& facts = *connection.facts();
  std::vector<sql::RoleGrant> grants;
  if (!facts.has_roles) return grants;
  const bool mariadb = facts.version.flavor == sql::Flavor::mariadb;
  const auto rows = connection.rows_if_allowed(mariadb ? "SELECT Role, User FROM mysql.roles_mapping"
                                                       : "SELECT FROM_USER, TO_USER FROM mysql.role_edges");
  if (!rows) return std::nullopt;
  for (const Row& row : *rows)
    grants.push_back({sql::account_name(row[0].value_or("")), sql::account_name(row[1].value_or(""))});
  if (!mariadb)
    for (std::string& role : sql::role_names(connection.value("SELECT @@mandatory_roles").value_or("")))
      grants.push_back({std::move(role), sql::any_role_holder});
  std::sort(grants.begin(), grants.end());
  return grants;
}

// The server matches a grant on a schema, a table or a routine against the client's host, whichever account
// of that name it logged in as. The anonymous user's grants on schemas apply to every name.
std::set<std::string> load_granted_by_host(Connection& connection) {
  const auto rows = connection.rows_if_allowed(
      "SELECT User FROM (SELECT User, Host, 0 is_grant FROM mysql.user UNION SELECT User, Host, 1 FROM "
      "mysql.db "
      "UNION SELECT User, Host, 1 FROM mysql.tables_priv UNION SELECT User, Host, 1 FROM mysql.procs_priv) a "
      "GROUP BY User HAVING MAX(is_grant AND Host <> '%') AND (User = '' OR COUNT(DISTINCT Host) > 1)");
  if (!rows) return {""};
  std::set<std::string> names;
  for (const Row& row : *rows) names.insert(sql::account_name(row[0].value_or("")));
  return names;
}

}  // namespace

sql::Accounts load_accounts(Connection& connection) {
  sql::Accounts accounts{load_role_grants(connection)};
  const auto rows = connection.rows_if_allowed(
      "SELECT User FROM mysql.user WHERE ssl_type = 'X509' OR x509_issuer <> '' OR x509_subject <> '' "
      "ORDER BY User");
  for (const Row& row : rows.value_or(std::vector<Row>()))
    accounts.need_certificate.push_back(sql::account_name(row[0].value_or("")));
  accounts.granted_by_host = load_granted_by_host(connection);
  return accounts;
}

}  // namespace rowstash::mysql
