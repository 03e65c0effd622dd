#include "session/sharing.hpp"

#include <cassert>

#include "session/debts.hpp"
#include "sql/text.hpp"

namespace rowstash::session {

Tie tie_of(const Session& session) {
  const ClientState& client = session.client;
  const ServerState& server = session.server;
  const Transaction& transaction = server.transaction;
  const Tie of_holdings = client.holdings.tie();
  if (of_holdings != Tie::none && of_holdings != Tie::catalog) return of_holdings;
  // With sql_auto_is_null, IS NULL finds the row that the same connection last inserted.
  const bool is_unlike_its_start = server.start && server.settings && server.start != server.settings &&
                                   server.start->fixed != server.settings->fixed;
  if (client.has_hidden_settings || session.probe_pause != 0 || client.settings->auto_is_null ||
      is_unlike_its_start)
    return Tie::settings;
  for (const auto& [id, held] : server.statements)
    if (!client.prepared.all().at(id).can_move()) return Tie::statements;
  // After an error, the server can say whether a transaction is still there.
  const bool may_autocommit =
      transaction.has_autocommit() || (transaction.flag_may_lie() && client.basis == Basis::changed);
  const bool can_ask = transaction.hold() == Transaction::Hold::possible && may_autocommit;
  const bool may_end = (can_ask || transaction.savepoints() != 0) && !transaction.is_in_xa();
  if (transaction.has_pending_setting() || (transaction.is_held() && !may_end)) return Tie::transaction;
  if (of_holdings != Tie::none) return of_holdings;
  const bool has_more = may_end || client.basis == Basis::changed || client.insert_id.is_only_on_server() ||
                        !server.unread.empty() || client.diagnostics.some_only_on_server(server.has_warnings);
  return has_more ? Tie::diagnostics : Tie::none;
}

bool fits(const Session& session, const ServerState& connection, cache::Time defaults_from,
          std::uint64_t catalog_version, cache::Time now) {
  // Not every default is probed, and this bounds how long a session keeps one that has been changed.
  constexpr std::chrono::minutes longest_session(10);
  const ClientState& client = session.client;
  const Settings& wanted = *client.settings;
  const Settings* has = connection.settings.get();
  if (now - connection.defaults_from > longest_session || (has == nullptr && !connection.is_untouched))
    return false;
  const bool takes_defaults = !client.knows_settings() || has == nullptr || has->fixed != wanted.fixed;
  if (takes_defaults && (connection.defaults_from < defaults_from || connection.was_reset)) return false;
  // A sequence that is made again has no last value, and may repeat the one that is noted.
  const std::size_t sequences = connection.last_values.sequences();
  if (sequences > LastValues::max_names || (sequences != 0 && connection.sequences_as_of != catalog_version))
    return false;
  // No command unsets a schema, brings back what init_connect made, or makes MySQL's flag lie again.
  if (wanted.schema.empty() && (has != nullptr ? !has->schema.empty() : connection.began_in_schema))
    return false;
  if (has != nullptr && has->has_init_connect && connection.was_reset && !client.was_reset) return false;
  const bool flag_lies =
      client.knows_settings() && !wanted.autocommit && (client.status & wire::status::autocommit) != 0;
  return !flag_lies || connection.transaction.flag_may_lie();
}

std::string first_schema(const Settings& settings) {
  return !settings.server || sql::is_ascii(settings.schema) ? settings.schema : "";
}

void take_privileges(Session& session, cache::Time asked, cache::Time answered, bool are_outdated) {
  Privileges& privileges = session.client.privileges;
  if (!are_outdated && privileges.are_latest()) return;
  privileges.on_login(asked, answered);
  // The connection's earlier clients may have had it read some of them again.
  const cache::Time used = session.server.used;
  if (!privileges.are_latest())
    privileges.on_reread(Privileges::Occasion::unknown, used, std::max(used, session.request.arrival.time));
  ++session.surprises;
}

void shelve_statements(Session& session) {
  ServerState& server = session.server;
  for (auto& [id, held] : server.statements)
    server.shelve(*session.client.prepared.find(id), std::move(held), session.request.arrival);
  server.statements.clear();
}

ServerState leave_server(Session& session) {
  assert(!binds(tie_of(session)) && !session.server.transaction.is_held() && session.server.unread.empty());
  shelve_statements(session);
  session.server.transaction.forget_written();
  ServerState left = std::move(session.server);
  lose_server(session);
  return left;
}

void lose_server(Session& session) {
  ClientState& client = session.client;
  client.insert_id.on_lost();
  client.diagnostics.take_over();
  // What was on its way to this connection must be given to the next.
  if (client.basis == Basis::adopting)
    client.basis = client.settings->server ? Basis::known : Basis::defaults;
  session.server = {};
}

void lose_transaction(ClientState& client) {
  client.status &= ~(wire::status::in_transaction | wire::status::in_read_only_transaction);
  client.begin.reset();
  client.savepoints.clear();
}

}  // namespace rowstash::session
