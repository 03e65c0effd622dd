#include "session/row_estimates.hpp"

#include <fmt/format.h>

#include "session/access.hpp"
#include "sql/footprint.hpp"
#include "sql/quote.hpp"

namespace rowstash::session {

// MySQL's information_schema keeps its figures for a day, and MariaDB's EXPLAIN may go by ANALYZE TABLE's.
std::vector<std::string> row_estimate_queries(const Session& session, const Shape& read) {
  const ClientState& client = session.client;
  std::vector<std::string> queries;
  for (const sql::TableName& table : read.analysis.footprint->scored) {
    if (!can_name(*client.settings, table) || client.holdings.temporary.may_hide(table)) return {};
    queries.push_back(session.login.server.flavor == sql::Flavor::mysql
                          ? "EXPLAIN FORMAT = TRADITIONAL SELECT 1 FROM " + sql::quote_name(table) +
                                " LIMIT 4294967295"
                          : fmt::format("SELECT TABLE_ROWS FROM information_schema.TABLES WHERE TABLE_SCHEMA "
                                        "= {} AND TABLE_NAME = {} LIMIT 1",
                                        sql::quote_bytes(table.schema), sql::quote_bytes(table.name)));
  }
  return queries;
}

}  // namespace rowstash::session
