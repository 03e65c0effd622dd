#include "talk.hpp"

#include <algorithm>

#include "cache/definition_tags.hpp"
#include "session/questions.hpp"
#include "session/relaying.hpp"
#include "session/understanding.hpp"
#include "support/fake_probe.hpp"

namespace rowstash::session {
namespace {

using test::fake_capabilities;
using test::one_row;

sql::ServerVersion version_of(sql::Flavor flavor) {
  return {flavor, flavor == sql::Flavor::mariadb ? 101119U : 80402U};
}

bool says(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

}  // namespace

Talk::Talk(sql::Flavor flavor)
    : variables(test::usual_variables()),
      session({fake_capabilities, version_of(flavor), test::fake_facts(), "shop", wire::status::autocommit},
              Privileges(ledger, cache::Clock::now(), cache::Clock::now()), cache::Clock::now()),
      flavor_(flavor) {
  sql::Definitions definitions{.server = version_of(flavor)};
  for (const std::string name : {"items", "orders", "notes"}) {
    definitions.tables.push_back({.name = {"shop", name},
                                  .engine = name == "notes" ? "MyISAM" : "InnoDB",
                                  .columns = {{.name = "id", .type = sql::ColumnType("int")},
                                              {.name = "n", .type = sql::ColumnType("int")}},
                                  .indexes = {{"PRIMARY", true, {0}}}});
  }
  shapes_.set_catalog(std::make_shared<sql::Catalog>(std::move(definitions)), 1);
}

std::string Talk::say(const std::string& sql) {
  return send(wire::encode_query(sql, fake_capabilities));
}

std::string Talk::key_of(const std::string& sql) {
  say(sql);
  return key;
}

std::string Talk::pay(Need need) {
  static const std::map<Debt::Kind, std::string> words = {
      {Debt::Kind::probe, "probe "}, {Debt::Kind::begin, "begin "}, {Debt::Kind::hold_test, "ask "}};
  std::string story;
  while (const std::optional<Debt> debt = next_debt(session, need)) {
    story += words.contains(debt->kind) ? words.at(debt->kind) : "restore ";
    if (debt->kind == Debt::Kind::begin) status_ |= wire::status::in_transaction;
    std::vector<wire::OwnReply> replies(debt->commands.size(), {{.status = status_, .results = 1}});
    if (debt->kind == Debt::Kind::hold_test) replies.back() = {{.error = 1305}};
    variables["autocommit"] = (status_ & wire::status::autocommit) != 0 ? "1" : "0";
    if (debt->kind != Debt::Kind::probe)
      sent.insert(sent.end(), debt->commands.begin(), debt->commands.end());
    else if (!probe_fails)
      replies.front().result = test::probe_answer(variables, session.client.unknown_variables);
    confirm(session, *debt, replies, {ledger.stamp(), cache::Clock::now()}, cache::Clock::now());
  }
  return story;
}

std::string Talk::answer_questions() {
  for (std::string story;;) {
    understand(session, shapes_);
    const Question question = open_question(session);
    if (question == Question::none) return story;
    if (question <= Question::hold) {
      story += pay(question == Question::settings ? Need::settings : Need::own_query);
      continue;
    }
    story += "ask ";
    const wire::ResultSet answer =
        one_row({"t", tables_are_temporary ? "CREATE TEMPORARY TABLE" : "CREATE TABLE"});
    on_answer(session, question, {{.status = status_, .results = 1}, answer}, cache::Clock::now());
  }
}

wire::Outcome Talk::run_on_server(const sql::Analysis& analysis, std::string_view text) {
  using namespace wire::status;
  if (session.request.command == wire::Command::prepare)
    return {.statement_id = ++statements_,
            .parameter_count = static_cast<std::uint16_t>(std::ranges::count(text, '?'))};
  if (session.request.command == wire::Command::reset_connection) status_ = autocommit;
  if (text.ends_with("/* fails */")) return {.error = 1213};
  if (says(text, "autocommit = "))
    status_ = says(text, "autocommit = 1") ? autocommit : status_ & ~autocommit;
  if (analysis.kind == sql::Kind::finish || analysis.writes.defines()) status_ &= ~in_transaction;
  if (analysis.kind == sql::Kind::begin || says(text, "AND CHAIN") ||
      (analysis.transactional && (status_ & autocommit) == 0))
    status_ |= in_transaction;
  const bool has_row = analysis.kind == sql::Kind::select && !text.ends_with("/* no rows */");
  return {.status = status_, .results = 1, .rows = has_row ? 1U : 0U};
}

std::string Talk::send(const std::string& payload) {
  sent.clear();
  key.clear();
  open_request(session, payload,
               {.time = cache::Clock::now(),
                .followed_server = cache::server_id(test::fake_identity),
                .shapes = &shapes_});
  std::string story = answer_questions();
  local = local_now(session);
  const Request& request = session.request;
  const ShapePtr shape = request.shape;
  std::string_view fate = "sent";
  if (request.runs() && !shape->analysis.refusal) {
    const Reason* reason = access(session, *shape, policy).no_hit;
    if (!make_key(session, request.text, request.parameters, key) && reason == nullptr)
      reason = &reason::prepared;
    if (reason == nullptr) {
      on_hit(session, *shape, one_row({"1"}), {});
      return story + "hit";
    }
    fate = reason->code;
  }

  story += pay(Need::request);
  story += fate;
  std::string scratch;
  sent.emplace_back(outgoing(session, scratch));

  const cache::Moment now{ledger.stamp(), cache::Clock::now()};
  before_send(session, now, false);
  if (!after_reply(session, run_on_server(shape->analysis, request.text), now.time, false)) return story;
  story += session.server.transaction.written().everything ? " commits:all" : " commits";
  if (!session.server.transaction.written().everything)
    for (const sql::TableName& table : session.server.transaction.written().tables) story += ":" + table.name;
  session.server.transaction.forget_written();
  return story;
}

}  // namespace rowstash::session
