#include "hosts/fitness.hpp"

#include <fmt/format.h>

#include <map>
#include <set>

#include "changes/server.hpp"
#include "mysql/catalog_loader.hpp"
#include "mysql/grants.hpp"
#include "session/variables.hpp"
#include "sql/catalog_changes.hpp"
#include "sql/text.hpp"

namespace rowstash::hosts {
namespace {

/// These shape results, and no session has its own.
constexpr std::string_view shaping_globals =
    "system_time_zone lower_case_table_names init_connect max_allowed_packet innodb_ft_min_token_size "
    "innodb_ft_max_token_size innodb_ft_server_stopword_table ngram_token_size";

std::map<std::string, std::string> read_defaults(mysql::Connection& connection) {
  std::map<std::string, std::string> defaults;
  for (const mysql::Row& row : connection.query("SHOW GLOBAL VARIABLES").rows) {
    const std::string name = sql::lower(row.at(0).value_or(""));
    if (session::shapes_values(name) || sql::among(name, shaping_globals))
      defaults[name] = row.at(1).value_or("");
  }
  const auto zones = connection.rows_if_allowed("SELECT COUNT(*) FROM mysql.time_zone_name");
  defaults["number of named time zones"] = zones ? zones->at(0).at(0).value_or("") : "";
  return defaults;
}

/// By account: what it may read or call. Every account is there, if only with USAGE.
std::map<std::string, std::set<std::string>> read_rights(mysql::Connection& connection) {
  std::map<std::string, std::set<std::string>> rights;
  for (const auto& [table, object] : {std::pair{"USER", "'*.*'"},
                                      {"SCHEMA", "TABLE_SCHEMA"},
                                      {"TABLE", "TABLE_SCHEMA, TABLE_NAME"},
                                      {"COLUMN", "TABLE_SCHEMA, TABLE_NAME, COLUMN_NAME"}}) {
    const std::string sql = fmt::format(
        "SELECT GRANTEE, PRIVILEGE_TYPE, CONCAT_WS('.', {}) FROM information_schema.{}_PRIVILEGES", object,
        table);
    connection.stream(sql, [&](mysql::RowView row) {
      std::set<std::string>& own = rights[std::string(row[0].value_or(""))];
      if (row[1] == "SELECT" || row[1] == "EXECUTE")
        own.insert(fmt::format("{} on {}", *row[1], row[2].value_or("")));
    });
  }
  return rights;
}

// A right that the replica lacks only sends the read back to the followed server.
std::string excess_right(mysql::Connection& followed, mysql::Connection& replica) {
  const auto allowed = read_rights(followed);
  for (const auto& [account, rights] : read_rights(replica)) {
    const auto there = allowed.find(account);
    for (const std::string& right : rights)
      if (there != allowed.end() && !there->second.contains(right))
        return fmt::format("only there does {:?} have {:?}", account, right);
  }
  return "";
}

}  // namespace

std::string takeover_fault(mysql::Connection& host, bool needs_log) {
  const mysql::GrantFaults grants = mysql::check_grants(host);
  if (!grants.catalog.empty() || !needs_log) return grants.catalog;
  return grants.binary_log.empty() ? changes::read_log_state(host).fault : grants.binary_log;
}

std::string difference(mysql::Connection& followed, const sql::Catalog& catalog, mysql::Connection& replica) {
  const sql::ServerVersion ours = followed.facts()->version, theirs = replica.facts()->version;
  if (ours.flavor != theirs.flavor || ours.number / 100 != theirs.number / 100)
    return fmt::format("its version is {}, and the followed server's {}", replica.server_version(),
                       followed.server_version());
  const auto defaults = read_defaults(replica);
  for (const auto& [name, value] : read_defaults(followed))
    if (const auto own = defaults.find(name); own != defaults.end() && own->second != value)
      return fmt::format("its {} is {:?}, and the followed server's {:?}", name, own->second.substr(0, 200),
                         value.substr(0, 200));
  if (std::string right = excess_right(followed, replica); !right.empty()) return right;
  // No read can name a table that only the replica has.
  for (const auto& [name, kind] : sql::difference(catalog, *mysql::load_catalog(replica)).redefined)
    if (kind == sql::Redefinition::Kind::routine || catalog.table(name.schema, name.name) != nullptr ||
        catalog.view(name.schema, name.name) != nullptr)
      return fmt::format("its definition of {:?} is not the followed server's",
                         name.schema + '.' + name.name);
  return "";
}

}  // namespace rowstash::hosts
