#include "session/debts.hpp"

#include <cassert>

#include "session/relaying.hpp"
#include "session/sharing.hpp"
#include "session/transition.hpp"
#include "sql/quote.hpp"
#include "sql/text.hpp"

namespace rowstash::session {
namespace {

using Kind = Debt::Kind;
using MaybeDebt = std::optional<Debt>;

Debt own_queries(const Session& session, Kind kind, std::initializer_list<std::string_view> queries) {
  Debt debt{kind};
  for (const std::string_view sql : queries) debt.commands.push_back(session.own_query(sql));
  return debt;
}

// An EOF leaves a change unreported, and the first SET takes that off the next reply of the client's.
Debt witness_off(const Session& session) {
  const Witness& witness = *session.server.witness;
  return own_queries(session, Kind::witness, {witness.turn_on, witness.turn_off});
}

Debt probe(const Session& session) {
  return session.server.witness ? witness_off(session)
                                : own_queries(session, Kind::probe, {session.probe().sql()});
}

/// The request's statement, if the server lacks it and cannot prepare it under the client's settings.
const Prepared* statement_of_earlier_settings(const Session& session) {
  const Prepared* statement = session.request.prepared;
  if (statement == nullptr || !statement->source || !statement->settings ||
      session.server.statements.contains(statement->id))
    return nullptr;
  return session.settings() != nullptr && statement->is_current(*session.settings()) ? nullptr : statement;
}

/// The client's settings with those that decide how a statement is prepared. Nothing unsets a schema.
SettingsPtr settings_to_prepare(const Settings& now, const Prepared& statement) {
  VariableSet shaping;
  for (std::size_t i = 0; i < carried_variables().size(); ++i)
    shaping[i] = carried_variables()[i].shapes_results;
  Settings mixed = now;
  mixed.values = now.values.with(statement.settings->values, shaping);
  if (!statement.source->schema.empty()) mixed.schema = statement.source->schema;
  mixed.state = now.fixed + mixed.values.text() + mixed.schema;
  return std::make_shared<const Settings>(std::move(mixed));
}

Debt give_settings(const Session& session, SettingsPtr wanted) {
  const ClientState& client = session.client;
  const ServerState& server = session.server;
  const Settings* has = server.settings.get();
  const bool takes_defaults = has == nullptr || client.basis == Basis::defaults;
  Transition transition{*session.login.facts, session.login.capabilities, wanted->values};
  if (takes_defaults && server.start)
    transition.values = server.start->values.with(wanted->values, client.assigned);
  transition.to_set = has != nullptr ? has->values.differing(transition.values) : client.assigned;
  // A schema that is not yet known in UTF-8 is in the character set of the login.
  const std::string character_set =
      wanted->server || !server.start ? "utf8mb4" : server.start->character_set_client;
  if (!wanted->schema.empty() &&
      (has == nullptr || has->schema != wanted->schema || (takes_defaults && !server.is_untouched)))
    transition.schema.emplace(wanted->schema, character_set);
  transition.takes_schemas_collation = takes_defaults;

  Debt debt{Kind::settings, transition.commands()};
  // MySQL's flag goes on showing autocommit, in a session that began without it, until it has been on.
  if (server.transaction.flag_may_lie() && (client.status & wire::status::autocommit) == 0 && has != nullptr)
    debt.commands.insert(debt.commands.begin(),
                         {session.own_query("SET autocommit = 1"), session.own_query("SET autocommit = 0")});
  if (!takes_defaults && has->fixed == wanted->fixed) debt.settings = std::move(wanted);
  const auto is_tracker = [&](std::string_view name) { return transition.to_set[*carried_index(name)]; };
  const bool resets_witness =
      is_tracker("session_track_state_change") || is_tracker("session_track_system_variables");
  return server.witness && resets_witness ? witness_off(session) : debt;
}

MaybeDebt settings_debt(const Session& session, Need need) {
  const ClientState& client = session.client;
  const ServerState& server = session.server;
  const Prepared* earlier = need == Need::request ? statement_of_earlier_settings(session) : nullptr;
  const bool can_probe = session.probe_pause == 0;
  if (client.basis == Basis::changed) {
    const bool needs_them = need == Need::settings || earlier != nullptr;
    return needs_them && can_probe ? MaybeDebt(probe(session)) : std::nullopt;
  }
  // What init_connect has made is gone after a reset.
  if (client.was_reset && !server.was_reset && client.settings->has_init_connect)
    return Debt{Kind::reset, {std::string(1, static_cast<char>(wire::Command::reset_connection))}};
  if (!server.settings && can_probe) return probe(session);
  if (client.basis != Basis::known || !server.settings) return give_settings(session, client.settings);

  if (earlier != nullptr && server.settings->fixed == client.settings->fixed && !server.shelf.has(*earlier)) {
    SettingsPtr wanted = settings_to_prepare(*client.settings, *earlier);
    if (wanted->state == server.settings->state) return std::nullopt;
    return give_settings(session, std::move(wanted));
  }
  const bool is_level =
      server.settings == client.settings || server.settings->state == client.settings->state;
  const bool flags_agree =
      !server.transaction.flag_may_lie() || (client.status & wire::status::autocommit) != 0;
  return is_level && flags_agree ? std::nullopt : MaybeDebt(give_settings(session, client.settings));
}

MaybeDebt witness_debt(const Session& session) {
  const ServerState& server = session.server;
  if (server.witness)
    return Witness::must_be_off_for(session.request, *session.client.settings)
               ? MaybeDebt(witness_off(session))
               : std::nullopt;
  if (!server.has_trackers || !server.settings || server.settings->reports_transaction ||
      !Witness::is_wanted_for(session.request, *server.settings))
    return std::nullopt;
  auto witness = std::make_shared<const Witness>(*server.settings, *session.login.facts);
  Debt debt = own_queries(session, Kind::witness, {witness->turn_on});
  debt.witness = std::move(witness);
  return debt;
}

/// It takes the statement off the shelf if it can, which the server need not hear of.
MaybeDebt prepare_debt(Session& session) {
  const Request& request = session.request;
  const Prepared& statement = *request.prepared;
  ServerState& server = session.server;
  if (!statement.source || statement.failure || request.command == wire::Command::reset_statement)
    return std::nullopt;
  const auto held = server.statements.find(statement.id);
  if (held != server.statements.end() && (!request.binary() || !statement.can_be_renewed()))
    return std::nullopt;
  std::string rewritten = rewritten_text(session).value_or("");
  if (held != server.statements.end()) {
    if (held->second.rewritten == rewritten) return std::nullopt;
    server.shelve(statement, std::move(server.statements.extract(held).mapped()), request.arrival);
    return Debt{Kind::closes};
  }
  if (std::optional<HeldStatement> shelved = server.shelf.take(statement, rewritten)) {
    server.statements[statement.id] = std::move(*shelved);
    return std::nullopt;
  }
  const std::string& text = rewritten.empty() ? statement.source->text : rewritten;
  std::string command = static_cast<char>(wire::Command::prepare) + text;
  return Debt{.kind = Kind::prepare, .commands = {std::move(command)}, .rewritten = std::move(rewritten)};
}

// Once MySQL has had a number for a parameter, it compares later strings as numbers. Only an execute tells
// it.
MaybeDebt types_debt(Session& session) {
  const Prepared& statement = *session.request.prepared;
  const auto found = session.server.statements.find(statement.id);
  if (!statement.types_changed() || statement.has_long_data || session.request.shape->analysis.refusal ||
      found == session.server.statements.end())
    return std::nullopt;
  HeldStatement& held = found->second;
  const auto& typed = statement.typed_executes;
  auto next = std::ranges::find(typed, held.type_history, &TypedExecute::type_history);
  if (next != typed.end())
    ++next;
  else if (held.type_history.empty())
    next = typed.begin();
  if (next == typed.end() || next->type_history == statement.type_history) return std::nullopt;
  Debt debt{Kind::types, {next->payload}};
  wire::set_statement_id(debt.commands.front(), held.id);
  held.type_history = next->type_history;
  held.types.clear();
  return debt;
}

/// The settings under which the client sent the types that the server lacks, if they read text otherwise than
/// its present ones.
SettingsPtr settings_of_owed_types(const Session& session) {
  const Request& request = session.request;
  if (request.prepared == nullptr || !request.binary() || !session.server.settings) return nullptr;
  const Prepared& statement = *request.prepared;
  const auto held = session.server.statements.find(statement.id);
  const bool lacks_types = held != session.server.statements.end() && !held->second.has_types_of(statement);
  // What the statement itself sets must not be undone after it.
  const auto& assigned = request.shape->analysis.set_variables;
  const bool may_set_them = std::ranges::any_of(assigned, [](const std::string& name) {
    return name.starts_with("character_set_c") || name == "collation_connection";
  });
  return lacks_types && !may_set_them &&
                 !read_text_alike(statement.typed_under.get(), session.server.settings.get())
             ? statement.typed_under
             : nullptr;
}

Debt text_debt(const Session& session, Kind kind, SettingsPtr wanted) {
  Transition transition{*session.login.facts, session.login.capabilities, wanted->values};
  transition.to_set.set(*carried_index("character_set_client")).set(*carried_index("collation_connection"));
  return {kind, transition.commands(), std::move(wanted)};
}

MaybeDebt begin_debt(const Session& session, Need need) {
  const ClientState& client = session.client;
  const Request& request = session.request;
  const Transaction& transaction = session.server.transaction;
  if (transaction.savepoints() < client.savepoints.size())
    return own_queries(session, Kind::savepoint, {client.savepoints[transaction.savepoints()]});
  const bool pins = need == Need::snapshot && !transaction.pinned() && !transaction.is_spoilt();
  if (!pins && !client.begin) return std::nullopt;
  const std::string words = sql::lower(client.begin.value_or(""));
  // Starting again would lose the savepoints of a transaction that the server has, so there a row is read.
  if (pins && transaction.is_held() && !client.begin) {
    const sql::TableName& table = request.shape->analysis.named.front();
    return own_queries(session, Kind::snapshot, {"SELECT 1 FROM " + sql::quote_name(table) + " LIMIT 1"});
  }
  if (pins) {
    const std::string mode = words.ends_with("only")    ? ", READ ONLY"
                             : words.ends_with("write") ? ", READ WRITE"
                                                        : "";
    return own_queries(session, Kind::snapshot, {"START TRANSACTION WITH CONSISTENT SNAPSHOT" + mode});
  }
  if (need == Need::request) {
    const Local kind = request.is_statement() ? request.shape->deferrable.kind : Local::none;
    const bool has_mode = words.find("read") != std::string::npos;
    const bool ends_it =
        ((kind == Local::begin && !has_mode) || kind == Local::finish) && client.settings->commits_plainly;
    if (ends_it || request.command == wire::Command::reset_connection) return std::nullopt;
  }
  if (words.empty()) return own_queries(session, Kind::begin, {"START TRANSACTION"});
  return Debt{Kind::begin, {wire::encode_query(*client.begin, session.login.capabilities)}};
}

Debt counts_debt(const Session& session) {
  return own_queries(session, Kind::counts,
                     {"SELECT FOUND_ROWS(), " + std::string(InsertId::fetch) + " LIMIT 1"});
}

/// Reads what the request may ask about or leave standing, before other commands replace it.
MaybeDebt saving_debt(const Session& session) {
  const Request& request = session.request;
  const OwedDiagnostics& diagnostics = session.client.diagnostics;
  if (diagnostics.warnings_only_on_server(session.server.has_warnings) &&
      (request.shape->analysis.has(sql::asks_diagnostics) || diagnostics.keeps_warnings(request) ||
       diagnostics.may_keep_warnings(request)))
    return own_queries(session, Kind::warnings, {"SHOW WARNINGS"});
  if (diagnostics.found_rows_only_on_server() && request.runs() &&
      request.shape->analysis.has(sql::asks_found_rows))
    return counts_debt(session);
  return std::nullopt;
}

MaybeDebt diagnostics_debt(Session& session) {
  const Request& request = session.request;
  const Shape& shape = *request.shape;
  const bool keeps_found_rows = shape.needs_found_rows || (shape.analysis.kind == sql::Kind::change &&
                                                           !session.client.holdings.named.empty());
  OwedDiagnostics& diagnostics = session.client.diagnostics;
  bool& has_warnings = session.server.has_warnings;
  const sql::ServerFacts& facts = *session.login.facts;
  MaybeDebt saving = saving_debt(session);
  // The read that puts warnings back replaces FOUND_ROWS(), which a later statement may ask for.
  if (!saving && !request.is_statement() && diagnostics.found_rows_only_on_server())
    saving = counts_debt(session);
  if (bool would_have = has_warnings;
      saving && !OwedDiagnostics(diagnostics).settle(request, facts, would_have, keeps_found_rows).empty())
    return saving;
  Debt debt{Kind::diagnostics};
  for (const std::string& sql : diagnostics.settle(request, facts, has_warnings, keeps_found_rows))
    debt.commands.push_back(sql.empty() ? std::string(1, static_cast<char>(wire::Command::ping))
                                        : session.own_query(sql));
  return debt.commands.empty() ? std::nullopt : MaybeDebt(std::move(debt));
}

MaybeDebt request_debt(Session& session) {
  const Request& request = session.request;
  const Local kind = request.is_statement() ? request.shape->deferrable.kind : Local::none;
  // There is nothing to commit, but MariaDB would log the savepoints under a new GTID, even on a replica.
  if (session.server.transaction.is_own_snapshot_with_savepoints() &&
      session.login.server.flavor == sql::Flavor::mariadb &&
      (kind == Local::finish || kind == Local::begin) && session.client.settings->commits_plainly)
    return own_queries(session, Kind::rollback, {plain_rollback});
  if (MaybeDebt debt = witness_debt(session)) return debt;
  if (request.is_statement()) {
    const std::string sql = session.client.insert_id.owed(request.shape->analysis, session.server.insert_id);
    if (!sql.empty()) return own_queries(session, Kind::insert_id, {sql});
  }
  if (MaybeDebt debt = begin_debt(session, Need::request)) return debt;
  if (request.prepared != nullptr && request.binary()) {
    if (MaybeDebt debt = types_debt(session)) return debt;
    if (SettingsPtr typed = settings_of_owed_types(session); typed && !session.server.swapped_text)
      return text_debt(session, Kind::text_swap, std::move(typed));
  }
  return diagnostics_debt(session);
}

// Outside a transaction a savepoint is not kept, so releasing it fails.
Debt hold_test(const Session& session) {
  return own_queries(session, Kind::hold_test,
                     {"SAVEPOINT rowstash_probe", "RELEASE SAVEPOINT rowstash_probe"});
}

/// Each query replaces what the later ones do not ask for.
MaybeDebt parting_debt(const Session& session) {
  const ClientState& client = session.client;
  const ServerState& server = session.server;
  const Transaction& transaction = server.transaction;
  if (client.diagnostics.warnings_only_on_server(server.has_warnings))
    return own_queries(session, Kind::warnings, {"SHOW WARNINGS"});
  if (client.insert_id.is_only_on_server() || client.diagnostics.found_rows_only_on_server() ||
      !transaction.knows_status())
    return counts_debt(session);
  if (client.basis == Basis::changed && session.probe_pause == 0) return probe(session);
  if (is_hold_in_doubt(transaction)) return hold_test(session);
  if (transaction.savepoints() != 0) return own_queries(session, Kind::rollback, {plain_rollback});
  if (transaction.is_held() || server.unread.empty()) return std::nullopt;
  Debt debt{Kind::last_values};
  for (const sql::TableName& name : server.unread)
    debt.commands.push_back(session.own_query("SELECT " + LastValues::read(name) + " LIMIT 1"));
  // With autocommit off, reading a sequence leaves a lock.
  if (!transaction.has_autocommit()) debt.commands.push_back(session.own_query(plain_rollback));
  return debt;
}

MaybeDebt first_debt(Session& session, Need need) {
  const Request& request = session.request;
  ServerState& server = session.server;
  if (need == Need::request && request.command == wire::Command::close) return std::nullopt;
  if (const auto& swapped = server.swapped_text;
      swapped &&
      !(need == Need::request && swapped->given && swapped->given == settings_of_owed_types(session)))
    return text_debt(session, Kind::text_swap_back, swapped->before);
  if (need == Need::parting) return parting_debt(session);
  const Arrival& arrival = request.arrival;
  if (!server.shelf.empty() && arrival.shelf_quota->is_exceeded(arrival.time))
    server.shelf.clear(server.to_close);
  if (!server.to_close.empty()) {
    Debt debt{Kind::closes};
    for (const std::uint32_t id : server.to_close) debt.commands.push_back(wire::encode_close(id));
    return debt;
  }
  if (MaybeDebt debt = settings_debt(session, need)) return debt;
  if (need == Need::settings) return std::nullopt;
  // Once a SET has turned autocommit off, or may have set the level of one transaction, the doubt could no
  // longer be settled.
  const sql::Analysis* const sent =
      need == Need::request && request.runs() && session.login.is_pooled ? &request.shape->analysis : nullptr;
  const bool fixes_doubt =
      sent != nullptr && (sent->may_set_autocommit() || sent->has(sql::changes_isolation));
  if ((need == Need::own_query || fixes_doubt) && is_hold_in_doubt(server.transaction))
    return hold_test(session);
  if (need != Need::request) return begin_debt(session, need);
  if (request.prepared != nullptr) {
    if (MaybeDebt debt = prepare_debt(session)) return debt;
  }
  return request_debt(session);
}

}  // namespace

std::optional<Debt> next_debt(Session& session, Need need) {
  assert(session.server.exists);
  if (need != Need::parting && session.client.diagnostics.has_marker()) {
    if (MaybeDebt saving = saving_debt(session)) return saving;
  }
  MaybeDebt debt = first_debt(session, need);
  if (!debt || need == Need::parting || debt->kind == Kind::closes || debt->kind == Kind::diagnostics)
    return debt;
  MaybeDebt saving = saving_debt(session);
  return saving ? saving : debt;
}

bool is_hold_in_doubt(const Transaction& transaction) {
  return transaction.hold() == Transaction::Hold::possible && transaction.has_autocommit() &&
         transaction.knows_status() && !transaction.is_in_xa();
}

}  // namespace rowstash::session
