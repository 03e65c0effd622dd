#include "session/questions.hpp"

#include "session/access.hpp"
#include "session/debts.hpp"
#include "session/deferral.hpp"
#include "session/understanding.hpp"
#include "sql/quote.hpp"

namespace rowstash::session {
namespace {

bool needs_settings(const Session& session) {
  const Request& request = session.request;
  const ClientState& client = session.client;
  const sql::Analysis& analysis = request.shape->analysis;
  if (request.wants_settings || analysis.kind == sql::Kind::admin) return true;
  if (request.has_key && request.may_be_cached()) return true;
  // They say how parameters are read, if their types have to be sent again.
  if (request.binary() && request.prepared != nullptr && request.prepared->settings &&
      !request.prepared->types.empty())
    return true;
  // A statement is prepared on other connections under them. A new session has them only from a probe.
  if (session.login.is_pooled && (!request.runs() || client.basis == Basis::defaults)) return true;
  // A lesson is found by the settings that it started from. A probe costs more than these others save.
  const Local kind = local_kind(request);
  if (kind != Local::none && kind != Local::close && kind != Local::begin && kind != Local::finish &&
      (kind != Local::ping || client.basis == Basis::overdue))
    return true;
  if (session.server.transaction.flag_may_lie() && !analysis.opens_nothing) return true;
  if (client.log_bin_in_doubt && !(analysis.writes.empty() && analysis.unknown_writes.empty())) return true;
  if (request.command != wire::Command::query && request.runs()) return false;
  if (request.scan.dialect_matters || analysis.kind == sql::Kind::prepare) return true;
  if (!request.runs() && analysis.kind == sql::Kind::select) return true;
  return !client.schema && analysis.kind != sql::Kind::begin && analysis.kind != sql::Kind::finish;
}

}  // namespace

Question open_question(const Session& session) {
  const Request& request = session.request;
  const ClientState& client = session.client;
  if (!client.knows_settings())
    return can_probe(session) && needs_settings(session) ? Question::settings : Question::none;
  const sql::Analysis& analysis = request.shape->analysis;
  const bool may_be_answered =
      request.may_be_cached() || (request.wants_settings && analysis.kind == sql::Kind::change);
  if (!request.has_key || !may_be_answered || client.holdings.locks.tables() || analysis.named.empty() ||
      analysis.named.size() > TemporaryTables::max_names / 2)
    return Question::none;
  if (is_hold_in_doubt(session.server.transaction)) return Question::hold;
  if (const sql::TableName* table = client.holdings.temporary.in_doubt(analysis))
    return can_name(*client.settings, *table) ? Question::temporary_table : Question::none;
  const bool waits = client.settings->waits_for_cluster && !request.asked_cluster && request.may_be_cached();
  return waits && can_name(*client.settings, analysis.named.front()) ? Question::cluster : Question::none;
}

std::string query_for(const Session& session, Question question) {
  const sql::Analysis& analysis = session.request.shape->analysis;
  if (question == Question::temporary_table)
    return session.own_query(
        TemporaryTables::question(*session.client.holdings.temporary.in_doubt(analysis)));
  // The node holds any read of a table until it has applied what the cluster has committed.
  return session.own_query("SELECT 1 FROM " + sql::quote_name(analysis.named.front()) + " LIMIT 0");
}

void on_answer(Session& session, Question question, const wire::OwnReply& reply, cache::Time now) {
  // The stamp is of no life, so a snapshot that this may have opened is never matched.
  after_own_command(session, Transaction::Own::read, reply.outcome, {{}, now});
  if (question == Question::cluster) {
    session.request.asked_cluster = true;
    if (reply.result) session.client.barrier = now;
    return;
  }
  // The answer may be in any character set, so the lack of TEMPORARY counts only beside a legible CREATE.
  const bool is_real = reply.result && reply.result->rows.find("CREATE ") != std::string::npos &&
                       reply.result->rows.find("CREATE TEMPORARY") == std::string::npos;
  TemporaryTables& temporary = session.client.holdings.temporary;
  temporary.on_answer(*temporary.in_doubt(session.request.shape->analysis), is_real);
}

}  // namespace rowstash::session
