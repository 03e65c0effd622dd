#include "session/state.hpp"

namespace rowstash::session {

std::vector<std::string> settle_debts(ClientState& client, ServerState& server, const Request& request) {
  std::vector<std::string> owed;
  // What a prepared statement asks about matters only once it runs.
  if (!request.is_statement()) return owed;
  const sql::Analysis& analysis = request.shape->analysis;
  if (!client.owed_sql.empty()) owed.push_back(std::exchange(client.owed_sql, {}));
  // A statement on transactional tables begins the transaction by itself.
  if (client.owes_begin && !analysis.transactional && !marks_boundary(analysis)) {
    owed.emplace_back("START TRANSACTION");
    client.owes_begin = false;
  }
  if (std::string sql = client.diagnostics.settle(request, server.has_warnings); !sql.empty())
    owed.push_back(std::move(sql));
  return owed;
}

}  // namespace rowstash::session
