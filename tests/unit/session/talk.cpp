#include "talk.hpp"

#include <algorithm>

#include "wire/reply_codec.hpp"

namespace rowstash::session {
namespace {

constexpr wire::Capabilities talk_capabilities =
    wire::capability::protocol_41 | wire::capability::session_track;

sql::ServerVersion version_of(sql::Flavor flavor) {
  return {flavor, flavor == sql::Flavor::mariadb ? 101119U : 80402U};
}

bool says(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

wire::ResultSet one_row(const std::vector<std::string>& row) {
  const std::vector<std::string_view> names(row.size(), "c");
  return wire::text_result(names, {&row, 1}, talk_capabilities);
}

wire::ResultSet probe_answer(std::string_view probe, const std::map<std::string, std::string>& variables) {
  std::vector<std::string> row;
  for (std::size_t end = 0; end != std::string_view::npos; probe.remove_prefix(end + 1)) {
    end = probe.find(" c,");
    row.emplace_back("0");
    for (const auto& [name, value] : variables)
      if (says(probe.substr(0, end), name)) row.back() = value;
  }
  return one_row(row);
}

}  // namespace

Talk::Talk(sql::Flavor flavor)
    : variables{{"DATABASE()", "shop"},
                {"CURRENT_USER()", "app@%"},
                {"_isolation", "REPEATABLE-READ"},
                {"sql_log_bin", "1"},
                {"query_cache", "OFF"},
                {"session_track", "OFF"},
                {"sql_mode", ""},
                {"character_set_client", "utf8mb4"}},
      session({talk_capabilities, version_of(flavor), "server", "shop", wire::status::autocommit},
              Privileges(ledger, 0, cache::Clock::now())) {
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
  return send(wire::encode_query(sql, talk_capabilities));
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
        is_probe ? probe_answer(*question, variables)
                 : one_row({"t", tables_are_temporary ? "CREATE TEMPORARY TABLE" : "CREATE TABLE"});
    session.on_answer(is_probe && probe_fails ? nullptr : &answer);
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
  if (analysis.kind == sql::Kind::finish || analysis.writes.definitions) status_ &= ~in_transaction;
  if (analysis.kind == sql::Kind::begin || says(text, "AND CHAIN") ||
      (analysis.transactional && (status_ & autocommit) == 0))
    status_ |= in_transaction;
  const bool has_row = analysis.kind == sql::Kind::select && !text.ends_with("/* no rows */");
  return {.status = status_, .results = 1, .rows = has_row ? 1U : 0U};
}

std::string Talk::send(const std::string& payload) {
  sent.clear();
  key.clear();
  session.open(payload);
  std::string story = answer_questions();
  const Request& request = session.request();
  const ShapePtr shape = request.shape;
  std::string_view fate = "sent";
  if (request.runs() && !shape->analysis.refusal) {
    const Reason* reason = session.terms(*shape, policy).no_hit;
    if (!session.key(request.text, request.parameters, key) && reason == nullptr) reason = &reason::prepared;
    if (reason == nullptr) {
      session.on_hit(*shape, one_row({"1"}));
      return story + "hit";
    }
    fate = reason->code;
  }

  const Moment now{ledger.stamp(), cache::Clock::now()};
  for (const std::string& command : session.catch_up()) {
    const bool restores = says(command, probe_mark);
    story += restores ? "restore " : "replay ";
    sent.push_back(command);
    if (!restores && (status_ & wire::status::autocommit) == 0) status_ |= wire::status::in_transaction;
    session.after_own_read({.status = status_, .results = 1, .rows = 1}, now);
  }
  for (const std::uint32_t id : session.take_closed()) sent.push_back(wire::encode_close(id));
  story += fate;
  const std::string_view outgoing = session.outgoing();
  if (outgoing.empty()) return story;
  sent.emplace_back(outgoing);

  session.before_send(now, false);
  if (!session.after_reply(run_on_server(shape->analysis, request.text), now.time, false)) return story;
  story += session.written().everything ? " commits:all" : " commits";
  if (!session.written().everything)
    for (const sql::TableName& table : session.written().tables) story += ":" + table.name;
  session.forget_written();
  return story;
}

}  // namespace rowstash::session
