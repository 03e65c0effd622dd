#include "mysql/facts_reader.hpp"

#include <fmt/format.h>

#include "sql/text.hpp"

namespace rowstash::mysql {
namespace {

sql::Flavor read_flavor(Connection& connection) {
  return connection.value("SELECT 0 /*M! + 1 */") == "1" ? sql::Flavor::mariadb : sql::Flavor::mysql;
}

/// A server runs a comment that names a version up to its own, whatever it was told to announce. So each
/// part of the version is the number of such comments that it runs, of those that differ in that part.
sql::ServerVersion read_version(Connection& connection) {
  sql::ServerVersion version{read_flavor(connection), 50000};
  const bool mariadb = version.flavor == sql::Flavor::mariadb;
  for (const std::uint32_t step : {10000U, 100U, 1U}) {
    // Older MySQL reads only five digits of a comment's version, so from 10 on it is taken at its word.
    const std::uint32_t most = step != 10000 ? 99 : mariadb ? 94 : 4;
    std::string sql = "SELECT 0";
    for (std::uint32_t part = 1; part <= most; ++part)
      sql += fmt::format(" /*{}!{} + 1 */", mariadb ? "M" : "", version.number + part * step);
    version.number += step * static_cast<std::uint32_t>(std::stoul(connection.value(sql).value_or("0")));
  }
  if (version.number == 99999)
    version.number = std::max(version.number, sql::ServerVersion::parse(connection.server_version()).number);
  return version;
}

}  // namespace

sql::ServerFacts read_facts(Connection& connection) {
  sql::ServerFacts facts{read_version(connection), sql::ServerVersion::parse(connection.server_version())};
  facts.identity = read_identity(connection);
  for (const Row& row : connection.query("SHOW SESSION VARIABLES").rows)
    facts.variables.insert(sql::lower(row.at(0).value_or("")));
  const bool is_mariadb = facts.version.flavor == sql::Flavor::mariadb;
  const std::string_view collations =
      is_mariadb && facts.version.number >= 101001
          ? "FULL_COLLATION_NAME FROM information_schema.COLLATION_CHARACTER_SET_APPLICABILITY"
          : "COLLATION_NAME FROM information_schema.COLLATIONS";
  for (const Row& row : connection.query(fmt::format("SELECT ID, IS_DEFAULT, {}", collations)).rows)
    facts.collations[std::stoul(row.at(0).value_or("0"))] = {row.at(2).value_or(""), row.at(1) == "Yes"};
  facts.has_roles = is_mariadb || facts.has_variable("mandatory_roles");
  return facts;
}

std::string read_identity(Connection& connection) {
  return connection.value(fmt::format("SELECT {}", sql::identity_sql(read_flavor(connection)))).value_or("");
}

}  // namespace rowstash::mysql
