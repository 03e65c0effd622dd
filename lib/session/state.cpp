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
    if (std::exchange(client_.owes_reset, false))
      owed_.push_back({Kind::reset, std::string(1, static_cast<char>(wire::Command::reset_connection))});
    prepare_under_earlier_settings(for_request);
    take_steps(client_.steps);
    if (for_request && request_.prepared != nullptr) prepare(*request_.prepared);
    begin(need);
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
      if (serial > server_.step)
        owed_.push_back({step->changes_schema() ? Kind::schema : Kind::setting, step->command});
    server_.step = steps.latest();
  }

  void prepare(const Prepared& statement) {
    if (statement.failure || !statement.source || !server_.statements.try_emplace(statement.id).second)
      return;
    owed_.push_back(
        {Kind::prepare, static_cast<char>(wire::Command::prepare) + statement.source->text, statement.id});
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
      const bool same = statement.settings == client_.settings.digest &&
                        statement.source->schema == client_.settings.schema;
      if (same && !request_changes_them) continue;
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
      const bool ends_it =
          (kind == Local::begin || kind == Local::finish) && client_.settings.commits_plainly;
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

std::string own_query(std::string_view sql, wire::Capabilities capabilities) {
  return wire::encode_query(std::string(probe_mark).append(sql), capabilities);
}

}  // namespace rowstash::session
