// The half of Session that works out what a command is and whether the cache may answer it.
#include <algorithm>

#include "session/session.hpp"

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

bool is_ascii_name(const sql::TableName& table) {
  const auto ascii = [](char c) { return (c & 0x80) == 0; };
  return std::all_of(table.schema.begin(), table.schema.end(), ascii) &&
         std::all_of(table.name.begin(), table.name.end(), ascii);
}

}  // namespace

void Session::open(std::string_view payload) {
  Request& request = request_;
  request.command = wire::command_of(payload);
  request.payload = payload;
  request.text = {};
  request.prepared = nullptr;
  request.parameters.clear();
  request.has_key = false;
  wants_settings_ = false;
  if (probe_pause_ != 0) --probe_pause_;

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
      request.prepared = prepared_.find(wire::statement_id_of(payload));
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
  request_.has_key = bound && !execute->opens_cursor() && !statement.has_cursor &&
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

  analyze(shapes, request.text, settings_.dialect, settings_.schema);
  if (!settings_known_ && !can_probe()) {
    if (request.scan.dialect_matters) return analyze(shapes, std::nullopt);
    request.blind = !schema_known_;
  }
  const bool text_is_sure = settings_known_ || !request.scan.dialect_matters;
  if (request.runs() && request.shape->analysis.kind == sql::Kind::execute && text_is_sure) {
    const auto named = named_.find(sql::operand(request.scan, sql::Kind::execute).name);
    request.has_key = false;
    if (named == named_.end() || !request.shape->analysis.writes.empty())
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

void Session::analyze(Shapes& shapes, const std::optional<Source>& source) {
  if (source) analyze(shapes, source->text, source->dialect, source->schema);
  // After DDL the server prepares it again, and then under the settings of the day.
  const bool may_read_otherwise =
      source && request_.scan.dialect_matters && source->dialect != settings_.dialect;
  if (source && !may_read_otherwise && request_.shape->analysis.kind != sql::Kind::execute) return;
  sql::scan({}, settings_.dialect, request_.scan);
  request_.shape = shape_not_understood();
  request_.has_key = false;
}

bool Session::needs_settings() const {
  const Request& request = request_;
  const sql::Analysis& analysis = request.shape->analysis;
  if (wants_settings_ || analysis.kind == sql::Kind::admin) return true;
  if (request.has_key && !analysis.refusal) return true;
  if (log_bin_in_doubt_ && !analysis.writes.empty()) return true;
  if (request.command != Command::query && request.command != Command::prepare) return false;
  if (request.scan.dialect_matters || analysis.kind == sql::Kind::prepare) return true;
  if (!request.runs() && analysis.kind == sql::Kind::select) return true;
  return !schema_known_ && analysis.kind != sql::Kind::begin && analysis.kind != sql::Kind::finish;
}

// The probe would replace what such a statement asks for. FOUND_ROWS() alone can be put back.
bool Session::can_probe() const {
  return probe_pause_ == 0 && !request_.shape->analysis.has(sql::asks_diagnostics);
}

std::optional<std::string> Session::question() const {
  if (!settings_known_) {
    if (needs_settings() && can_probe()) return probe_sql(start_.server);
    return std::nullopt;
  }
  const sql::Analysis& analysis = request_.shape->analysis;
  const bool may_be_answered = !analysis.refusal || (wants_settings_ && analysis.kind == sql::Kind::change);
  if (!request_.has_key || !may_be_answered || locks_.any() ||
      analysis.named.size() > TemporaryTables::max_names / 2)
    return std::nullopt;
  const sql::TableName* table = temporary_.in_doubt(analysis);
  const bool can_name =
      table != nullptr && (is_ascii_name(*table) || settings_.character_set_client.starts_with("utf8"));
  return can_name ? std::optional(TemporaryTables::question(*table)) : std::nullopt;
}

void Session::on_answer(const wire::ResultSet* answer) {
  if (answer == nullptr) diagnostics_.after(*request_.shape, {.error = wire::Error{}.code});
  if (settings_known_) {
    // The answer may be in any character set, so the lack of TEMPORARY counts only beside a legible CREATE.
    const bool is_real = answer != nullptr && answer->rows.find("CREATE ") != std::string::npos &&
                         answer->rows.find("CREATE TEMPORARY") == std::string::npos;
    return temporary_.on_answer(*temporary_.in_doubt(request_.shape->analysis), is_real);
  }
  auto settings = answer != nullptr
                      ? parse_probe(*answer, start_.server, start_.server_identity, start_.capabilities)
                      : std::nullopt;
  if (!settings) {
    probe_pause_ = commands_between_failed_probes;
    return;
  }
  settings_ = std::move(*settings);
  settings_known_ = schema_known_ = true;
  log_bin_in_doubt_ = false;
  diagnostics_.on_probe(settings_.found_rows);
}

bool Session::key(std::string_view text, std::span<const wire::Parameter> parameters,
                  std::string& out) const {
  const Prepared* statement = request_.prepared;
  if (!settings_known_ || !request_.has_key ||
      (statement != nullptr && statement->settings != settings_.digest))
    return false;
  out.assign(settings_.digest);
  privileges_.put_circle(out);
  wire::put_lenenc_string(out, settings_.schema);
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

Terms Session::terms(const Shape& shape, const policy::Policy& policy) const {
  if (!settings_known_) return {&reason::no_settings};
  if (settings_.reports_transaction) return {&reason::tracking};
  if (settings_.auto_is_null && shape.analysis.tests_for_null) return {&reason::auto_is_null};
  if (locks_.any()) return {&reason::locked};
  if (temporary_.may_hide(shape.analysis)) return {&reason::temporary};
  return transaction_.terms(shape.analysis, settings_.isolation, policy.relaxed);
}

bool Session::stands_alone(const Shape& shape) const {
  return transaction_.autocommits() && terms(shape, {}).no_hit == nullptr;
}

std::uint16_t Session::on_hit(const Shape& shape, const wire::ResultSet& result) {
  std::string_view command = request_.payload;
  if (request_.prepared != nullptr && wire::statement_id_of(command) == PreparedStatements::last_id) {
    const auto execute =
        wire::parse_execute(command, request_.prepared->parameter_count, start_.capabilities);
    command = rewritten_ = wire::encode_execute(*execute, request_.prepared->id, execute->types);
  }
  diagnostics_.on_hit(command, shape, result);
  transaction_.on_hit();
  return transaction_.status();
}

}  // namespace rowstash::session
