#include "proxy/own_queries.hpp"

#include <fmt/format.h>

#include "engine/borrowing.hpp"
#include "engine/misses.hpp"
#include "session/questions.hpp"
#include "session/understanding.hpp"

namespace rowstash::proxy {

using backend::Disconnect;
using session::Question;

io::Task<> OwnQueries::understand() {
  for (Question asked = Question::none;;) {
    worker_.refresh();
    engine::resolve_doubts(session_, worker_.state);
    session::understand(session_, worker_.state.shapes);
    const Question question = session::open_question(session_);
    if (session_.may_be_elsewhere()) worker_.services.catalog.server().check_address();
    if (question == Question::none) co_return;
    // The debts may answer the question, or change it.
    if (std::exchange(asked, question) != question || question <= Question::hold) {
      co_await level(question == Question::settings ? session::Need::settings : session::Need::own_query);
      continue;
    }
    const backend::OwnReply reply = co_await server_.ask(session::query_for(session_, question));
    engine::count_probe(worker_.state, server_.last_wait());
    if (reply.outcome.error == wire::interrupted().code) throw NotSent(wire::interrupted());
    session::on_answer(session_, question, reply, cache::Clock::now());
  }
}

io::Task<> OwnQueries::level(session::Need need) {
  if (worker_.config().longest_if_down.count() > 0 &&
      worker_.state.shared.contact.lost(cache::Clock::now())) {
    // Its transaction must not go on as if nothing had been left out of it.
    if (!session_.server.transaction.is_held()) throw NotSent(backend::server_is_down());
    server_.stream.close("it does not answer");
    throw Disconnect(Disconnect::Cause::lost_server, "lost the server: it does not answer");
  }
  co_await link_->acquire();
  co_await link_->pay(need);
}

io::Task<> OwnQueries::read_settings() {
  try {
    co_await link_->pay(session::Need::settings);
  } catch (const NotSent& failure) {
    if (failure.ends_connection) throw Disconnect(Disconnect::Cause::fault, failure.what());
  }
}

io::Task<wire::Outcome> OwnQueries::ping() {
  session_.server.used = cache::Clock::now();
  session_.client.diagnostics.take_over_counts();
  const backend::OwnReply reply =
      co_await server_.ask(std::string(1, static_cast<char>(wire::Command::ping)));
  co_return reply.outcome;
}

io::Task<std::uint16_t> OwnQueries::status() {
  if (!session_.server.transaction.knows_status()) {
    const wire::Outcome outcome = co_await ping();
    session::after_own_command(session_, Effect::nothing, outcome, {{}, session_.server.used});
  }
  co_return session_.client.status;
}

io::Task<backend::OwnReply> OwnQueries::run(std::string payload, Effect effect, std::size_t limit) {
  // One that opens nothing asks about the last statement, or another connection, and needs nothing owed.
  if (effect != Effect::nothing) co_await level(session::Need::own_query);
  const cache::Moment sent{worker_.services.ledger.stamp(), cache::Clock::now()};
  backend::OwnReply reply = co_await server_.ask(std::move(payload), limit);
  session::after_own_command(session_, effect, reply.outcome, sent);
  co_return reply;
}

io::Task<backend::OwnReply> OwnQueries::probe(std::string_view sql, Effect effect, std::size_t limit) {
  backend::OwnReply reply = co_await run(session_.own_query(sql), effect, limit);
  engine::count_probe(worker_.state, server_.last_wait());
  co_return reply;
}

io::Task<backend::OwnReply> OwnQueries::read(const engine::Read& read) {
  const std::size_t limit = worker_.config().cache.max_result;
  if (!read.binary)
    co_return co_await run(wire::encode_query(read.text, server_.capabilities), Effect::read, limit);
  const std::string prepare = static_cast<char>(wire::Command::prepare) + read.text;
  backend::OwnReply prepared = co_await run(prepare, Effect::read, 0);
  if (prepared.outcome.error != 0) co_return prepared;
  const std::uint32_t id = prepared.outcome.statement_id;
  backend::OwnReply reply =
      co_await run(wire::encode_execute(id, read.parameters, server_.capabilities), Effect::read, limit);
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
  const bool is_harmless = reply.outcome.error == view_hides_its_tables;
  session::after_own_command(session_, is_harmless ? Effect::nothing : Effect::read, reply.outcome, sent);
  if (reply.outcome.error != 0) co_return reply.error.value_or(wire::Error{.code = reply.outcome.error});
  co_await close_statement(reply.outcome.statement_id);
  co_return std::nullopt;
}

io::Task<> OwnQueries::close_statement(std::uint32_t id) {
  server_.queue(wire::encode_close(id));
  return server_.flush();
}

}  // namespace rowstash::proxy
