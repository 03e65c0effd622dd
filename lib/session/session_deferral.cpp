// The part of Session that answers a command from a lesson, and later pays what that has left owed.
#include "session/session.hpp"
#include "sql/text.hpp"

namespace rowstash::session {

using wire::Command;

Local Session::kind_of_request() const {
  const Deferrable& deferrable = request_.shape->deferrable;
  switch (request_.command) {
    case Command::query:
      return request_.scan.hints.skip ? Local::none : deferrable.kind;
    case Command::execute: {
      const bool is_boundary = deferrable.kind == Local::begin || deferrable.kind == Local::finish;
      return is_boundary && request_.has_key ? deferrable.kind : Local::none;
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
      const Prepared* statement = request_.prepared;
      return statement != nullptr && !statement->has_long_data && !statement->has_cursor ? Local::ping
                                                                                         : Local::none;
    }
    case Command::ping:
      return Local::ping;
    default:
      return Local::none;
  }
}

Local Session::local() const {
  const Local kind = kind_of_request();
  if (kind == Local::none) return kind;
  if (kind == Local::close) {
    const Prepared* statement = request_.prepared;
    if (statement == nullptr || !server_.statements.contains(statement->id)) return kind;
    // The connection's next client may want it too.
    return client_.sharing && !statement->has_cursor && !statement->has_long_data ? kind : Local::none;
  }
  const Settings& settings = client_.settings;
  const Transaction& transaction = client_.transaction;
  if (!client_.settings_known || client_.has_hidden_settings || is_elsewhere() ||
      settings.reports_transaction || server_.locks.tables() || !transaction.is_plain() ||
      request_.payload.size() > max_local_size)
    return Local::none;
  bool follows = true;
  if (kind == Local::schema || kind == Local::reset) follows = client_.privileges.are_latest();
  if (kind == Local::ping) follows = client_.diagnostics.are_quiet(server_.has_warnings);
  if (kind == Local::begin || kind == Local::finish)
    follows = !transaction.is_on_server() && settings.commits_plainly;
  // On MySQL it would inherit the access mode of the transaction that it ends.
  if (kind == Local::begin && transaction.is_open()) follows = false;
  if (repeats_warning_count() && client_.diagnostics.warnings_only_on_server(server_.has_warnings))
    follows = false;
  if (kind == Local::prepare) follows = !server_.temporary.may_hide(request_.shape->analysis);
  if (kind == Local::definition_read)
    follows = server_.temporary.none() && !sql::is_system_schema(settings.schema);
  // The reply to a commit may carry its GTID.
  if (kind == Local::set && request_.shape->analysis.has(sql::ends_transaction))
    follows = client_.transaction.written().empty();
  return follows ? kind : Local::none;
}

void Session::lesson_key(Local kind, std::string& out) const {
  out.assign(1, static_cast<char>(kind));
  if (kind == Local::start) {
    out += start_.login;
    return;
  }
  out += client_.settings.state;
  client_.privileges.put_circle(out);
  wire::put_fixed(out, status(), 2);
  wire::put_fixed(out, start_.capabilities, 8);
  out.push_back(static_cast<char>(request_.command));
  if (repeats_warning_count()) wire::put_fixed(out, client_.diagnostics.warning_count().value_or(0), 2);
  if (kind == Local::state_read)
    out += request_.key_text();
  else if (kind == Local::prepare || !request_.is_statement())
    out += request_.payload;
  else
    out += plain_words(request_.scan);
}

bool Session::can_owe(Local kind) {
  const sql::Analysis& analysis = request_.shape->analysis;
  const Transaction& transaction = client_.transaction;
  if (kind == Local::prepare)
    return client_.prepared.all().size() < server_.statements.size() + PreparedStatements::max_owed;
  if (kind == Local::reset)
    return !transaction.is_on_server() && !server_.locks.any() && server_.statements.empty() &&
           server_.named.empty();
  if (kind != Local::set && kind != Local::schema) return true;
  // Steps are sent before an owed BEGIN, and must not commit a transaction that the server has.
  if (transaction.is_open() && analysis.has(sql::changes_isolation)) return false;
  if (transaction.is_on_server() && analysis.has(sql::ends_transaction)) return false;
  return client_.steps.make_room(server_.step);
}

SettingStepPtr Session::step_of_request() const {
  const Local kind = request_.command == Command::init_db ? Local::schema : request_.shape->deferrable.kind;
  if ((kind != Local::set && kind != Local::schema) ||
      (request_.binary() && (!request_.has_key || !request_.parameters.empty())) ||
      request_.payload.size() > max_local_size)
    return nullptr;
  SettingStep step{std::string(request_.payload), {""}};
  if (request_.is_statement())
    step.command = wire::encode_query(plain_words(request_.scan), start_.capabilities);
  if (kind == Local::set) step.variables = request_.shape->deferrable.variables;
  // Earlier steps decide how such text is read.
  const std::string_view text = request_.is_statement() ? request_.text : request_.payload;
  step.reads_state = request_.shape->deferrable.reads_state || !sql::is_ascii(text) ||
                     text.find_first_of("\"\\") != std::string_view::npos;
  return std::make_shared<const SettingStep>(std::move(step));
}

void Session::on_recalled(Local kind, const Lesson& lesson, cache::Time now) {
  const sql::Analysis& analysis = request_.shape->analysis;
  OwedDiagnostics& diagnostics = client_.diagnostics;
  switch (kind) {
    case Local::close:
      if (request_.prepared == nullptr) return;
      if (auto held = server_.statements.extract(request_.prepared->id))
        shelve(*request_.prepared, std::move(held.mapped()), server_);
      return client_.prepared.close(std::exchange(request_.prepared, nullptr)->id);
    case Local::prepare:
      after_prepare(lesson.outcome, false);
      return diagnostics.on_prepared(analysis);
    case Local::ping:
      return diagnostics.on_ok(false);
    case Local::state_read:
    case Local::definition_read:
      return diagnostics.on_rows(lesson.outcome.rows, kind == Local::definition_read);
    case Local::reset:
      reset(client_.settings.schema, *lesson.outcome.status, now);
      client_.owes_reset = true;
      client_.diagnostics.on_accepted(0);
      return take_effect(kind, lesson);
    default:
      break;
  }
  client_.transaction.after_owed(
      analysis, lesson.outcome, now,
      kind == Local::begin ? std::optional(plain_words(request_.scan)) : std::nullopt);
  diagnostics.on_ok(request_.is_statement());
  if (!lesson.settings) return;
  client_.steps.add(step_of_request());
  take_effect(kind, lesson);
}

void Session::take_effect(Local kind, const Lesson& lesson) {
  if (!lesson.settings) return;
  // A login and a reset take the server's defaults, which may have changed since.
  if (kind == Local::start || kind == Local::reset) client_.owes_probe = true;
  client_.is_as_it_began = false;
  adopt(*lesson.settings);
  if (request_.command == Command::init_db) client_.diagnostics.on_ok(false);
  if (const auto& warnings = lesson.entry.diagnostics.warnings) client_.diagnostics.on_listed(*warnings);
}

void Session::on_start_recalled(const Lesson& lesson, cache::Time probe_by) {
  take_effect(Local::start, lesson);
  client_.owes_probe = !client_.sharing;
  if (!client_.sharing) client_.probe_by = probe_by;
  client_.diagnostics.on_ok(true);
}

bool Session::shows_start() const {
  const Settings& settings = client_.settings;
  return client_.is_as_it_began && client_.settings_known && !settings.has_init_connect && !is_elsewhere() &&
         client_.privileges.are_latest() && start_.login.starts_with(std::string(settings.user()) + '\0');
}

std::vector<Owed> Session::take_owed(Need need) {
  if (need == Need::request && request_.command == Command::close) return {};
  if (need == Need::request && request_.command == Command::reset_connection) {
    // It undoes all that is owed, but for a change of schema.
    client_.steps.reset();
    client_.prepared.close_all();
    client_.transaction.take_owed_begin();
    client_.owes_reset = client_.owes_probe = false;
  }
  std::vector<Owed> owed = settle_debts(client_, server_, request_, need, start_.capabilities);
  if (!owed.empty() && owed.back().kind == Owed::Kind::probe) owed.back().command = own_query(probe().sql());
  return owed;
}

Session::Payment Session::on_owed(const Owed& owed, const wire::OwnReply& reply, cache::Moment sent,
                                  cache::Time now) {
  using Kind = Owed::Kind;
  const wire::Outcome& outcome = reply.outcome;
  server_.used = sent.time;
  if (outcome.error != 0 || outcome.warnings != 0) server_.has_warnings = true;
  switch (owed.kind) {
    case Kind::probe:
      if (client_.sharing && client_.sharing->arrival == Sharing::Arrival::probing)
        return on_arrival_probe(reply);
      return on_owed_probe(reply.result ? &*reply.result : nullptr);
    case Kind::prepare:
      server_.statements[owed.statement].id = outcome.statement_id;
      if (outcome.error == 0) return Payment::as_told;
      server_.statements.erase(owed.statement);
      client_.prepared.find(owed.statement)->failure =
          reply.error.value_or(wire::Error{.code = outcome.error});
      return Payment::otherwise;
    case Kind::snapshot:
    case Kind::begin:
      client_.transaction.after_begun(outcome, sent,
                                      owed.kind == Kind::snapshot ? std::optional(now) : std::nullopt);
      return outcome.error == 0 || owed.command.find("SELECT") != std::string::npos ? Payment::as_told
                                                                                    : Payment::refused;
    case Kind::types:
      after_own_command(outcome, sent);
      return Payment::as_told;
    case Kind::other:
      return Payment::as_told;
    case Kind::reset:
    case Kind::schema:
      client_.privileges.on_reread(
          owed.kind == Kind::reset ? Privileges::Occasion::reset : Privileges::Occasion::schema, sent.time,
          now);
      if (!client_.privileges.are_latest()) ++surprises_;
      break;
    case Kind::setting:
      break;
  }
  return outcome.error == 0 ? Payment::as_told : Payment::refused;
}

// What the client was told held at most max_lag ago, so its connection can go on under what holds now.
Session::Payment Session::on_owed_probe(const wire::ResultSet* answer) {
  const std::string believed = std::exchange(client_.settings_known, false) ? client_.settings.state : "";
  on_settings(answer);
  if (believed.empty() || (client_.settings_known && client_.settings.state == believed))
    return Payment::as_told;
  ++surprises_;
  request_.blind = true;
  return Payment::otherwise;
}

std::optional<wire::Error> Session::take_failure() {
  if (request_.prepared == nullptr || !request_.has_reply()) return std::nullopt;
  std::optional<wire::Error> failure = std::exchange(request_.prepared->failure, std::nullopt);
  if (failure)
    client_.diagnostics.after(request_, *request_.shape, {.error = failure->code}, server_.has_warnings);
  return failure;
}

}  // namespace rowstash::session
