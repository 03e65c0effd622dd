#include "proxy/borrower.hpp"

#include <fmt/format.h>

#include "engine/recall.hpp"
#include "proxy/debts.hpp"
#include "sql/text.hpp"

namespace rowstash::proxy {
namespace {

/// How long a connection that nobody else needs waits for the client to ask about its last statement.
constexpr std::chrono::milliseconds lingers_for(200);

}  // namespace

Borrower::Borrower(Worker& worker, session::Session& session, backend::ServerConnection& server,
                   KillSwitches::Switch& kill_switch, std::unique_ptr<backend::Lease> lease)
    : worker_(worker),
      session_(session),
      server_(server),
      kill_switch_(kill_switch),
      lease_(std::move(lease)) {
  ++worker_.services.pooled_clients;
}

Borrower::~Borrower() {
  --worker_.services.pooled_clients;
}

io::Task<> Borrower::borrow() {
  // Nothing watches a connection that is kept only for its diagnostics.
  if (tie_ == session::Tie::diagnostics && !std::exchange(is_checked_, true) && !lease_->is_usable())
    outlive(false, false);
  if (holds()) co_return;
  const session::Session::Wish wish = session_.wish();
  const engine::Lending::Want want{
      .settings = wish.path.hash(),
      .statement = wish.statement,
      .need = wish.is_urgent ? backend::Lease::Need::urgent : backend::Lease::Need::ordinary};
  const backend::Lease::Failure failure =
      co_await lease_->borrow(want, wish.schema, kill_switch_.interrupt());
  if (failure) throw NoConnection(*failure);
  try {
    co_await arrive(wish);
  } catch (const backend::Disconnect& end) {
    if (end.cause != backend::Disconnect::Cause::lost_server) throw;
    drop();
    session_.lose_server();
    throw NoConnection({.message = fmt::format("Rowstash: {}; the statement was not sent", end.what())});
  }
  kill_switch_.hold(lease_->connection()->login.greeting().connection_id, lease_->connection()->kind.server);
  if (kill_switch_.interrupt().fired()) throw NoConnection(wire::interrupted());
}

io::Task<> Borrower::arrive(const session::Session::Wish& wish) {
  cache::Time now = cache::Clock::now();
  bool fits = session_.can_take(lease_->connection()->left, wish.path, worker_.config().cache.max_lag, now);
  for (bool reconnects = lease_->connection()->left.may_have_init_connect;; fits = false) {
    if (!fits) {
      const backend::Lease::Failure failure = co_await lease_->renew(wish.schema, reconnects);
      if (failure) throw NoConnection(*failure);
      now = cache::Clock::now();
    }
    backend::PooledConnection& connection = *lease_->connection();
    connection.left.may_have_init_connect = reconnects;
    server_.moves = connection.kind.server;
    session_.take_privileges(connection.asked, connection.answered, connection.is_outdated, now);
    session_.take(std::move(connection.left), wish.path, now);
    if (!session_.client().owes_probe) co_return;
    co_await pay_debts(worker_, session_, server_, session::Need::settings);
    const session::Sharing& sharing = *session_.client().sharing;
    if (sharing.arrival != session::Sharing::Arrival::too_old)
      co_return engine::learn_start(session_, worker_.state, cache::Clock::now());
    reconnects = sharing.held->may_have_init_connect;
    session_.lose_server();
  }
}

void Borrower::after_command() {
  is_checked_ = false;
  const session::Request& request = session_.request();
  if (session_.server().used >= request.arrival.time) answered_ = cache::Clock::now();
  if (request.command != wire::Command::set_option || request.payload.size() != 3 || !holds()) return;
  const std::uint16_t option = wire::Reader(request.payload.substr(1)).u16();
  const wire::Capabilities others = lease_->kind().capabilities & ~wire::capability::multi_statements;
  if (option <= 1)
    lease_->set_capabilities(option == 0 ? others | wire::capability::multi_statements : others);
}

io::Task<> Borrower::settle() {
  if (server_.has_left()) co_return;
  const session::Tie tie = session_.tie();
  const bool lingers = tie == session::Tie::diagnostics && !lease_->has_spare_place() &&
                       cache::Clock::now() - answered_ < lingers_for && lease_->linger();
  if (lingers || binds(tie)) co_return set_tie(tie);
  bool is_lost = false;
  try {
    if (tie == session::Tie::diagnostics) is_lost = !co_await fetch_what_is_left();
    if (!is_lost) co_await give_back();
  } catch (const backend::Disconnect& end) {
    if (end.cause != backend::Disconnect::Cause::lost_server) throw;
    is_lost = true;
  }
  if (is_lost && !outlive(false, false))
    throw backend::Disconnect(backend::Disconnect::Cause::fault, "lost the server");
}

io::Task<bool> Borrower::fetch_what_is_left() {
  const std::vector<std::string> queries = session_.parting_queries();
  const cache::Moment sent{worker_.services.ledger.stamp(), cache::Clock::now()};
  for (const std::string& query : queries) server_.queue(query);
  co_await server_.flush();
  for (const std::string& query : queries) {
    ++worker_.state.counters.probes;
    backend::OwnReply reply = co_await server_.reply_to(query);
    if (!session_.on_parting_answer(query, std::move(reply), sent)) co_return false;
  }
  co_return true;
}

// A connection is described by the steps of its last client, so it must have had them all.
io::Task<> Borrower::give_back() {
  std::optional<std::string> probe = session_.begin_leaving();
  if (session_.owes_settings()) co_await pay_debts(worker_, session_, server_, session::Need::settings);
  if (probe && session_.settings() == nullptr) {
    ++worker_.state.counters.probes;
    const backend::OwnReply reply = co_await server_.ask(std::move(*probe));
    session_.on_probe(reply.result ? &*reply.result : nullptr);
  }
  const session::Tie tie = session_.tie();
  if (binds(tie)) co_return set_tie(tie);
  let_go();
}

void Borrower::let_go() {
  tie_ = session::Tie::none;
  const bool may_be_killed = kill_switch_.let_go();
  session::LeftState left = session_.leave();
  if (may_be_killed)
    lease_->discard();
  else
    lease_->give_back(std::move(left));
}

io::Task<> Borrower::finish() {
  if (!holds() || server_.has_left()) co_return drop();
  try {
    if (session_.tie() == session::Tie::transaction && !session_.client().transaction.has_pending_setting()) {
      const backend::OwnReply reply =
          co_await server_.ask(session_.own_query("ROLLBACK AND NO CHAIN NO RELEASE"));
      if (reply.outcome.error == 0) session_.lose_transaction();
    }
    const session::Tie tie = session_.tie();
    if (!binds(tie) && session_.client().transaction.is_plain()) co_await give_back();
  } catch (const backend::Disconnect&) {
    server_.stream.close();
  }
  drop();
}

void Borrower::drop() {
  tie_ = session::Tie::none;
  kill_switch_.let_go();
  lease_->discard();
}

bool Borrower::outlive(bool in_command, bool in_transaction) {
  const session::Tie tie = session_.tie();
  if (binds(tie) && tie != session::Tie::transaction) return false;
  const std::string why = server_.stream.is_open() ? "closed by the other end" : server_.stream.error();
  const session::Request& request = session_.request();
  const bool loses_transaction = in_transaction || tie == session::Tie::transaction;
  const bool may_have_committed =
      in_command && (!in_transaction || request.shape->analysis.writes.immediate ||
                     request.shape->analysis.has(sql::ends_transaction));
  if (may_have_committed)
    owed_error_ = {
        .message = fmt::format(
            "Rowstash: lost the server ({}); the statement may or may not have taken effect", why)};
  else if (loses_transaction)
    owed_error_ = {
        1213, "40001",
        fmt::format(
            "Rowstash: lost the server ({}), which rolled the transaction back; try restarting transaction",
            why)};
  if (loses_transaction || !session_.client().transaction.is_plain()) session_.lose_transaction();
  drop();
  session_.lose_server();
  return true;
}

std::optional<wire::Error> Borrower::take_owed_error(bool for_any_command) {
  if (for_any_command) return std::exchange(owed_error_, std::nullopt);
  const session::Request& request = session_.request();
  if (!request.is_statement() && request.command != wire::Command::bulk_execute) {
    if (request.command == wire::Command::reset_connection) owed_error_.reset();
    return std::nullopt;
  }
  session_.understand(worker_.state.shapes);
  const bool rolls_back = request.shape->analysis.kind == sql::Kind::finish && !request.scan.tokens.empty() &&
                          sql::same_word(request.scan.tokens.front().text, "rollback");
  std::optional<wire::Error> error = std::exchange(owed_error_, std::nullopt);
  return rolls_back ? std::nullopt : error;
}

bool Borrower::keep_house(cache::Time now) {
  if (!holds()) return false;
  // The old server may never answer, and nothing there would reach the new one.
  if (lease_->leads_elsewhere()) server_.stream.close("the proxy has moved to another server");
  return !server_.stream.is_open() || (tie_ == session::Tie::diagnostics && now - answered_ >= lingers_for);
}

bool Borrower::has_idled_out(cache::Time now) const {
  const std::chrono::seconds limit = session_.client().settings.wait_timeout;
  return limit.count() != 0 && now - std::max(answered_, session_.request().arrival.time) > limit;
}

void Borrower::set_tie(session::Tie tie) {
  tie_ = tie;
  lease_->set_tie(tie);
}

}  // namespace rowstash::proxy
