// What a client believes, what its server connection holds, and the commands that make them agree.
#pragma once

#include <unordered_map>

#include "session/diagnostics.hpp"
#include "session/locks.hpp"
#include "session/own_writes.hpp"
#include "session/privileges.hpp"
#include "session/sharing.hpp"
#include "session/temporary_tables.hpp"
#include "session/transaction.hpp"

namespace rowstash::session {

/// What the client has been told, whether by the server or by the proxy.
struct ClientState {
  Settings settings;  ///< The last that were known. The schema and dialect are also kept up between probes.
  bool settings_known = false;
  bool schema_known = false;
  bool is_as_it_began = true;  ///< No command has changed its settings.
  /// The settings rest on what another connection's login or reset led to, and this one is yet to be probed.
  bool owes_probe = false;
  bool owes_reset = false;
  /// Which server the connection leads to is taken on trust only until this time.
  cache::Time probe_by = cache::Time::max();
  SettingSteps steps;
  /// Variables that it has set, and of which it is not known whether they shape results.
  std::set<std::string> unknown_variables;
  bool has_hidden_settings = false;  ///< It may have set more of those than can be named.
  Privileges privileges;
  Transaction transaction;
  PreparedStatements prepared;
  OwedDiagnostics diagnostics;
  std::string owed_sql;  ///< What a write that the proxy accepted would have left, as in LAST_INSERT_ID().
  /// When it last waited for others. It must see all that they had committed by then.
  std::optional<cache::Time> barrier;
  OwnWrites own_writes;
  std::uint32_t own_id = 0;  ///< That it was greeted with, if that is not the server's.
  std::optional<Sharing> sharing;
};

/// A command that the server must run first, and whose reply the client does not get.
struct Owed {
  enum class Kind : std::uint8_t { reset, setting, schema, prepare, begin, snapshot, types, probe, other };

  Kind kind = Kind::other;
  std::string command;          ///< Its payload. That of a probe is left to the caller.
  std::uint32_t statement = 0;  ///< The client's id for what it prepares.
};

/// What exists only on the server connection.
struct ServerState {
  SettingSteps::Serial step = 0;  ///< It has had the client's steps up to this one.
  std::unordered_map<std::uint32_t, HeldStatement> statements;  ///< By the client's ids.
  StatementShelf shelf;
  std::vector<std::uint32_t> to_close;  ///< The server's ids of statements that the shelf had no room for.
  std::vector<Owed> arrears;            ///< What leads from its last client's settings to this one's.
  TemporaryTables temporary;
  Locks locks;
  std::map<std::string, std::optional<PreparedText>> named;  ///< The statements of SQL's PREPARE.
  std::optional<cache::ServerId> id;  ///< Of the server that it leads to, once it has been probed.
  bool was_probed = false;
  bool has_warnings = false;
  bool log_bin_in_doubt = true;  ///< At login, init_connect may have set sql_log_bin or binlog_format.
  bool unlogged = false;         ///< The binary log may lack what the transaction has written.
  cache::Time used;              ///< When it last had a command.
};

/// What the server connection is about to be used for.
enum class Need : std::uint8_t {
  settings,   ///< It must have the client's settings.
  own_query,  ///< And its transaction.
  snapshot,   ///< And a snapshot, as the request's read would have taken it.
  request,    ///< And whatever the request names or asks about.
};

/// One batch of the commands that bring the server level with the client, as far as the need could tell them
/// apart. Call it again, after their replies, until it gives none.
std::vector<Owed> settle_debts(ClientState& client, ServerState& server, const Request& request, Need need,
                               wire::Capabilities capabilities);

Owed owed_step(const SettingStep& step);
/// Whether the statement would be prepared alike under these settings.
bool is_current(const Prepared& statement, const Settings& settings);
void shelve(const Prepared& statement, HeldStatement held, ServerState& server);
/// The request's statement as the server must get it, if it calls functions whose values only the proxy has.
std::optional<std::string> rewritten_text(const ClientState& client, const Request& request);

/// A query of the proxy's own, marked as a probe.
std::string own_query(std::string_view sql, wire::Capabilities capabilities);

}  // namespace rowstash::session
