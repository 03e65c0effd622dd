#include "proxy/own_queries.hpp"

#include "backend/logins.hpp"
#include "engine/recall.hpp"
#include "proxy/debts.hpp"

namespace rowstash::proxy {

io::Task<> OwnQueries::understand() {
  for (bool is_level = false;;) {
    worker_.refresh();
    session_.understand(worker_.state.shapes);
    std::optional<std::string> question = session_.question();
    if (session_.may_be_elsewhere()) worker_.services.catalog.server().check_address();
    if (!question) co_return;
    // A probe among the debts may answer the question.
    if (!std::exchange(is_level, true)) {
      co_await level(session::Need::own_query);
      if (session_.settings() != nullptr) continue;
    }
    ++worker_.state.counters.probes;
    const backend::OwnReply reply = co_await server_.ask(std::move(*question));
    session_.on_answer(reply.result ? &*reply.result : nullptr, reply.outcome, cache::Clock::now());
    engine::learn_start(session_, worker_.state, cache::Clock::now());
  }
}

io::Task<> OwnQueries::level(session::Need need) {
  const bool is_down =
      config().longest_if_down.count() > 0 && worker_.state.shared.contact.lost(cache::Clock::now());
  if (is_down || is_cut_off_) {
    // Its transaction must not go on as if nothing had been left out of it.
    if (!session_.client().transaction.is_on_server()) throw NoConnection(backend::server_is_down());
    server_.stream.close("it does not answer");
    throw backend::Disconnect(backend::Disconnect::Cause::lost_server, "lost the server: it does not answer");
  }
  if (borrower_) co_await borrower_->borrow();
  co_await pay_debts(worker_, session_, server_, need);
}

io::Task<wire::Outcome> OwnQueries::ping() {
  session_.after_ping(cache::Clock::now());
  const backend::OwnReply reply =
      co_await server_.ask(std::string(1, static_cast<char>(wire::Command::ping)));
  co_return reply.outcome;
}

io::Task<backend::OwnReply> OwnQueries::run(std::string payload, std::size_t limit) {
  co_await level(session::Need::own_query);
  const cache::Moment sent{worker_.services.ledger.stamp(), cache::Clock::now()};
  backend::OwnReply reply = co_await server_.ask(std::move(payload), limit);
  session_.after_own_command(reply.outcome, sent);
  co_return reply;
}

io::Task<backend::OwnReply> OwnQueries::read(const engine::Read& read) {
  const std::size_t limit = worker_.config().cache.max_result;
  if (!session_.request().binary())
    co_return co_await run(wire::encode_query(read.text, server_.capabilities), limit);
  const std::string prepare = static_cast<char>(wire::Command::prepare) + read.text;
  backend::OwnReply prepared = co_await run(prepare, 0);
  if (prepared.outcome.error != 0) co_return prepared;
  const std::uint32_t id = prepared.outcome.statement_id;
  backend::OwnReply reply =
      co_await run(wire::encode_execute(id, read.parameters, server_.capabilities), limit);
  co_await close_statement(id);
  co_return reply;
}

io::Task<std::optional<wire::Error>> OwnQueries::try_preparing(std::string text) {
  constexpr std::uint16_t view_hides_its_tables = 1345;  // ER_VIEW_NO_EXPLAIN
  co_await level(session::Need::own_query);
  const cache::Moment sent{worker_.services.ledger.stamp(), cache::Clock::now()};
  std::string payload = static_cast<char>(wire::Command::prepare) + text;
  const backend::OwnReply reply = co_await server_.ask(std::move(payload));
  // Any other error may have ended a transaction, and the client hears of it.
  if (reply.outcome.error != view_hides_its_tables) session_.after_own_command(reply.outcome, sent);
  if (reply.outcome.error != 0) co_return reply.error.value_or(wire::Error{.code = reply.outcome.error});
  co_await close_statement(reply.outcome.statement_id);
  co_return std::nullopt;
}

io::Task<> OwnQueries::close_statement(std::uint32_t id) {
  server_.queue(wire::encode_close(id));
  return server_.flush();
}

}  // namespace rowstash::proxy
