#include "proxy/conversation.hpp"

#include "policy/rules.hpp"

namespace rowstash::proxy {

Conversation::Conversation(Worker& owner, Link& legs, session::Session started, std::uint32_t id_on_server)
    : worker(owner),
      services(owner.services),
      link(legs),
      session(std::move(started)),
      id(++services.connections_opened),
      server_id(id_on_server),
      server_used(cache::Clock::now()) {
  worker.conversations.insert(this);
}

Conversation::~Conversation() {
  worker.conversations.erase(this);
}

io::Task<> Conversation::understand() {
  for (;;) {
    worker.refresh();
    session.understand(worker.shapes);
    const auto question = session.question();
    if (!question) co_return;
    ++worker.counters.probes;
    const Link::Answer answer = co_await link.ask(wire::encode_query(*question, link.capabilities));
    session.on_answer(answer.result ? &*answer.result : nullptr);
  }
}

io::Task<Link::Answer> Conversation::run_own(std::string payload, std::size_t limit) {
  const session::Moment sent{services.ledger.stamp(), cache::Clock::now()};
  Link::Answer answer = co_await link.ask(std::move(payload), limit);
  session.after_own_read(answer.outcome, sent);
  co_return answer;
}

policy::Policy Conversation::choose_policy() const {
  const session::Request& request = session.request();
  const session::Settings* settings = session.settings();
  if (settings == nullptr || request.shape->analysis.refusal) return worker.config().cache.defaults;
  return policy::choose(worker.config(), request.scan, request.shape->analysis, settings->account,
                        request.schema);
}

// Only a statement that is its own key can hit without being read, so mere white space stays in.
std::string_view Conversation::key_text() const {
  constexpr std::string_view space = " \t\r\n";
  const sql::Scan& scan = session.request().scan;
  const std::size_t first = scan.text.find_first_not_of(space);
  const bool lost_comments =
      first != std::string_view::npos && scan.text.find_last_not_of(space) - first >= scan.trimmed.size();
  return lost_comments ? scan.trimmed : scan.text;
}

}  // namespace rowstash::proxy
