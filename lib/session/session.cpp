// The part of Session that follows a command to the server and back.
#include "session/session.hpp"

#include <algorithm>

#include "session/variables.hpp"
#include "sql/text.hpp"

namespace rowstash::session {
namespace {

constexpr std::uint16_t syntax_error = 1064;

/// A name in another character set cannot be matched with the catalog's.
std::optional<std::string> if_ascii(std::optional<std::string> name) {
  const bool ascii = name && std::all_of(name->begin(), name->end(), [](char c) { return (c & 0x80) == 0; });
  return ascii ? name : std::nullopt;
}

const Shape& shape_without_effect() {
  static const Shape shape;
  return shape;
}

}  // namespace

Session::Session(Start start, Privileges privileges, cache::Time now)
    : start_(std::move(start)),
      client_{.settings = {.schema = if_ascii(start_.schema).value_or(""),
                           .dialect = sql::Dialect::of(start_.server, "", "utf8mb4")},
              .schema_known = if_ascii(start_.schema).has_value(),
              .privileges = std::move(privileges),
              .transaction = Transaction(start_.status & wire::status::of_connection),
              .diagnostics = OwedDiagnostics(start_.server),
              .own_id = start_.own_id},
      server_{.used = now} {}

void Session::reset(std::optional<std::string> schema, std::uint16_t status, cache::Time now) {
  Start start = start_;
  start.schema = std::move(schema);
  start.status = status;
  client_.privileges.on_reread(Privileges::Occasion::reset, server_.used, now);
  Session fresh(std::move(start), client_.privileges, now);
  start_ = std::move(fresh.start_);
  // A reset leaves FOUND_ROWS() alone.
  if (client_.sharing) client_.diagnostics.take_over_counts();
  if (const auto count = client_.diagnostics.found_rows()) fresh.client_.diagnostics.on_probe(*count);
  fresh.client_.barrier = client_.barrier;
  fresh.client_.own_writes = client_.own_writes;
  fresh.client_.probe_by = client_.probe_by;
  fresh.client_.is_as_it_began = false;
  fresh.client_.steps = std::move(client_.steps);
  fresh.client_.steps.reset();
  fresh.client_.prepared = std::move(client_.prepared);
  fresh.client_.prepared.close_all();
  fresh.server_.step = server_.step;
  fresh.server_.used = server_.used;
  fresh.share_after_reset(std::move(client_.sharing), now);
  client_ = std::move(fresh.client_);
  server_ = std::move(fresh.server_);
  server_.log_bin_in_doubt = false;
  request_.prepared = nullptr;
  request_.account_tags = {};
  probe_pause_ = 0;
}

const Shape& Session::acting() const {
  return request_.runs() ? *request_.shape : shape_without_effect();
}

void Session::after_own_command(const wire::Outcome& outcome, cache::Moment sent) {
  server_.used = sent.time;
  client_.transaction.after_own_read(outcome, sent);
  if (outcome.error != 0 || outcome.warnings != 0) server_.has_warnings = true;
}

std::string_view Session::outgoing() {
  if (wire::names_statement(request_.command)) return with_server_id();
  const auto text = rewritten_text(client_, request_);
  if (!text) return request_.payload;
  rewritten_ = request_.payload.substr(0, request_.payload.size() - request_.text.size());
  return rewritten_ += *text;
}

std::string_view Session::with_server_id() {
  Prepared* const statement = request_.prepared;
  const auto found = statement != nullptr ? server_.statements.find(statement->id) : server_.statements.end();
  rewritten_ = request_.payload;
  // No statement has the id 0, so the server gives its own error.
  wire::set_statement_id(rewritten_, found != server_.statements.end() ? found->second.id : 0);
  if (found == server_.statements.end()) return rewritten_;

  HeldStatement& held = found->second;
  if (request_.command == wire::Command::close) {
    server_.statements.erase(found);
    client_.prepared.close(std::exchange(request_.prepared, nullptr)->id);
  } else if (request_.command == wire::Command::long_data) {
    statement->has_long_data = true;
  } else if (request_.command == wire::Command::reset_statement) {
    statement->has_long_data = statement->has_cursor = false;
  } else if (request_.command == wire::Command::bulk_execute) {
    statement->types.clear();  // It brings its own, in another form.
    held.types.clear();
  } else if (request_.binary()) {
    const auto parts = wire::parse_execute(request_.payload, statement->parameter_count, start_.capabilities);
    if (!parts) return rewritten_;
    statement->has_long_data = false;
    statement->has_cursor = parts->opens_cursor();
    held.type_history = statement->type_history;
    if (held.types == statement->types) return rewritten_;
    // A hit may have swallowed the execute that carried the types.
    if (parts->types.empty() && rewritten_.size() + statement->types.size() < wire::full_frame)
      rewritten_ = wire::encode_execute(*parts, held.id, statement->types);
    held.types = statement->types;
  }
  return rewritten_;
}

void Session::release_payload() {
  request_.payload = request_.text = {};
  request_.parameters.clear();
  sql::scan({}, client_.settings.dialect, request_.scan);
}

bool Session::may_open_snapshot() const {
  const sql::Kind kind = acting().analysis.kind;
  return kind == sql::Kind::begin || (kind == sql::Kind::select && !client_.transaction.is_on_server() &&
                                      !client_.transaction.autocommits());
}

bool Session::before_send(cache::Moment now, bool distrust_catalog) {
  server_.used = now.time;
  if (!request_.has_reply()) return false;
  const sql::Analysis& analysis = acting().analysis;
  const auto& unknown = analysis.unknown_writes;
  const bool writes_unknown = !std::all_of(unknown.begin(), unknown.end(),
                                           [&](const auto& table) { return server_.temporary.has(table); });
  const bool may_write_more = writes_unknown || (distrust_catalog && !analysis.writes.empty()) ||
                              (request_.blind && !(analysis.named.empty() && analysis.writes.empty()));
  if (may_write_more || !analysis.writes.empty())
    server_.unlogged = server_.unlogged || server_.log_bin_in_doubt || !client_.settings.logs_writes ||
                       analysis.has(sql::names_log_bin);
  if (!may_write_more) return client_.transaction.before(analysis, analysis.writes, now);
  sql::Writes widened = analysis.writes;
  widened.everything = widened.immediate = true;
  widened.definitions = widened.defines();
  return client_.transaction.before(analysis, widened, now);
}

bool Session::after_reply(const wire::Outcome& outcome, cache::Time now, bool distrust_catalog) {
  const wire::Command command = request_.command;
  if (!request_.has_reply()) return false;
  if (command == wire::Command::reset_connection && outcome.status) {
    reset(client_.schema_known ? std::optional(client_.settings.schema) : std::nullopt, *outcome.status, now);
    return false;
  }
  if (distrust_catalog && !acting().analysis.writes.empty()) client_.transaction.written().everything = true;

  const bool never_ran =
      outcome.error == syntax_error && outcome.results == 0 && !request_.shape->runs_other_sql;
  const Shape& shape = never_ran ? shape_without_effect() : acting();
  if (never_ran && client_.transaction.autocommits()) forget_written();
  const bool may_pin = client_.settings_known && !client_.settings.server_may_cache &&
                       !server_.temporary.may_hide(shape.analysis);
  client_.transaction.after(shape.analysis, outcome, may_pin, now);
  if (request_.is_statement() && sql::lower(request_.scan.shape).find("savepoint") != std::string::npos)
    client_.transaction.on_savepoint();
  // A write to MyISAM shows at once, but if it is logged as text it waits there for its transaction's end.
  if (shape.analysis.writes.immediate && !client_.transaction.is_over() &&
      client_.settings.binlog_format == "STATEMENT")
    server_.unlogged = true;
  client_.diagnostics.after(request_, shape, outcome, server_.has_warnings);
  if (client_.sharing) note_for_sharing(shape.analysis, outcome);

  if (command == wire::Command::prepare) {
    after_prepare(outcome, true);
  } else if (command == wire::Command::init_db && outcome.error == 0) {
    const auto schema =
        request_.payload.empty() ? std::nullopt : if_ascii(std::string(request_.payload.substr(1)));
    client_.settings_known = client_.settings_known && schema == client_.settings.schema;
    client_.schema_known = schema.has_value();
    client_.settings.schema = schema.value_or("");
    client_.privileges.on_reread(Privileges::Occasion::schema, server_.used, now);
    note_step(true, false);
  } else {
    after_statement(shape, outcome, now);
  }
  return client_.transaction.writes_decided() && !written().empty();
}

void Session::forget_written() {
  sql::Writes& writes = client_.transaction.written();
  writes.tables.clear();
  writes = {.tables = std::move(writes.tables)};
  server_.unlogged = false;
}

std::optional<PreparedText> Session::source_of(std::string_view text) const {
  const bool understood = client_.schema_known &&
                          (client_.settings_known || !request_.scan.dialect_matters) &&
                          request_.payload.size() < wire::full_frame && !request_.scan.text.empty();
  return understood ? std::optional(
                          PreparedText{std::string(text), client_.settings.schema, client_.settings.dialect})
                    : std::nullopt;
}

void Session::after_prepare(const wire::Outcome& outcome, bool is_held) {
  if (outcome.error != 0) return client_.prepared.forget_last();
  const Prepared& statement =
      client_.prepared.add({.parameter_count = outcome.parameter_count,
                            .source = source_of(request_.text),
                            .settings = client_.settings_known ? client_.settings.digest : "",
                            .steps = client_.steps});
  if (is_held) server_.statements[statement.id].id = outcome.statement_id;
}

void Session::note_step(bool succeeded, bool settings_were_known) {
  client_.is_as_it_began = false;
  SettingStepPtr step = step_of_request();
  if (!step && !doubts_settings(request_.shape->analysis, settings_were_known)) client_.steps.lose_track();
  if (!step || !succeeded) return;
  client_.steps.make_room(server_.step);
  client_.steps.add(std::move(step));
  server_.step = client_.steps.latest();
}

void Session::after_statement(const Shape& shape, const wire::Outcome& outcome, cache::Time now) {
  const sql::Analysis& analysis = shape.analysis;
  const bool succeeded = outcome.error == 0;
  if (analysis.has(sql::changes_settings) || shape.changes_schema) {
    note_step(succeeded, std::exchange(client_.settings_known, false));
  }
  if (analysis.has(sql::changes_settings) || analysis.writes.privileges) probe_pause_ = 0;
  if (analysis.has(sql::names_log_bin) || std::ranges::any_of(analysis.set_variables, [](const auto& name) {
        return name == "*" || name == "binlog_format";
      }))
    server_.log_bin_in_doubt = true;
  if (shape.changes_schema) client_.schema_known = false;
  if (shape.rereads_privileges) note_privileges_read(succeeded, now);
  note_variables(analysis);
  if (analysis.has(sql::waits_for_others)) client_.barrier = now;
  server_.temporary.after(analysis, succeeded);
  server_.locks.after(analysis, request_, succeeded);
  if (analysis.kind == sql::Kind::prepare)
    after_named_prepare(succeeded);
  else if (analysis.has(sql::opaque))
    server_.named.clear();
}

void Session::note_privileges_read(bool succeeded, cache::Time now) {
  using Occasion = Privileges::Occasion;
  const auto& tokens = request_.scan.tokens;
  const auto is = [&](std::size_t at, std::string_view word) {
    return at < tokens.size() && sql::same_word(tokens[at].text, word);
  };
  const bool is_one =
      tokens.size() > 1 && std::none_of(tokens.begin(), tokens.end() - 1,
                                        [](const sql::Token& token) { return token.text == ";"; });
  Occasion occasion = Occasion::unknown;
  if (is_one && is(0, "use")) occasion = Occasion::schema;
  if (is_one && is(0, "set") && is(1, "role")) occasion = Occasion::role;
  if (succeeded || occasion == Occasion::unknown) client_.privileges.on_reread(occasion, server_.used, now);
}

// Unseen SQL is not counted here, as the locks that it may have taken stop hits until a reset.
void Session::note_variables(const sql::Analysis& statement) {
  for (const std::string& name : statement.set_variables) {
    if (!start_.facts->has_variable(name) || is_known_variable(name)) continue;
    if (client_.unknown_variables.size() < max_unknown_variables)
      client_.unknown_variables.insert(name);
    else if (!client_.unknown_variables.contains(name))
      client_.has_hidden_settings = true;
  }
}

void Session::after_named_prepare(bool succeeded) {
  const sql::Operand operand = sql::operand(request_.scan, sql::Kind::prepare);
  server_.named.erase(operand.name);
  if (server_.named.size() >= max_named_statements) server_.named.clear();
  if (succeeded && client_.settings_known && operand.source && operand.source->size() <= max_named_size)
    server_.named[operand.name] = source_of(*operand.source);
}

void Session::trim() {
  constexpr std::size_t kept_tokens = 128;
  constexpr std::size_t kept_bytes = 2048;
  if (request_.scan.tokens.capacity() > kept_tokens || request_.scan.shape.capacity() > kept_bytes) {
    sql::Scan small;
    std::swap(request_.scan, small);
  }
  if (request_.parameters.capacity() > kept_tokens) request_.parameters = std::vector<wire::Parameter>();
  if (rewritten_.capacity() > kept_bytes) std::string().swap(rewritten_);
}

}  // namespace rowstash::session
