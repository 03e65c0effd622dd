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

}  // namespace

sql::Accounts load_accounts(Connection& connection) {
  sql::Accounts accounts{load_role_grants(connection)};
  const auto rows = connection.rows_if_allowed(
      "SELECT User FROM mysql.user WHERE ssl_type = 'X509' OR x509_issuer <> '' OR x509_subject <> '' "
      "ORDER BY User");
  for (const Row& row : rows.value_or(std::vector<Row>()))
    accounts.need_certificate.push_back(sql::account_name(row[0].value_or("")));
  return accounts;
}

}  // namespace rowstash::mysql
