#include "session/deferral.hpp"

#include "session/relaying.hpp"
#include "session/sharing.hpp"

namespace rowstash::session {
namespace {

using wire::Command;

constexpr std::size_t max_local_size = 16 << 10;

/// Whether a state that allows some commands to be answered here allows this one.
bool follows_from_state(const Session& session, Local kind) {
  const ClientState& client = session.client;
  const Transaction& transaction = session.server.transaction;
  const sql::Analysis& analysis = session.request.shape->analysis;
  const bool has_warnings = session.server.has_warnings;
  if (repeats_warning_count(session) && client.diagnostics.warnings_only_on_server(has_warnings))
    return false;
  switch (kind) {
    case Local::schema:
    case Local::reset:
      return client.privileges.are_latest();
    case Local::ping:
      return client.diagnostics.are_quiet(has_warnings);
    case Local::begin:
    case Local::finish:
      // On MySQL a BEGIN would inherit the access mode of the transaction that it ends.
      return !session.needs_server_to_end() && client.settings->commits_plainly &&
             (kind == Local::finish || !client.in_transaction());
    case Local::prepare:
      return !client.holdings.temporary.may_hide(analysis);
    case Local::definition_read:
      return client.holdings.temporary.none() && !sql::is_system_schema(client.settings->schema);
    case Local::set:
      // The reply to a commit may carry its GTID.
      return !analysis.has(sql::ends_transaction) || transaction.written().empty();
    default:
      return true;
  }
}

// A close that is put off would otherwise wait for the connection's next command, with nothing gained.
bool is_worth_keeping(const Session& session, const Prepared& statement) {
  const Arrival& arrival = session.request.arrival;
  return session.login.is_pooled ||
         (StatementShelf::can_keep(statement, session.server.statements.at(statement.id)) &&
          !session.server.shelf.has(statement) && arrival.shelf_quota != nullptr && !arrival.verifying &&
          (!session.server.shelf.empty() || arrival.shelf_quota->has_room(arrival.time)));
}

void recall_close(Session& session) {
  const Prepared* statement = std::exchange(session.request.prepared, nullptr);
  if (statement == nullptr) return;
  if (auto held = session.server.statements.extract(statement->id))
    session.server.shelve(*statement, std::move(held.mapped()), session.request.arrival);
  session.client.prepared.close(statement->id);
}

void recall_settings(Session& session, const Lesson& lesson) {
  ClientState& client = session.client;
  note_assigned(client, session.request.shape->analysis);
  client.assigned |= client.settings->values.differing(lesson.settings->values);
  adopt(session, lesson.settings);
  if (const auto& warnings = lesson.entry.diagnostics.warnings) client.diagnostics.on_listed(*warnings);
}

}  // namespace

Local local_kind(const Request& request) {
  const Deferrable& deferrable = request.shape->deferrable;
  switch (request.command) {
    case Command::query:
      return request.scan.hints.skip ? Local::none : deferrable.kind;
    case Command::execute: {
      const bool is_boundary = deferrable.kind == Local::begin || deferrable.kind == Local::finish;
      return is_boundary && request.has_key ? deferrable.kind : Local::none;
    }
    case Command::prepare:
      return deferrable.prepares_alike ? Local::prepare : Local::none;
    case Command::init_db:
      return Local::schema;
    case Command::reset_connection:
      return Local::reset;
    case Command::close:
      return Local::close;
    case Command::reset_statement: {
      const Prepared* statement = request.prepared;
      return statement != nullptr && !statement->has_long_data && !statement->has_cursor ? Local::ping
                                                                                         : Local::none;
    }
    case Command::ping:
      return Local::ping;
    default:
      return Local::none;
  }
}

Local local_now(const Session& session) {
  const Local kind = local_kind(session.request);
  if (kind == Local::none) return kind;
  if (kind == Local::close) {
    const Prepared* statement = session.request.prepared;
    if (statement == nullptr || !session.server.statements.contains(statement->id)) return kind;
    return !statement->has_cursor && !statement->has_long_data && is_worth_keeping(session, *statement)
               ? kind
               : Local::none;
  }
  const ClientState& client = session.client;
  const Transaction& transaction = session.server.transaction;
  if (!client.knows_settings() || client.has_hidden_settings || session.is_elsewhere() ||
      client.settings->reports_transaction || client.holdings.locks.tables() || !transaction.knows_status() ||
      transaction.has_pending_setting() || transaction.is_in_xa() ||
      session.request.payload.size() > max_local_size)
    return Local::none;
  return follows_from_state(session, kind) ? kind : Local::none;
}

bool repeats_warning_count(const Session& session) {
  return session.request.command == Command::init_db && session.login.server.flavor == sql::Flavor::mysql;
}

void lesson_key(const Session& session, Local kind, std::string& out) {
  const Request& request = session.request;
  const ClientState& client = session.client;
  out.assign(1, static_cast<char>(kind));
  if (kind == Local::start) {
    out += session.login.description;
    return;
  }
  // MariaDB returns to the login's character set, which the settings may no longer show.
  if (kind == Local::reset) wire::put_lenenc_string(out, session.login.description);
  out += client.settings->state;
  client.privileges.put_peer_group(out);
  wire::put_fixed(out, client.status, 2);
  wire::put_fixed(out, session.login.capabilities, 8);
  out.push_back(static_cast<char>(request.command));
  if (repeats_warning_count(session)) wire::put_fixed(out, client.diagnostics.repeated_count(), 2);
  if (kind == Local::state_read)
    out += request.key_text();
  else if (kind == Local::prepare || !request.is_statement())
    out += request.payload;
  else
    out += plain_words(request.scan);
}

bool can_owe(const Session& session, Local kind, const Lesson& lesson) {
  const ClientState& client = session.client;
  const ServerState& server = session.server;
  const sql::Analysis& analysis = session.request.shape->analysis;
  if (kind == Local::prepare)
    return client.prepared.all().size() < server.statements.size() + PreparedStatements::max_owed;
  if (!lesson.settings) return true;
  // The server goes by the limit that it has while the client is idle.
  if (lesson.settings->fixed != client.settings->fixed ||
      (server.exists && lesson.settings->idle_timeout != client.settings->idle_timeout))
    return false;
  // Only a real reset makes MySQL's flag show autocommit while it is off.
  const bool flag_lies =
      !lesson.settings->autocommit && (*lesson.outcome.status & wire::status::autocommit) != 0;
  if (flag_lies && server.exists && !server.transaction.flag_may_lie()) return false;
  // No server ever hears of such a reset, so there must be nothing to undo but values.
  if (kind == Local::reset)
    return !binds(tie_of(session)) && !session.needs_server_to_end() && server.unread.empty() &&
           !client.settings->has_init_connect && (session.login.is_pooled || server.statements.empty());
  // Settings are sent before an owed BEGIN, and must not commit what the server holds.
  const bool is_read_only = (client.status & wire::status::in_read_only_transaction) != 0;
  if (client.in_transaction() &&
      analysis.has(sql::changes_isolation | (is_read_only ? sql::ends_transaction : 0U)))
    return false;
  return !(analysis.has(sql::ends_transaction | sql::changes_isolation) && session.needs_server_to_end());
}

void on_recalled(Session& session, Local kind, const Lesson& lesson, cache::Time now) {
  const Request& request = session.request;
  ClientState& client = session.client;
  switch (kind) {
    case Local::close:
      return recall_close(session);
    case Local::prepare:
      note_prepared(session, lesson.outcome);
      return client.diagnostics.on_prepared(*request.shape);
    case Local::ping:
      return client.diagnostics.on_ok(false);
    case Local::state_read:
    case Local::definition_read:
      return client.diagnostics.on_rows(lesson.outcome.rows, kind == Local::definition_read);
    case Local::reset:
      shelve_statements(session);
      reset_client(session, *lesson.outcome.status, now);
      client.diagnostics.on_accepted(0);
      return recall_settings(session, lesson);
    default:
      break;
  }
  client.status = *lesson.outcome.status & wire::status::of_connection;
  if (kind == Local::begin) client.begin = plain_words(request.scan);
  if (!client.in_transaction()) client.begin.reset();
  client.diagnostics.on_ok(request.is_statement());
  if (lesson.settings) recall_settings(session, lesson);
}

void on_relayed_as_learnt(Session& session, const Lesson& lesson) {
  recall_settings(session, lesson);
  confirm_settings(session.server, lesson.settings);
}

void on_start_recalled(Session& session, const Lesson& lesson, cache::Time trusted_until) {
  ClientState& client = session.client;
  adopt(session, client.start = lesson.settings);
  client.diagnostics.on_ok(true);
  if (session.login.is_pooled) return;
  client.basis = Basis::trusted;
  client.trusted_until = trusted_until;
}

}  // namespace rowstash::session
