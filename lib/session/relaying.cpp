#include "session/relaying.hpp"

#include <cassert>

#include "sql/text.hpp"

namespace rowstash::session {
namespace {

using wire::Command;

const Shape& shape_without_effect() {
  static const Shape shape({.opens_nothing = true});
  return shape;
}

const Shape& acting(const Request& request) {
  return request.runs() ? *request.shape : shape_without_effect();
}

bool may_give_dynamic_sql(const Request& request) {
  const sql::Analysis& analysis = request.shape->analysis;
  return analysis.has(sql::opaque) || analysis.uses(sql::sets_variables) ||
         analysis.kind == sql::Kind::prepare;
}

bool evaluates_connection_id(const Request& request) {
  const sql::Analysis& analysis = request.shape->analysis;
  const bool evaluates = analysis.kind == sql::Kind::select || analysis.kind == sql::Kind::change ||
                         request.starts_with("set do call");
  // These give the server's own ids to compare it with.
  const bool meets_others =
      std::ranges::any_of(analysis.named,
                          [](const auto& table) { return sql::is_system_schema(table.schema); }) ||
      std::ranges::any_of(request.scan.tokens,
                          [](const auto& token) { return sql::same_word(token.text, "is_used_lock"); });
  return evaluates && !meets_others;
}

/// `payload` is a copy of the request's, which names a statement.
void give_server_id(Session& session, std::string& payload) {
  Request& request = session.request;
  auto& statements = session.server.statements;
  Prepared* const statement = request.prepared;
  const auto found = statement != nullptr ? statements.find(statement->id) : statements.end();
  // No statement has the id 0, so the server gives its own error.
  wire::set_statement_id(payload, found != statements.end() ? found->second.id : 0);
  if (found == statements.end()) return;

  HeldStatement& held = found->second;
  if (request.command == Command::close) {
    statements.erase(found);
    session.client.prepared.close(std::exchange(request.prepared, nullptr)->id);
  } else if (request.command == Command::long_data) {
    statement->has_long_data = true;
  } else if (request.command == Command::reset_statement) {
    statement->has_long_data = statement->has_cursor = false;
  } else if (request.command == Command::bulk_execute) {
    statement->types.clear();  // It brings its own, in another form.
    held.types.clear();
  } else if (request.binary()) {
    const auto parts =
        wire::parse_execute(request.payload, statement->parameter_count, session.login.capabilities);
    if (!parts) return;
    statement->has_long_data = false;
    statement->has_cursor = parts->opens_cursor();
    held.had_cursor = held.had_cursor || statement->has_cursor;
    held.may_lose_index = request.shape->may_lose_index;
    held.type_history = statement->type_history;
    if (held.has_types_of(*statement)) return;
    // A hit may have swallowed the execute that carried the types.
    if (parts->types.empty() && payload.size() + statement->types.size() < wire::full_frame)
      payload = wire::encode_execute(*parts, held.id, statement->types);
    held.types = statement->types;
    held.typed_under = statement->typed_under;
  }
}

/// For a text that the request has given the server.
std::optional<PreparedText> source_of(const Session& session, std::string_view text) {
  const Request& request = session.request;
  const ClientState& client = session.client;
  const bool understood = client.schema && (client.knows_settings() || !request.scan.dialect_matters) &&
                          request.payload.size() < wire::full_frame && !request.scan.text.empty();
  if (!understood) return std::nullopt;
  return PreparedText{std::string(text), *client.schema, client.settings->dialect};
}

void after_named_prepare(Session& session, bool succeeded) {
  constexpr std::size_t max_size = 64 << 10;
  auto& named = session.client.holdings.named;
  const sql::Operand operand = sql::operand(session.request.scan, sql::Kind::prepare);
  named.erase(operand.name);
  if (named.size() >= Holdings::max_named_statements) named.clear();
  if (succeeded && session.client.knows_settings() && operand.source && operand.source->size() <= max_size)
    named[operand.name] = source_of(session, *operand.source);
}

void settings_may_have_changed(Session& session) {
  assert(session.client.basis == Basis::known || session.client.basis == Basis::changed);
  session.client.basis = Basis::changed;
  session.server.settings.reset();
  session.server.is_untouched = false;
}

// Unseen SQL is not counted here, as the locks that it may have taken stop hits until a reset.
void note_variables(Session& session, const sql::Analysis& statement) {
  constexpr std::size_t max_unknown = 32;
  ClientState& client = session.client;
  note_assigned(client, statement);
  for (const std::string& name : statement.set_variables) {
    if (name == "*" || name == "binlog_format") client.log_bin_in_doubt = true;
    if (!session.login.facts->has_variable(name) || is_known_variable(name)) continue;
    if (client.unknown_variables.size() < max_unknown)
      client.unknown_variables.insert(name);
    else if (!client.unknown_variables.contains(name))
      client.has_hidden_settings = true;
  }
  if (statement.has(sql::names_log_bin)) client.log_bin_in_doubt = true;
}

void note_settings(Session& session, const Shape& shape, bool succeeded, cache::Time now) {
  using Occasion = Privileges::Occasion;
  const Request& request = session.request;
  const sql::Analysis& statement = shape.analysis;
  ClientState& client = session.client;
  if (statement.has(sql::changes_settings) || shape.changes_schema) settings_may_have_changed(session);
  if (statement.has(sql::changes_settings) || statement.writes.privileges) session.probe_pause = 0;
  if (shape.changes_schema) client.schema.reset();
  note_variables(session, statement);
  // The probe reads the role, and a resource group shapes no result. Of newer forms that is not known.
  if (succeeded && statement.uses(sql::leaves_unknown) && !statement.runs_unseen() &&
      request.starts_with("set") && !request.starts_with("set", "role resource statement"))
    client.has_hidden_settings = true;
  if (!shape.rereads_privileges) return;
  const Occasion occasion = request.starts_with("use")           ? Occasion::schema
                            : request.starts_with("set", "role") ? Occasion::role
                                                                 : Occasion::unknown;
  if (succeeded || occasion == Occasion::unknown)
    client.privileges.on_reread(occasion, session.server.used, now);
}

void note_sequences(Session& session, const Shape& shape) {
  ServerState& server = session.server;
  for (const sql::TableName& sequence : shape.analysis.advanced_sequences) {
    if (server.unread.size() < LastValues::max_names)
      server.unread.insert(sequence);
    else
      session.client.holdings.tie_for_good(Tie::variables);
    // Refilling a sequence's cache is logged, whatever becomes of the transaction.
    if (session.login.facts->has_variable("last_gtid")) server.unread.emplace();
    if (server.last_values.sequences() == 0) server.sequences_as_of = shape.catalog_version;
  }
}

void note_gtid(Session& session, const wire::Outcome& outcome) {
  ServerState& server = session.server;
  const Transaction& transaction = server.transaction;
  if (!outcome.last_gtid.empty())
    LastValues::note({}, outcome.last_gtid, session.client.last_values, server.last_values);
  const bool may_have_committed =
      !transaction.written().empty() &&
      (transaction.writes_decided() || transaction.written().immediate || !transaction.knows_status());
  const bool is_reported = server.witness && outcome.error == 0 && !outcome.ends_in_rows;
  if (may_have_committed && !is_reported && session.login.facts->has_variable("last_gtid"))
    server.unread.emplace();
}

std::optional<Holdings::Doubted> doubt_about(const Session& session, const Shape& shape, std::uint16_t error,
                                             bool distrust_catalog) {
  // No schema is chosen, or no such table or routine exists.
  constexpr std::array<std::uint16_t, 4> names_nothing = {1046, 1146, 1305, 1630};
  const Request& request = session.request;
  const sql::Analysis& statement = shape.analysis;
  const auto is_temporary = [&](const auto& table) { return session.client.holdings.temporary.has(table); };
  const bool is_on_temporary = !statement.runs_unseen() &&
                               std::ranges::any_of(statement.named, is_temporary) &&
                               std::ranges::all_of(statement.unknown_writes, is_temporary);
  const bool is_doubted = statement.rests_on_doubt ? !is_on_temporary : distrust_catalog && request.runs();
  if (!is_doubted) return std::nullopt;
  // It is empty after LOAD DATA LOCAL, whose file has taken the place of its bytes.
  std::string text(request.scan.text.size() <= Holdings::max_text ? request.scan.text : "");
  return Holdings::Doubted{
      {std::move(text), request.schema, request.scan.dialect},
      shape.id,
      session.server.witness || std::ranges::find(names_nothing, error) != names_nothing.end(),
      statement.temporary_created.size()};
}

/// Whether the server has reported a change to the session that the analysis does not explain.
bool witness_contradicts(const Session& session, const sql::Analysis& statement,
                         const wire::Outcome& outcome) {
  const std::shared_ptr<const Witness>& witness = session.server.witness;
  if (!witness || !outcome.state_changed) return false;
  const bool explains_change = statement.uses(sql::sets_variables) || statement.has(sql::hides_tables) ||
                               !statement.temporary_created.empty() || !statement.temporary_dropped.empty() ||
                               statement.writes.defines();
  // An EOF of the old form has only a flag, which the tracker of GTIDs sets too.
  const bool may_log = !statement.writes.empty() || !statement.advanced_sequences.empty();
  const bool may_be_gtid = outcome.ends_in_rows && may_log && witness->hidden.last_gtid &&
                           (session.login.capabilities & wire::capability::deprecate_eof) == 0;
  return !explains_change && !may_be_gtid &&
         Witness::is_wanted_for(session.request, *session.client.settings);
}

void after_statement(Session& session, const Shape& shape, const wire::Outcome& outcome, cache::Time now,
                     bool distrust_catalog) {
  const sql::Analysis& statement = shape.analysis;
  ClientState& client = session.client;
  const bool succeeded = outcome.error == 0;
  if (statement.kind == sql::Kind::prepare) after_named_prepare(session, succeeded);
  std::optional<Holdings::Doubted> doubted = doubt_about(session, shape, outcome.error, distrust_catalog);
  if (doubted && !doubted->is_witnessed && statement.kind == sql::Kind::change)
    settings_may_have_changed(session);
  // To open a view in another schema the server changes to that and back, so only the catalog can tell more.
  const bool may_be_view = doubted && outcome.state_changed && statement.kind == sql::Kind::select &&
                           std::ranges::any_of(statement.named, [&](const sql::TableName& name) {
                             return name.schema != session.request.schema;
                           });
  if (may_be_view) doubted->is_witnessed = false;
  client.holdings.after(statement, session.request, succeeded, *session.login.facts, std::move(doubted));
  note_settings(session, shape, succeeded, now);
  note_sequences(session, shape);
  // MySQL can keep the error of an XA transaction's deadlock after that has ended.
  if (client.holdings.tie() == Tie::opaque || client.holdings.outlasts_reset ||
      (!succeeded && session.server.transaction.is_in_xa()))
    session.server.is_tainted = true;
  if (statement.has(sql::waits_for_others)) client.barrier = now;

  if (!may_be_view && witness_contradicts(session, statement, outcome)) {
    client.holdings.tie_for_good(Tie::opaque);
    client.holdings.temporary.doubt_all();
    settings_may_have_changed(session);
  }
}

}  // namespace

std::optional<std::string> rewritten_text(const Session& session) {
  const Request& request = session.request;
  const sql::Analysis& analysis = request.shape->analysis;
  // After EXECUTE, the scan is of another text.
  if (!request.is_statement() || request.scan.text.data() != request.text.data()) return std::nullopt;
  std::vector<Replacement> all = session.client.diagnostics.replacements(request);
  const auto add = [&](std::vector<Replacement> more) { std::ranges::move(more, std::back_inserter(all)); };
  if (session.login.own_id != 0 && analysis.uses(sql::names_connection_id) &&
      evaluates_connection_id(request))
    add(replace_calls(request.scan, "connection_id", session.login.own_id, end_of_statement(request.scan)));
  if (!analysis.last_value_uses.empty())
    add(LastValues::replacements(request.scan, analysis, session.client.last_values,
                                 session.server.last_values));
  return all.empty() ? std::nullopt : std::optional(with_replacements(request.scan, all));
}

std::string_view outgoing(Session& session, std::string& scratch) {
  const Request& request = session.request;
  // There is nothing to reset, and preparing it might fail now, as under LOCK TABLES.
  if (request.command == Command::reset_statement && request.prepared != nullptr &&
      !session.server.statements.contains(request.prepared->id))
    return scratch.assign(1, static_cast<char>(Command::ping));
  if (wire::names_statement(request.command)) {
    give_server_id(session, scratch.assign(request.payload));
    return scratch;
  }
  const auto text = rewritten_text(session);
  if (!text) return request.payload;
  return scratch.assign(request.payload.substr(0, request.payload.size() - request.text.size())) += *text;
}

bool may_open_snapshot(const Session& session) {
  const sql::Kind kind = acting(session.request).analysis.kind;
  const ClientState& client = session.client;
  const bool autocommits = !client.in_transaction() && (client.status & wire::status::autocommit) != 0;
  return kind == sql::Kind::begin ||
         (kind == sql::Kind::select && !session.server.transaction.is_open() && !autocommits);
}

bool before_send(Session& session, cache::Moment now, bool distrust_catalog) {
  const Request& request = session.request;
  ClientState& client = session.client;
  Transaction& transaction = session.server.transaction;
  assert(session.server.exists);
  session.server.used = now.time;
  if (may_give_dynamic_sql(request) &&
      (sql::mentions_logging(request.payload) || sql::mentions_logging(request.text)))
    client.has_mentioned_logging = true;
  if (!request.has_reply()) return false;
  const sql::Analysis& analysis = acting(request).analysis;
  const bool writes_unknown = !std::ranges::all_of(
      analysis.unknown_writes, [&](const auto& table) { return client.holdings.temporary.has(table); });
  const bool may_write_more = writes_unknown || (distrust_catalog && !analysis.writes.empty()) ||
                              (request.blind && !(analysis.named.empty() && analysis.writes.empty()));
  const bool unlogged = client.log_bin_in_doubt || !client.settings->logs_writes ||
                        analysis.has(sql::names_log_bin) ||
                        (analysis.has(sql::opaque) && client.has_mentioned_logging);
  const bool merges = client.holdings.temporary.may_merge() && analysis.writes_rows();
  if (!may_write_more && !merges) return transaction.before(analysis, analysis.writes, unlogged, now);
  sql::Writes widened = analysis.writes;
  widened.add({.everything = may_write_more,
               .definitions = may_write_more && widened.defines(),
               .immediate = true,
               .merged = merges});
  return transaction.before(analysis, widened, unlogged, now);
}

bool after_reply(Session& session, const wire::Outcome& outcome, cache::Time now, bool distrust_catalog) {
  constexpr std::uint16_t syntax_error = 1064;
  const Request& request = session.request;
  ClientState& client = session.client;
  ServerState& server = session.server;
  Transaction& transaction = server.transaction;
  if (!request.has_reply()) return false;
  if (request.command == Command::reset_connection && outcome.status) {
    on_server_reset(session, *outcome.status, now);
    return false;
  }
  if (distrust_catalog && !acting(request).analysis.writes.empty()) transaction.widen_written();

  const bool never_ran =
      outcome.error == syntax_error && outcome.results == 0 && !request.shape->runs_other_sql;
  const Shape& shape = never_ran ? shape_without_effect() : acting(request);
  if (never_ran && transaction.autocommits()) transaction.forget_written();
  const bool may_pin = client.knows_settings() && !client.settings->server_may_cache &&
                       !client.holdings.temporary.may_hide(shape.analysis);
  transaction.after(shape, outcome, may_pin, now);
  if (outcome.status) {
    client.status = transaction.status();
    client.begin.reset();
  }
  if (transaction.savepoints() > client.savepoints.size())
    client.savepoints.push_back(plain_words(request.scan));
  if (transaction.savepoints() == 0) client.savepoints.clear();
  // A write to MyISAM shows at once, but if it is logged as text it waits there for its transaction's end.
  if (shape.analysis.writes.immediate && (transaction.is_open() || !transaction.knows_status()) &&
      client.settings->binlog_format == "STATEMENT")
    transaction.doubt_log();
  client.diagnostics.after(request, shape, outcome, server.has_warnings);
  client.insert_id.after(shape.analysis, outcome, server.insert_id);
  note_gtid(session, outcome);

  // The server makes the variables as it prepares, and their types show.
  if (!request.runs() && request.shape->analysis.uses(sql::sets_variables))
    client.holdings.tie_for_good(Tie::variables);
  if (request.command == Command::prepare && outcome.error != 0) {
    client.prepared.forget_last();
  } else if (request.command == Command::prepare) {
    server.statements[note_prepared(session, outcome).id].id = outcome.statement_id;
  } else if (request.command == Command::init_db && outcome.error == 0) {
    settings_may_have_changed(session);
    client.schema = request.payload.empty() ? std::nullopt : if_ascii(request.payload.substr(1));
    client.privileges.on_reread(Privileges::Occasion::schema, server.used, now);
  } else {
    after_statement(session, shape, outcome, now, distrust_catalog && !never_ran);
  }
  return transaction.writes_decided() && !transaction.written().empty();
}

void after_refusal(Session& session, const wire::Error& error) {
  const Request& request = session.request;
  // A command that has no reply leaves its error for the execute, as on the server.
  if (request.command == Command::long_data && request.prepared != nullptr) request.prepared->failure = error;
  if (request.command == Command::prepare) session.client.prepared.forget_last();
  // A client that has waited in vain for its pool may ask again about the statement before.
  if (request.has_reply() && error.code != wire::Error().code)
    session.client.diagnostics.on_error(error, session.login.capabilities);
}

void resolve_doubts(Session& session, Shapes& shapes) {
  for (const ShapePtr& shape : session.client.holdings.resolve_doubts(shapes, *session.login.facts)) {
    note_sequences(session, *shape);
    note_variables(session, shape->analysis);
  }
}

const Prepared& note_prepared(Session& session, const wire::Outcome& outcome) {
  ClientState& client = session.client;
  return client.prepared.add({.parameter_count = outcome.parameter_count,
                              .source = source_of(session, session.request.text),
                              .settings = client.knows_settings() && !session.request.shape->shows_no_schema
                                              ? client.settings
                                              : nullptr});
}

void note_assigned(ClientState& client, const sql::Analysis& statement) {
  for (const std::string& name : statement.set_variables)
    if (const auto index = carried_index(name)) client.assigned.set(*index);
}

}  // namespace rowstash::session
