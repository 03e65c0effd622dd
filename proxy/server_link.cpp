#include "proxy/server_link.hpp"

#include "engine/misses.hpp"
#include "engine/recall.hpp"

namespace rowstash::proxy {

io::Task<> ServerLink::pay(session::Need need) {
  using Kind = session::Payment::Kind;
  const session::ServerState& confirmed = session_.server;
  // No client owes nearly so much, and a debt that its payment does not end would flood the server.
  constexpr int most_debts = 1000;
  for (int paid = 0; paid < most_debts; ++paid) {
    server_.hidden = confirmed.witness ? confirmed.witness->hidden : wire::HiddenTracking();
    server_.hidden.all =
        confirmed.has_trackers && (server_.capabilities & wire::capability::session_track) == 0;
    const std::optional<session::Debt> debt = session::next_debt(session_, need);
    if (!debt) co_return;
    const cache::Moment sent{worker_.services.ledger.stamp(), cache::Clock::now()};
    for (const std::string& command : debt->commands) server_.queue(command);
    co_await server_.flush();
    std::vector<backend::OwnReply> replies;
    for (const std::string& command : debt->commands) {
      const cache::Time asked = cache::Clock::now();
      backend::OwnReply reply = co_await server_.reply_to(command);
      if (session::is_own_query(command))
        engine::count_probe(worker_.state, cache::Clock::now() - (replies.empty() ? sent.time : asked));
      replies.push_back(std::move(reply));
    }
    const session::Payment payment =
        engine::on_paid(session_, worker_.state, *debt, replies, sent, cache::Clock::now());
    if (payment.kind == Kind::failed || payment.kind == Kind::refused)
      throw NotSent(payment.error, payment.kind == Kind::refused);
    if (debt->kind == session::Debt::Kind::snapshot) co_return;
  }
  throw NotSent({.message = "Rowstash: the server's session cannot be brought to this connection's state"},
                true);
}

}  // namespace rowstash::proxy
