// The part of Session that works out what a command is and whether the cache may answer it.
#include <algorithm>

#include "cache/definition_tags.hpp"
#include "session/session.hpp"
#include "sql/quote.hpp"
#include "sql/text.hpp"

namespace rowstash::session {
namespace {

using wire::Command;

/// For a command that carries no SQL. Each thread has its own, as a shape's counts are written.
ShapePtr shape_of_command(Command command) {
  const auto make = [](sql::Analysis analysis) { return std::make_shared<Shape>(std::move(analysis)); };
  const sql::Refusal refusal{"not_a_read", "it is not a read"};
  thread_local const ShapePtr inert = make({.refusal = refusal});
  thread_local const ShapePtr administers =
      make({.effects = sql::ends_transaction | sql::changes_settings,
            .refusal = refusal,
            .writes = {.everything = true, .definitions = true, .privileges = true, .immediate = true}});
  const bool changes_server =
      command == Command::create_db || command == Command::drop_db || command == Command::refresh;
  return changes_server ? administers : inert;
}

ShapePtr shape_not_understood() {
  thread_local const ShapePtr shape = [] {
    auto made = std::make_shared<Shape>(sql::not_understood());
    made->changes_schema = made->rereads_privileges = made->runs_other_sql = true;
    return made;
  }();
  return shape;
}

}  // namespace

// Only a statement that is its own key can hit without being read, so mere white space stays in.
std::string_view Request::key_text() const {
  constexpr std::string_view space = " \t\r\n";
  const std::size_t first = scan.text.find_first_not_of(space);
  const bool lost_comments =
      first != std::string_view::npos && scan.text.find_last_not_of(space) - first >= scan.trimmed.size();
  return lost_comments ? scan.trimmed : scan.text;
}

void Session::open(std::string_view payload, Arrival arrival) {
  Request& request = request_;
  request.arrival = arrival;
  request.account_tags = client_.privileges.tags();
  request.command = wire::command_of(payload);
  request.payload = payload;
  request.text = {};
  request.prepared = nullptr;
  request.parameters.clear();
  request.has_key = false;
  wants_settings_ = asked_cluster_ = false;
  if (probe_pause_ != 0) --probe_pause_;
  if (arrival.time > client_.probe_by && !arrival.contact_lost) client_.settings_known = false;

  switch (request.command) {
    case Command::query:
      if (const auto text = wire::query_text(payload, start_.capabilities)) {
        request.text = *text;
        request.has_key = payload.size() < wire::full_frame;
      }
      break;
    case Command::prepare:
      request.text = payload.substr(1);
      break;
    case Command::execute:
    case Command::bulk_execute:
    case Command::long_data:
    case Command::close:
    case Command::reset_statement:
    case Command::fetch:
      request.prepared = client_.prepared.find(wire::statement_id_of(payload));
      if (request.prepared != nullptr && request.command == Command::execute) open_execute();
      break;
    default:
      break;
  }
}

void Session::open_execute() {
  Prepared& statement = *request_.prepared;
  const auto execute = wire::parse_execute(request_.payload, statement.parameter_count, start_.capabilities);
  const bool bound =
      execute && PreparedStatements::bind(statement, *execute, start_.capabilities, request_.parameters);
  if (!statement.source) return;
  request_.text = statement.source->text;
  request_.has_key = bound && !(statement.types_untold && statement.types_changed()) &&
                     !execute->opens_cursor() && !statement.has_cursor &&
                     request_.payload.size() < wire::full_frame;
}

void Session::understand(Shapes& shapes) {
  Request& request = request_;
  const bool executes = request.command == Command::execute || request.command == Command::bulk_execute;
  request.blind = false;
  if (executes && request.prepared != nullptr) return analyze(shapes, request.prepared->source);
  if (request.command != Command::query && request.command != Command::prepare) {
    request.shape = shape_of_command(request.command);
    return;
  }
  if (request.payload.size() >= wire::full_frame) return analyze(shapes, std::nullopt);

  analyze(shapes, request.text, client_.settings.dialect, client_.settings.schema);
  if (!client_.settings_known && !can_probe()) {
    if (request.scan.dialect_matters) return analyze(shapes, std::nullopt);
    request.blind = !client_.schema_known;
  }
  const bool text_is_sure = client_.settings_known || !request.scan.dialect_matters;
  if (request.runs() && request.shape->analysis.kind == sql::Kind::execute && text_is_sure) {
    const auto named = server_.named.find(sql::operand(request.scan, sql::Kind::execute).name);
    request.has_key = false;
    if (named == server_.named.end() || !request.shape->analysis.writes.empty())
      analyze(shapes, std::nullopt);
    else
      analyze(shapes, named->second);
  }
}

void Session::analyze(Shapes& shapes, std::string_view text, const sql::Dialect& dialect,
                      std::string_view schema) {
  sql::scan(text, dialect, request_.scan);
  request_.schema = schema;
  request_.shape = shapes.find(request_.scan, schema);
}

void Session::analyze(Shapes& shapes, const std::optional<PreparedText>& source) {
  if (source) analyze(shapes, source->text, source->dialect, source->schema);
  // After DDL the server prepares it again, and then under the settings of the day.
  const bool may_read_otherwise =
      source && request_.scan.dialect_matters && source->dialect != client_.settings.dialect;
  if (source && !may_read_otherwise && request_.shape->analysis.kind != sql::Kind::execute) return;
  sql::scan({}, client_.settings.dialect, request_.scan);
  request_.shape = shape_not_understood();
  request_.has_key = false;
}

bool Session::may_be_cached() const {
  const sql::Refusal& refusal = request_.shape->analysis.refusal;
  return !refusal ||
         (refusal.only_drifts && (request_.arrival.has_max_stale || !request_.scan.hints.max_stale.empty()));
}

bool Session::needs_settings() const {
  const Request& request = request_;
  const sql::Analysis& analysis = request.shape->analysis;
  if (wants_settings_ || analysis.kind == sql::Kind::admin) return true;
  if (request.has_key && may_be_cached()) return true;
  // A pooled connection's statements are told apart by them.
  if (client_.sharing && !request.runs()) return true;
  // A lesson is found by the settings that it started from. A probe costs more than these others save.
  const Local kind = kind_of_request();
  if (kind != Local::none && kind != Local::close && kind != Local::begin && kind != Local::finish &&
      (kind != Local::ping || client_.owes_probe))
    return true;
  if (server_.log_bin_in_doubt && !(analysis.writes.empty() && analysis.unknown_writes.empty())) return true;
  if (request.command != Command::query && request.command != Command::prepare) return false;
  if (request.scan.dialect_matters || analysis.kind == sql::Kind::prepare) return true;
  if (!request.runs() && analysis.kind == sql::Kind::select) return true;
  return !client_.schema_known && analysis.kind != sql::Kind::begin && analysis.kind != sql::Kind::finish;
}

// The probe would replace what such a statement asks for. FOUND_ROWS() alone can be put back.
bool Session::can_probe() const {
  return probe_pause_ == 0 && !request_.shape->analysis.has(sql::asks_diagnostics);
}

bool Session::can_name(const sql::TableName& table) const {
  return (sql::is_ascii(table.schema) && sql::is_ascii(table.name)) ||
         client_.settings.character_set_client.starts_with("utf8");
}

bool Session::has_waited_for_cluster() const {
  return client_.barrier >= request_.arrival.time;
}

Session::Question Session::open_question() const {
  if (!client_.settings_known) return needs_settings() && can_probe() ? Question::settings : Question::none;
  const sql::Analysis& analysis = request_.shape->analysis;
  const bool may_be_answered = may_be_cached() || (wants_settings_ && analysis.kind == sql::Kind::change);
  if (!request_.has_key || !may_be_answered || server_.locks.tables() || analysis.named.empty() ||
      analysis.named.size() > TemporaryTables::max_names / 2)
    return Question::none;
  if (const sql::TableName* table = server_.temporary.in_doubt(analysis))
    return can_name(*table) ? Question::temporary_table : Question::none;
  const bool waits = client_.settings.waits_for_cluster && !asked_cluster_ && may_be_cached();
  return waits && can_name(analysis.named.front()) ? Question::cluster : Question::none;
}

std::optional<std::string> Session::question() const {
  const sql::Analysis& analysis = request_.shape->analysis;
  switch (open_question()) {
    case Question::settings:
      return own_query(probe().sql());
    case Question::temporary_table:
      return own_query(TemporaryTables::question(*server_.temporary.in_doubt(analysis)));
    case Question::cluster:
      // The node holds any read of a table until it has applied what the cluster has committed.
      return own_query("SELECT 1 FROM " + sql::quote_name(analysis.named.front()) + " LIMIT 0");
    default:
      return std::nullopt;
  }
}

void Session::on_answer(const wire::ResultSet* answer, const wire::Outcome& outcome, cache::Time now) {
  if (outcome.error != 0 || outcome.warnings != 0) server_.has_warnings = true;
  const Question question = open_question();
  if (question == Question::settings) return on_settings(answer);
  if (question == Question::cluster) {
    asked_cluster_ = true;
    if (answer != nullptr) client_.barrier = now;
    // The stamp is of no life, so a snapshot that this may have opened is never matched.
    return after_own_command(outcome, {{}, now});
  }
  // The answer may be in any character set, so the lack of TEMPORARY counts only beside a legible CREATE.
  const bool is_real = answer != nullptr && answer->rows.find("CREATE ") != std::string::npos &&
                       answer->rows.find("CREATE TEMPORARY") == std::string::npos;
  server_.temporary.on_answer(*server_.temporary.in_doubt(request_.shape->analysis), is_real);
}

void Session::on_settings(const wire::ResultSet* answer) {
  auto settings =
      answer != nullptr ? probe().parse(*answer, start_.capabilities, start_.origin) : std::nullopt;
  client_.owes_probe = false;
  client_.probe_by = cache::Time::max();
  if (!settings) {
    probe_pause_ = commands_between_failed_probes;
    return;
  }
  client_.diagnostics.on_probe(settings->found_rows);
  adopt(std::move(*settings));
}

void Session::adopt(Settings settings) {
  if (client_.sharing && !client_.sharing->doubted_state.empty() &&
      std::exchange(client_.sharing->doubted_state, {}) != settings.state)
    client_.steps.lose_track();
  if (settings.account != client_.settings.account || settings.roles != client_.settings.roles)
    client_.privileges.set_account(settings.account, settings.roles,
                                   start_.server.flavor == sql::Flavor::mysql);
  client_.settings = std::move(settings);
  client_.settings_known = client_.schema_known = true;
  request_.account_tags = client_.privileges.tags();
  server_.id = cache::server_id(client_.settings.server);
  server_.log_bin_in_doubt = false;
  if (!std::exchange(server_.was_probed, true) && client_.settings.has_init_connect)
    server_.temporary.doubt_all();
}

bool Session::key(std::string_view text, std::span<const wire::Parameter> parameters,
                  std::string& out) const {
  const Prepared* statement = request_.prepared;
  if (!client_.settings_known || !request_.has_key ||
      (statement != nullptr && statement->settings != client_.settings.digest))
    return false;
  out.assign(client_.settings.digest);
  client_.privileges.put_circle(out);
  wire::put_lenenc_string(out, client_.settings.schema);
  out.push_back(statement != nullptr ? 'p' : 't');
  wire::put_lenenc_string(out, text);
  if (statement == nullptr) return true;
  wire::put_lenenc_string(out, statement->source->schema);
  wire::put_lenenc_string(out, statement->type_history);
  for (const auto& parameter : parameters) {
    out.push_back(static_cast<char>(parameter.type));
    out.push_back(parameter.is_null ? 'n' : parameter.is_unsigned ? 'u' : 's');
    wire::put_lenenc_string(out, parameter.bytes);
  }
  return true;
}

CacheAccess Session::access(const Shape& shape, const policy::Policy& policy) const {
  const Settings& settings = client_.settings;
  if (!client_.settings_known || client_.has_hidden_settings) return {&reason::no_settings};
  if (is_elsewhere()) return {&reason::other_server};
  if (settings.reports_transaction) return {&reason::tracking};
  if (shape.analysis.kind == sql::Kind::found_rows) return {.may_fill = true};
  if (settings.auto_is_null && shape.analysis.tests_for_null) return {&reason::auto_is_null};
  if (server_.locks.tables()) return {&reason::locked};
  if (server_.temporary.may_hide(shape.analysis)) return {&reason::temporary};
  if (settings.waits_for_cluster && !has_waited_for_cluster()) return {&reason::cluster};
  const bool may_be_old = policy.max_stale.count() > 0;
  // A server that is down can take no snapshot.
  const bool relaxed = policy.relaxed || may_be_old || request_.arrival.contact_lost_within(policy.if_down);
  CacheAccess access = client_.transaction.access(shape.analysis, settings.isolation, relaxed);
  access.last_write = client_.own_writes.last();
  if (may_be_old) access.own_write = client_.own_writes.latest(shape.analysis.tables);
  // The read that it would wait for may be waiting for its connection.
  if (client_.sharing && client_.sharing->held) access.may_wait = false;
  const bool is_strict = server_.locks.named() || policy.strict || request_.arrival.strict;
  access.barrier = is_strict ? request_.arrival.time : client_.barrier;
  // In a transaction that the server has, the snapshot is pinned by reading the first table.
  if (access.may_pin && client_.transaction.is_on_server()) {
    const sql::Analysis& read = shape.analysis;
    access.may_pin = !settings.server_may_cache && can_name(read.named.front()) &&
                     std::ranges::find(read.tables, read.named.front()) != read.tables.end();
  }
  return access;
}

bool Session::stands_alone(const Shape& shape) const {
  return client_.transaction.autocommits() && !server_.locks.any() && access(shape, {}).no_hit == nullptr;
}

std::uint16_t Session::on_hit(const Shape& shape, const wire::ResultSet& result,
                              const cache::Diagnostics& diagnostics) {
  owe_diagnostics(shape, result, diagnostics);
  if (!shape.analysis.named.empty()) client_.transaction.on_hit();
  return status();
}

void Session::on_accepted(std::uint64_t affected_rows, std::string owed_sql) {
  client_.diagnostics.on_accepted(affected_rows);
  // It is not known here when a queued write reaches the server.
  client_.own_writes.note(request_.shape->analysis.writes, cache::Time::max());
  if (!owed_sql.empty()) client_.owed_sql = std::move(owed_sql);
}

}  // namespace rowstash::session
