#include "talk.hpp"

#include <algorithm>

#include "cache/definition_tags.hpp"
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
                                  .columns = {{.name = "id", .type = "int"}, {.name = "n", .type = "int"}},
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

std::string Talk::answer_questions() {
  std::string story;
  session.understand(shapes_);
  while (const auto question = session.question()) {
    const bool is_probe = session.settings() == nullptr;
    story += is_probe ? "probe " : "ask ";
    const wire::ResultSet answer =
        is_probe
            ? test::probe_answer(
                  {*test::fake_facts(), version_of(flavor_), session.client().unknown_variables}, variables)
            : one_row({"t", tables_are_temporary ? "CREATE TEMPORARY TABLE" : "CREATE TABLE"});
    session.on_answer(is_probe && probe_fails ? nullptr : &answer, {}, cache::Clock::now());
    session.understand(shapes_);
  }
  return story;
}

wire::Outcome Talk::run_on_server(const sql::Analysis& analysis, std::string_view text) {
  using namespace wire::status;
  if (session.request().command == wire::Command::prepare)
    return {.statement_id = ++statements_,
            .parameter_count = static_cast<std::uint16_t>(std::ranges::count(text, '?'))};
  if (session.request().command == wire::Command::reset_connection) status_ = autocommit;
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
  session.open(payload,
               {.time = cache::Clock::now(), .followed_server = cache::server_id(test::fake_identity)});
  std::string story = answer_questions();
  local = session.local();
  const Request& request = session.request();
  const ShapePtr shape = request.shape;
  std::string_view fate = "sent";
  if (request.runs() && !shape->analysis.refusal) {
    const Reason* reason = session.access(*shape, policy).no_hit;
    if (!session.key(request.text, request.parameters, key) && reason == nullptr) reason = &reason::prepared;
    if (reason == nullptr) {
      session.on_hit(*shape, one_row({"1"}), {});
      return story + "hit";
    }
    fate = reason->code;
  }

  const cache::Moment now{ledger.stamp(), cache::Clock::now()};
  for (const Owed& owed : session.take_owed(Need::request)) {
    const bool begins = owed.kind == Owed::Kind::begin;
    story += begins ? "begin " : "restore ";
    sent.push_back(owed.command);
    if (begins) status_ |= wire::status::in_transaction;
    session.on_owed(owed, {{.status = status_, .results = 1}}, now, now.time);
  }
  story += fate;
  sent.emplace_back(session.outgoing());

  session.before_send(now, false);
  if (!session.after_reply(run_on_server(shape->analysis, request.text), now.time, false)) return story;
  story += session.written().everything ? " commits:all" : " commits";
  if (!session.written().everything)
    for (const sql::TableName& table : session.written().tables) story += ":" + table.name;
  session.forget_written();
  return story;
}

}  // namespace rowstash::session
