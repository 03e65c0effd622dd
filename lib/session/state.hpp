// What a client believes, what its server connection holds, and the commands that make them agree.
#pragma once

#include <map>

#include "session/diagnostics.hpp"
#include "session/locks.hpp"
#include "session/privileges.hpp"
#include "session/temporary_tables.hpp"
#include "session/transaction.hpp"

namespace rowstash::session {

/// What the client has been told, whether by the server or by the proxy.
struct ClientState {
  Settings settings;  ///< The last that were known. The schema and dialect are also kept up between probes.
  bool settings_known = false;
  bool schema_known = false;
  /// Variables that it has set, and of which it is not known whether they shape results.
  std::set<std::string> unknown_variables;
  bool has_hidden_settings = false;  ///< It may have set more of those than can be named.
  Privileges privileges;
  PreparedStatements prepared;
  OwedDiagnostics diagnostics;
  bool owes_begin =
      false;             ///< A hit with autocommit off began a transaction that the server has not heard of.
  std::string owed_sql;  ///< What a write that the proxy accepted would have left, as in LAST_INSERT_ID().
  /// When it last waited for others. It must see all that they had committed by then.
  std::optional<cache::Time> barrier;
};

/// What exists only on the server connection.
struct ServerState {
  Transaction transaction;
  TemporaryTables temporary;
  Locks locks;
  std::map<std::string, std::optional<PreparedText>> named;  ///< The statements of SQL's PREPARE.
  std::optional<cache::ServerId> id;  ///< Of the server that it leads to, once it has been probed.
  bool was_probed = false;
  bool has_warnings = false;
  bool log_bin_in_doubt = true;  ///< And binlog_format. At login, init_connect may have set either.
  bool unlogged = false;         ///< The binary log may lack what the transaction has written.
  cache::Time used;              ///< When it last had a command.
};

/// The SQL that brings the server level with the client, as far as the request could tell them apart. Both
/// states are left as they will be once it has run.
std::vector<std::string> settle_debts(ClientState& client, ServerState& server, const Request& request);

}  // namespace rowstash::session
