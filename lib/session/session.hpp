// One client's side of the proxy, as data. The other files of this folder each hold one thing that is done
// with it.
#pragma once

#include "session/probe.hpp"
#include "session/state.hpp"
#include "session/waits.hpp"

namespace rowstash::session {

/// What a login has settled for good.
struct Login {
  wire::Capabilities capabilities = 0;
  sql::ServerVersion server;
  sql::ServerFactsPtr facts;
  std::string schema;  ///< In the login's character set.
  std::uint16_t status = 0;
  std::string description;   ///< The user and a zero byte, then all else that its settings follow from.
  cache::Moment began;       ///< Before the login.
  std::uint32_t own_id = 0;  ///< That it was greeted with, if that is not the server's.
  std::string origin;        ///< As Probe::parse() takes it.
  bool is_pooled = false;
};

/// For each command: open_request(); then on_hit(), or understand() and any questions; and then on_hit(),
/// on_recalled(), or its debts, before_send() and after_reply().
struct Session {
  /// Without a pool, it has the connection that it logged in on.
  Session(Login settled, Privileges privileges, cache::Time now);

  /// Null unless they are known.
  const Settings* settings() const { return client.knows_settings() ? client.settings.get() : nullptr; }
  bool is_elsewhere() const {
    return client.settings->server && *client.settings->server != request.arrival.followed_server;
  }
  /// Whether the connection leads to another server than the followed one, or fails the probe made for that.
  bool may_be_elsewhere() const { return probe_pause != 0 || is_elsewhere(); }
  /// Whether the client has a transaction that only a server can end.
  bool needs_server_to_end() const { return server.transaction.is_held() || !client.savepoints.empty(); }
  /// Whether the server is sure to hold no transaction and no table locks for the client.
  bool holds_nothing() const {
    const Transaction& transaction = server.transaction;
    return !client.in_transaction() && !transaction.is_open() && transaction.knows_status() &&
           !client.holdings.locks.tables();
  }
  /// Whether nothing is known or has been changed of the settings that its login led to.
  bool awaits_start() const {
    return !client.start && !client.was_reset &&
           (login.is_pooled ? client.basis == Basis::defaults : server.is_untouched);
  }
  std::string own_query(std::string_view sql) const { return session::own_query(sql, login.capabilities); }
  Probe probe() const { return {*login.facts, login.server, client.unknown_variables}; }

  Login login;
  Request request;
  ClientState client;
  ServerState server;
  Waits waits;
  unsigned probe_pause = 0;  ///< The commands to go until a probe that has failed is tried again.
  /// Grows when a key that was made before the debts were paid may not be that of the server's answer.
  std::uint32_t surprises = 0;
};

/// A new client of the same pool, with the login and the known settings of this one and nothing else.
Session new_session_like(const Session& session, cache::Time now);

/// The client has been told of these settings.
void adopt(Session& session, SettingsPtr settings);
/// The server connection is known to have these.
void confirm_settings(ServerState& server, SettingsPtr settings);
/// The client has been told that its session is reset.
void reset_client(Session& session, std::uint16_t status, cache::Time now);
/// The same, by the server. A change of user that failed does this too, and leaves the schema in doubt.
void on_server_reset(Session& session, std::uint16_t status, cache::Time now);
/// The server has reset a session, with these flags.
void reset_server(ServerState& server, std::uint16_t status, sql::Flavor flavor, cache::Time sent);

/// A name in another character set cannot be matched with the catalog's.
std::optional<std::string> if_ascii(std::string_view name);

}  // namespace rowstash::session
