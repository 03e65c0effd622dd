#include "proxy/debts.hpp"

#include <fmt/format.h>

#include "engine/recall.hpp"

namespace rowstash::proxy {

io::Task<> pay_debts(Worker& worker, session::Session& session, backend::ServerConnection& server,
                     session::Need need) {
  using Payment = session::Session::Payment;
  for (;;) {
    const std::vector<session::Owed> debts = session.take_owed(need);
    if (debts.empty()) co_return;
    const cache::Moment sent{worker.services.ledger.stamp(), cache::Clock::now()};
    for (const session::Owed& owed : debts) server.queue(owed.command);
    co_await server.flush();
    for (const session::Owed& owed : debts) {
      const backend::OwnReply reply = co_await server.reply_to(owed.command);
      worker.state.counters.probes += owed.kind == session::Owed::Kind::probe ? 1 : 0;
      const Payment payment = session.on_owed(owed, reply, sent, cache::Clock::now());
      if (payment == Payment::as_told) continue;
      worker.services.engine.lessons.forget_all();
      engine::learn_start(session, worker.state, cache::Clock::now());
      if (payment == Payment::refused)
        throw backend::Disconnect(
            backend::Disconnect::Cause::fault,
            fmt::format("the server refused a command that the client was told had succeeded, with error {}",
                        reply.outcome.error));
    }
    if (need == session::Need::snapshot) co_return;
  }
}

}  // namespace rowstash::proxy
