// The half of Session that follows a command to the server and back.
#include "session/session.hpp"

#include <algorithm>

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

Session::Session(Start start, Privileges privileges)
    : start_(std::move(start)),
      settings_{.schema = if_ascii(start_.schema).value_or(""),
                .dialect = sql::Dialect::of(start_.server, "", "utf8mb4")},
      schema_known_(if_ascii(start_.schema).has_value()),
      privileges_(privileges),
      transaction_(start_.status & wire::status::of_connection),
      diagnostics_(start_.server.flavor) {}

void Session::reset(std::optional<std::string> schema, std::uint16_t status, cache::Time now) {
  Start start = start_;
  start.schema = std::move(schema);
  start.status = status;
  privileges_.on_reread(now);
  *this = Session(std::move(start), privileges_);
}

const Shape& Session::acting() const {
  return request_.runs() ? *request_.shape : shape_without_effect();
}

std::vector<std::string> Session::catch_up() {
  const wire::Command command = request_.command;
  if (command == wire::Command::close || command == wire::Command::long_data ||
      command == wire::Command::quit || command == wire::Command::reset_connection)
    return {};
  const sql::Analysis& analysis = request_.shape->analysis;
  // Preparing a question leaves its answer for the execute.
  if (!request_.runs() && analysis.has(sql::asks_found_rows | sql::asks_diagnostics)) return {};
  const bool is_statement = command == wire::Command::query || command == wire::Command::execute;
  auto owed = diagnostics_.before(analysis, is_statement && transaction_.must_start_before(analysis));
  if (!owed.sql.empty()) return {wire::encode_query(owed.sql, start_.capabilities)};
  for (std::string& skipped : owed.commands) {
    if (wire::command_of(skipped) != wire::Command::execute) continue;
    if (auto whole = prepared_.for_server(skipped, start_.capabilities)) skipped = std::move(*whole);
  }
  return std::move(owed.commands);
}

void Session::after_own_read(const wire::Outcome& outcome, Moment sent) {
  transaction_.after_own_read(outcome, sent);
  if (outcome.error != 0 || outcome.warnings != 0)
    diagnostics_.after(shape_without_effect(), {.warnings = 1});
}

std::vector<std::uint32_t> Session::take_closed() {
  return prepared_.take_closed([&](std::uint32_t id) { return diagnostics_.needs_statement(id); });
}

std::string_view Session::outgoing() {
  Prepared* const statement = request_.prepared;
  if (statement == nullptr) {
    if (!request_.binary() || request_.payload.size() >= wire::full_frame) return request_.payload;
    // The statement may be one whose close was put off, so name one that the server cannot have.
    rewritten_ = request_.payload;
    if (rewritten_.size() > 4) rewritten_.replace(1, 4, 4, '\0');
    return rewritten_;
  }
  switch (request_.command) {
    case wire::Command::close:
      prepared_.close(*statement);
      request_.prepared = nullptr;
      return {};
    case wire::Command::long_data:
      statement->has_long_data = true;
      break;
    case wire::Command::reset_statement:
      statement->has_long_data = statement->has_cursor = false;
      break;
    case wire::Command::bulk_execute:
      statement->types.clear();  // It brings its own, in another form.
      statement->types_unsent = false;
      break;
    default:
      if (auto whole = prepared_.for_server(request_.payload, start_.capabilities))
        return rewritten_ = std::move(*whole);
  }
  return request_.payload;
}

void Session::release_payload() {
  request_.payload = request_.text = {};
  request_.parameters.clear();
  sql::scan({}, settings_.dialect, request_.scan);
}

bool Session::may_open_snapshot() const {
  const sql::Kind kind = acting().analysis.kind;
  return kind == sql::Kind::begin ||
         (kind == sql::Kind::select && transaction_.is_over() && !transaction_.autocommits());
}

bool Session::before_send(Moment now, bool distrust_catalog) {
  if (request_.command == wire::Command::close || request_.command == wire::Command::long_data) return false;
  const sql::Analysis& analysis = acting().analysis;
  const auto& unknown = analysis.unknown_writes;
  const bool writes_unknown =
      !std::all_of(unknown.begin(), unknown.end(), [&](const auto& table) { return temporary_.has(table); });
  const bool may_write_more = writes_unknown || (distrust_catalog && !analysis.writes.empty()) ||
                              (request_.blind && !(analysis.named.empty() && analysis.writes.empty()));
  if (may_write_more || !analysis.writes.empty())
    unlogged_ = unlogged_ || log_bin_in_doubt_ || !settings_.logs_writes || analysis.has(sql::names_log_bin);
  if (!may_write_more) return transaction_.before(analysis, analysis.writes, now);
  sql::Writes widened = analysis.writes;
  widened.everything = widened.immediate = true;
  return transaction_.before(analysis, widened, now);
}

bool Session::after_reply(const wire::Outcome& outcome, cache::Time now, bool distrust_catalog) {
  const wire::Command command = request_.command;
  if (command == wire::Command::close || command == wire::Command::long_data) return false;
  if (command == wire::Command::reset_connection && outcome.status) {
    reset(schema_known_ ? std::optional(settings_.schema) : std::nullopt, *outcome.status, now);
    return false;
  }
  if (distrust_catalog && !acting().analysis.writes.empty()) transaction_.written().everything = true;

  const bool never_ran =
      outcome.error == syntax_error && outcome.results == 0 && !request_.shape->runs_other_sql;
  const Shape& shape = never_ran ? shape_without_effect() : acting();
  if (never_ran && transaction_.autocommits()) forget_written();
  const bool may_pin = settings_known_ && !settings_.server_may_cache && !temporary_.may_hide(shape.analysis);
  transaction_.after(shape.analysis, outcome, may_pin, now);
  diagnostics_.after(shape, outcome);

  if (command == wire::Command::prepare) {
    after_prepare(outcome);
  } else if (command == wire::Command::init_db && outcome.error == 0) {
    const auto schema =
        request_.payload.empty() ? std::nullopt : if_ascii(std::string(request_.payload.substr(1)));
    settings_known_ = settings_known_ && schema == settings_.schema;
    schema_known_ = schema.has_value();
    settings_.schema = schema.value_or("");
    privileges_.on_reread(now);
  } else {
    after_statement(shape, outcome, now);
  }
  return transaction_.writes_settled() && !written().empty();
}

void Session::forget_written() {
  sql::Writes& writes = transaction_.written();
  writes.tables.clear();
  writes = {.tables = std::move(writes.tables)};
  unlogged_ = false;
}

std::optional<Source> Session::source_of(std::string_view text) const {
  const bool understood = schema_known_ && (settings_known_ || !request_.scan.dialect_matters) &&
                          request_.payload.size() < wire::full_frame && !request_.scan.text.empty();
  return understood ? std::optional(Source{std::string(text), settings_.schema, settings_.dialect})
                    : std::nullopt;
}

void Session::after_prepare(const wire::Outcome& outcome) {
  if (outcome.error != 0) return prepared_.forget_last();
  prepared_.add({.id = outcome.statement_id,
                 .parameter_count = outcome.parameter_count,
                 .source = source_of(request_.text),
                 .settings = settings_known_ ? settings_.digest : ""});
}

void Session::after_statement(const Shape& shape, const wire::Outcome& outcome, cache::Time now) {
  const sql::Analysis& analysis = shape.analysis;
  const bool succeeded = outcome.error == 0;
  if (analysis.has(sql::changes_settings) || shape.changes_schema) settings_known_ = false;
  if (analysis.has(sql::changes_settings) || analysis.writes.privileges) probe_pause_ = 0;
  if (analysis.has(sql::names_log_bin | sql::opaque)) log_bin_in_doubt_ = true;
  if (shape.changes_schema) schema_known_ = false;
  if (shape.rereads_privileges) privileges_.on_reread(now);
  temporary_.after(analysis, succeeded);
  locks_.after(analysis, request_.scan, succeeded);
  if (analysis.kind == sql::Kind::prepare)
    after_named_prepare(succeeded);
  else if (analysis.has(sql::opaque))
    named_.clear();
}

void Session::after_named_prepare(bool succeeded) {
  const sql::Operand operand = sql::operand(request_.scan, sql::Kind::prepare);
  named_.erase(operand.name);
  if (named_.size() >= max_named_statements) named_.clear();
  if (succeeded && settings_known_ && operand.source && operand.source->size() <= max_named_size)
    named_[operand.name] = source_of(*operand.source);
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
