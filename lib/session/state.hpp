// Two pictures of a connection: what its client has been told, and what its server has confirmed.
#pragma once

#include <unordered_map>

#include "session/diagnostics.hpp"
#include "session/holdings.hpp"
#include "session/insert_id.hpp"
#include "session/last_values.hpp"
#include "session/own_writes.hpp"
#include "session/privileges.hpp"
#include "session/statement_shelf.hpp"
#include "session/transaction.hpp"
#include "session/witness.hpp"

namespace rowstash::session {

/// What a client's settings rest on.
enum class Basis : std::uint8_t {
  known,    ///< They are these values, and any server connection is given them.
  trusted,  ///< The same, if its own login led to what another's did. Its first probe shows that.
  overdue,  ///< That trust has run out.
  /// They are the defaults of a server connection, but for what the client has assigned.
  defaults,
  adopting,  ///< The connection has been given all that it can be, and a probe is to read the rest.
  changed,   ///< A statement has changed them, and only its connection has them.
};

/// What the client has been told, whether by the server or by the proxy. No query of the proxy's own changes
/// it.
struct ClientState {
  SettingsPtr settings;  ///< The last that were known, or a guess from the login. Never null.
  Basis basis = Basis::changed;
  std::optional<std::string> schema;  ///< It may be known while the settings are not.
  std::uint16_t status = 0;           ///< The flags that belong to a connection.
  /// The statement that began a transaction which no server has heard of. It is empty for a hit.
  std::optional<std::string> begin;
  /// The SAVEPOINT statements of a transaction that has done nothing else.
  std::vector<std::string> savepoints;
  PreparedStatements prepared;
  InsertId insert_id;
  LastValues last_values;
  OwedDiagnostics diagnostics;
  bool was_reset = false;
  Holdings holdings;

  SettingsPtr start;  ///< What its login led to.
  cache::Time trusted_until = cache::Time::max();
  cache::Time defaults_from;  ///< Its settings rest on the global variables of about this time.
  VariableSet assigned;
  /// Variables that it has set, and of which it is not known whether they shape results.
  std::set<std::string> unknown_variables;
  bool has_hidden_settings = false;  ///< It may have changed what no probe reads.
  bool log_bin_in_doubt = true;      ///< At login, init_connect may have set sql_log_bin or binlog_format.
  /// A text that dynamic SQL may be made of has had words that could keep it out of the binary log.
  bool has_mentioned_logging = false;

  Privileges privileges;
  /// When it last waited for others. It must see all that they had committed by then.
  std::optional<cache::Time> barrier;
  OwnWrites own_writes;

  bool knows_settings() const { return basis <= Basis::trusted; }
  bool in_transaction() const { return (status & wire::status::in_transaction) != 0; }
};

/// The settings whose way of reading text a server is given for one execute, and those that it had before.
struct SwappedText {
  SettingsPtr given, before;
};

/// What a server connection holds. It changes only with that server's replies, and stays with the connection
/// as clients come and go. A client that has no connection has an empty one.
struct ServerState {
  /// For a session whose login was sent at that time.
  static ServerState at_login(std::uint16_t status, sql::Flavor flavor, cache::Time sent) {
    return {.exists = true, .transaction = {status, flavor}, .defaults_from = sent, .used = sent};
  }

  bool exists = false;
  bool has_trackers = false;  ///< It may be given a witness.
  SettingsPtr settings;       ///< Null while they are not known.
  /// Set while the server may have the character set of a statement's parameters in place of the client's.
  std::optional<SwappedText> swapped_text;
  Transaction transaction;
  std::unordered_map<std::uint32_t, HeldStatement> statements;  ///< By the client's ids.
  StatementShelf shelf;
  std::vector<std::uint32_t> to_close;  ///< The server's ids of statements that the shelf had no room for.
  InsertId::Confirmed insert_id = 0;
  LastValues last_values;
  LastValues::Names unread;           ///< Those that may have changed since they were read.
  std::uint64_t sequences_as_of = 0;  ///< The catalog's version when one was last advanced.
  bool has_warnings = false;
  bool was_reset = false;
  bool is_tainted = false;  ///< It may keep something through a reset, so no other client is to get it.
  std::shared_ptr<const Witness> witness;

  bool began_in_schema = false;
  bool is_untouched = true;   ///< Nothing has changed its settings since the login or the reset.
  SettingsPtr start;          ///< Its settings then.
  cache::Time defaults_from;  ///< When the session took its defaults from the global variables.
  cache::Time used;           ///< When it last had a command.

  /// Keeps a statement that its client has done with, for the next that prepares the same.
  void shelve(const Prepared& statement, HeldStatement held, const Arrival& arrival) {
    ShelfQuota::Share share =
        arrival.shelf_quota != nullptr ? arrival.shelf_quota->take(arrival.time) : nullptr;
    if (const auto id = shelf.put(statement, std::move(held), std::move(share))) to_close.push_back(*id);
  }
};

}  // namespace rowstash::session
