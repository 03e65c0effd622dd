#include "session/state.hpp"

#include "sql/quote.hpp"
#include "sql/text.hpp"

namespace rowstash::session {
namespace {

using Kind = Owed::Kind;

class Settlement {
 public:
  Settlement(ClientState& client, ServerState& server, const Request& request,
             wire::Capabilities capabilities)
      : client_(client), server_(server), request_(request), capabilities_(capabilities) {}

  std::vector<Owed> make(Need need) {
    const bool for_request = need == Need::request;
    owed_ = std::exchange(server_.arrears, {});
    for (const std::uint32_t id : std::exchange(server_.to_close, {}))
      owed_.push_back({Kind::other, wire::encode_close(id)});
    if (std::exchange(client_.owes_reset, false))
      owed_.push_back({Kind::reset, std::string(1, static_cast<char>(wire::Command::reset_connection))});
    prepare_under_earlier_settings(for_request);
    take_steps(client_.steps);
    if (for_request && request_.is_statement() && client_.sharing)
      restore_insert_id(client_.sharing->insert_id);
    if (for_request && request_.prepared != nullptr) prepare_for_request(*request_.prepared);
    if (need != Need::settings) begin(need);
    if (for_request && request_.prepared != nullptr && request_.binary()) tell_types(*request_.prepared);
    // The probe tells what FOUND_ROWS() was, so the diagnostics wait for its answer.
    if (client_.owes_probe)
      owed_.push_back({Kind::probe});
    else if (for_request)
      restore_diagnostics();
    return std::move(owed_);
  }

 private:
  void take_steps(const SettingSteps& steps) {
    if (steps.latest() <= server_.step) return;
    for (const auto& [serial, step] : steps.all())
      if (serial > server_.step) owed_.push_back(owed_step(*step));
    server_.step = steps.latest();
  }

  void prepare(const Prepared& statement, const std::string& rewritten = {}) {
    if (statement.failure || !statement.source || server_.statements.contains(statement.id)) return;
    std::optional<HeldStatement> shelved = server_.shelf.take(statement, rewritten);
    if (!shelved)
      owed_.push_back({Kind::prepare,
                       static_cast<char>(wire::Command::prepare) +
                           (rewritten.empty() ? statement.source->text : rewritten),
                       statement.id});
    server_.statements[statement.id] = std::move(shelved).value_or(HeldStatement{.rewritten = rewritten});
  }

  void prepare_for_request(const Prepared& statement) {
    if (!request_.binary() || statement.has_long_data || !is_current(statement, client_.settings))
      return prepare(statement);
    const std::string rewritten = rewritten_text(client_, request_).value_or("");
    const auto held = server_.statements.find(statement.id);
    if (held != server_.statements.end() && held->second.rewritten != rewritten && !statement.has_cursor)
      shelve(statement, std::move(server_.statements.extract(held).mapped()), server_);
    prepare(statement, rewritten);
  }

  // Once MySQL has had a number for a parameter, it compares later strings as numbers. Only an execute tells
  // it.
  void tell_types(const Prepared& statement) {
    const auto found = server_.statements.find(statement.id);
    if (!statement.types_changed() || statement.has_long_data || request_.shape->analysis.refusal ||
        found == server_.statements.end() || found->second.id == 0)
      return;
    HeldStatement& held = found->second;
    const auto& typed = statement.typed_executes;
    auto next = std::ranges::find(typed, held.type_history, &TypedExecute::type_history);
    if (next != typed.end())
      ++next;
    else if (held.type_history.empty())
      next = typed.begin();
    for (; next != typed.end() && next->type_history != statement.type_history; ++next) {
      wire::set_statement_id(owed_.emplace_back(Owed{Kind::types, next->payload}).command, held.id);
      held.type_history = next->type_history;
      held.types.clear();
    }
  }

  void restore_insert_id(InsertId& insert_id) {
    const bool has_own_sql = !client_.owed_sql.empty();
    const std::string sql =
        has_own_sql ? std::exchange(client_.owed_sql, {}) : insert_id.settle(request_.shape->analysis);
    if (sql.empty()) return;
    if (has_own_sql) insert_id.on_set();
    client_.diagnostics.take_over_counts();
    owed_.push_back({Kind::other, own_query(sql, capabilities_)});
  }

  // The server cannot go back to the settings that a statement was prepared under, so it gets the statement
  // before it leaves them.
  void prepare_under_earlier_settings(bool for_request) {
    const Shape& shape = *request_.shape;
    const bool request_changes_them = for_request && request_.runs() &&
                                      (request_.command == wire::Command::init_db || shape.changes_schema ||
                                       shape.analysis.has(sql::changes_settings));
    if (!request_changes_them && client_.steps.latest() <= server_.step) return;
    for (const auto& [id, statement] : client_.prepared.all()) {
      if (server_.statements.contains(id) || !statement.source) continue;
      if (is_current(statement, client_.settings) && !request_changes_them) continue;
      take_steps(statement.steps);
      prepare(statement);
    }
  }

  void begin(Need need) {
    Transaction& transaction = client_.transaction;
    const sql::Analysis& analysis = request_.shape->analysis;
    if (need == Need::snapshot && transaction.may_yet_pin()) return take_snapshot(analysis);
    const std::optional<std::string> words = transaction.take_owed_begin();
    if (!words) return;
    if (need == Need::request && request_.is_statement()) {
      const Local kind = request_.shape->deferrable.kind;
      const bool has_mode = sql::lower(*words).find("read") != std::string::npos;
      const bool ends_it =
          ((kind == Local::begin && !has_mode) || kind == Local::finish) && client_.settings.commits_plainly;
      // With autocommit off, a statement on transactional tables begins the transaction by itself.
      if (ends_it || (words->empty() && analysis.transactional)) return;
    }
    owed_.push_back({Kind::begin, words->empty() ? own_query("START TRANSACTION", capabilities_)
                                                 : wire::encode_query(*words, capabilities_)});
  }

  // Starting again would lose the savepoints of a transaction that the server has, so there a row is read.
  void take_snapshot(const sql::Analysis& read) {
    std::string sql = "SELECT 1 FROM " + sql::quote_name(read.named.front()) + " LIMIT 1";
    if (!client_.transaction.is_on_server()) {
      const std::string words = sql::lower(client_.transaction.take_owed_begin().value_or(""));
      sql = "START TRANSACTION WITH CONSISTENT SNAPSHOT";
      if (words.ends_with("only")) sql += ", READ ONLY";
      if (words.ends_with("write")) sql += ", READ WRITE";
    }
    owed_.push_back({Kind::snapshot, own_query(sql, capabilities_)});
  }

  void restore_diagnostics() {
    if (!client_.owed_sql.empty() && request_.is_statement())
      owed_.push_back({Kind::other, own_query(std::exchange(client_.owed_sql, {}), capabilities_)});
    for (const std::string& sql : client_.diagnostics.settle(request_, server_.has_warnings)) {
      owed_.push_back({Kind::other, sql.empty() ? std::string(1, static_cast<char>(wire::Command::ping))
                                                : own_query(sql, capabilities_)});
    }
  }

  ClientState& client_;
  ServerState& server_;
  const Request& request_;
  const wire::Capabilities capabilities_;
  std::vector<Owed> owed_;
};

}  // namespace

std::vector<Owed> settle_debts(ClientState& client, ServerState& server, const Request& request, Need need,
                               wire::Capabilities capabilities) {
  return Settlement(client, server, request, capabilities).make(need);
}

Owed owed_step(const SettingStep& step) {
  return {step.changes_schema() ? Kind::schema : Kind::setting, step.command};
}

bool is_current(const Prepared& statement, const Settings& settings) {
  return statement.source && statement.settings == settings.digest &&
         statement.source->schema == settings.schema;
}

void shelve(const Prepared& statement, HeldStatement held, ServerState& server) {
  if (const auto id = server.shelf.put(statement, std::move(held))) server.to_close.push_back(*id);
}

std::optional<std::string> rewritten_text(const ClientState& client, const Request& request) {
  std::vector<KnownCall> calls = client.diagnostics.known_calls(request);
  const sql::Analysis& analysis = request.shape->analysis;
  if (client.own_id != 0 && request.is_statement() && analysis.uses(sql::names_connection_id)) {
    const auto& tokens = request.scan.tokens;
    const bool evaluates_it = analysis.kind == sql::Kind::select || analysis.kind == sql::Kind::change ||
                              (!tokens.empty() && sql::among(tokens.front().text, "set do call"));
    // These give the server's own ids to compare it with.
    const bool meets_others =
        std::ranges::any_of(analysis.named,
                            [](const auto& table) { return sql::is_system_schema(table.schema); }) ||
        std::ranges::any_of(tokens,
                            [](const auto& token) { return sql::same_word(token.text, "is_used_lock"); });
    if (evaluates_it && !meets_others && calls_alone(request.scan, "connection_id"))
      calls.push_back({"connection_id", std::to_string(client.own_id)});
  }
  // After EXECUTE, the scan is of another text.
  if (calls.empty() || request.scan.text != request.text) return std::nullopt;
  return with_values(request.scan, calls);
}

std::string own_query(std::string_view sql, wire::Capabilities capabilities) {
  return wire::encode_query(std::string(probe_mark).append(sql), capabilities);
}

}  // namespace rowstash::session
