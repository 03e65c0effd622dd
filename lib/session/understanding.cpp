#include "session/understanding.hpp"

namespace rowstash::session {
namespace {

using wire::Command;

/// For a command that carries no SQL. Each thread has its own, as a shape's counts are written.
ShapePtr shape_of_command(Command command) {
  const auto make = [](sql::Analysis analysis) {
    analysis.refusal = {"not_a_read", "it is not a read"};
    return std::make_shared<Shape>(std::move(analysis));
  };
  thread_local const ShapePtr inert = make({.opens_nothing = true});
  thread_local const ShapePtr unknown = make({.session_use = sql::leaves_unknown});
  thread_local const ShapePtr administers =
      make({.effects = sql::ends_transaction | sql::changes_settings,
            .writes = {.everything = true, .definitions = true, .privileges = true, .immediate = true}});
  switch (command) {
    case Command::create_db:
    case Command::drop_db:
    case Command::refresh:
      return administers;
    case Command::init_db:
    case Command::field_list:
    case Command::statistics:
    case Command::process_kill:
    case Command::ping:
    case Command::set_option:
    case Command::reset_connection:
      return inert;
    default:
      return wire::names_statement(command) ? inert : unknown;
  }
}

ShapePtr shape_not_understood() {
  thread_local const ShapePtr shape = [] {
    auto made = std::make_shared<Shape>(sql::not_understood());
    made->changes_schema = made->rereads_privileges = made->runs_other_sql = true;
    made->may_set_found_rows = made->needs_found_rows = made->may_undo_snapshot = true;
    return made;
  }();
  return shape;
}

void open_execute(Request& request, wire::Capabilities capabilities) {
  Prepared& statement = *request.prepared;
  const auto execute = wire::parse_execute(request.payload, statement.parameter_count, capabilities);
  const bool bound =
      execute && PreparedStatements::bind(statement, *execute, capabilities, request.parameters);
  request.brings_types = execute && !execute->types.empty();
  if (!statement.source) return;
  request.text = statement.source->text;
  request.has_key = bound && !(statement.types_untold && statement.types_changed()) &&
                    !execute->opens_cursor() && !statement.has_cursor && !statement.failure &&
                    request.payload.size() < wire::full_frame;
}

// The settings may become known only by a probe for this very execute.
void note_settings_of_types(Session& session) {
  const ClientState& client = session.client;
  if (session.request.brings_types)
    session.request.prepared->typed_under = client.knows_settings() ? client.settings : nullptr;
}

void analyze(Request& request, Shapes& shapes, std::string_view text, const sql::Dialect& dialect,
             std::string_view schema) {
  sql::scan(text, dialect, request.scan);
  request.schema = schema;
  request.shape = shapes.find(request.scan, schema);
}

/// `dialect` is today's.
void analyze(Request& request, Shapes& shapes, const std::optional<PreparedText>& source,
             const sql::Dialect& dialect) {
  if (source) analyze(request, shapes, source->text, source->dialect, source->schema);
  // After DDL the server prepares it again, and then under the settings of the day.
  const bool may_read_otherwise = source && request.scan.dialect_matters && source->dialect != dialect;
  if (source && !may_read_otherwise && request.shape->analysis.kind != sql::Kind::execute) return;
  sql::scan({}, dialect, request.scan);
  request.shape = shape_not_understood();
  request.has_key = false;
}

}  // namespace

void open_request(Session& session, std::string_view payload, Arrival arrival) {
  Request& request = session.request;
  ClientState& client = session.client;
  request.arrival = arrival;
  request.command = wire::command_of(payload);
  request.payload = payload;
  request.text = {};
  request.prepared = nullptr;
  request.parameters.clear();
  request.brings_types = request.has_key = request.wants_settings = request.asked_cluster = false;
  if (session.probe_pause != 0) --session.probe_pause;
  if (client.basis == Basis::trusted && arrival.time > client.trusted_until && !arrival.contact_lost)
    client.basis = Basis::overdue;

  if (request.command == Command::query) {
    if (const auto text = wire::query_text(payload, session.login.capabilities)) {
      request.text = *text;
      request.has_key = payload.size() < wire::full_frame;
    }
  } else if (request.command == Command::prepare) {
    request.text = payload.substr(1);
  } else if (wire::names_statement(request.command)) {
    request.prepared = client.prepared.find(wire::statement_id_of(payload));
    if (request.prepared != nullptr && request.binary()) open_execute(request, session.login.capabilities);
    note_settings_of_types(session);
  }
}

void understand(Session& session, Shapes& shapes) {
  Request& request = session.request;
  const ClientState& client = session.client;
  const sql::Dialect& dialect = client.settings->dialect;
  const bool executes = request.binary() || request.command == Command::bulk_execute;
  request.blind = false;
  note_settings_of_types(session);
  if (executes && request.prepared != nullptr)
    return analyze(request, shapes, request.prepared->source, dialect);
  if (request.command != Command::query && request.command != Command::prepare) {
    sql::scan({}, dialect, request.scan);  // The last command's tokens point at bytes that have gone.
    request.shape = shape_of_command(request.command);
    return;
  }
  if (request.payload.size() >= wire::full_frame) return analyze(request, shapes, std::nullopt, dialect);

  analyze(request, shapes, request.text, dialect, client.schema ? std::string_view(*client.schema) : "");
  if (!client.knows_settings() && !can_probe(session)) {
    if (request.scan.dialect_matters) return analyze(request, shapes, std::nullopt, dialect);
    request.blind = !client.schema;
  }
  const bool text_is_sure = client.knows_settings() || !request.scan.dialect_matters;
  if (request.runs() && request.shape->analysis.kind == sql::Kind::execute && text_is_sure) {
    const auto named = client.holdings.named.find(sql::operand(request.scan, sql::Kind::execute).name);
    request.has_key = false;
    if (named == client.holdings.named.end() || !request.shape->analysis.writes.empty())
      analyze(request, shapes, std::nullopt, dialect);
    else
      analyze(request, shapes, named->second, dialect);
  }
}

// The probe would replace what such a statement asks for. FOUND_ROWS() alone can always be put back. Unseen
// SQL is worth putting the rest back for, as it evicts everything unless it is known to be logged.
bool can_probe(const Session& session) {
  const sql::Analysis& analysis = session.request.shape->analysis;
  const bool asks = session.request.runs() && analysis.has(sql::asks_diagnostics);
  const bool is_worth_it = analysis.has(sql::opaque) && session.request.arrival.follows_binary_log &&
                           session.client.diagnostics.can_be_put_back(session.server.has_warnings);
  return session.probe_pause == 0 && (!asks || is_worth_it || session.client.basis != Basis::changed);
}

}  // namespace rowstash::session
