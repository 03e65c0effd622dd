#include "proxy/admin/statements.hpp"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <numeric>

#include "policy/rules.hpp"
#include "policy/values.hpp"
#include "proxy/admin/clients.hpp"
#include "proxy/admin/explain.hpp"
#include "proxy/admin/held_rows.hpp"
#include "proxy/admin/hosts.hpp"
#include "proxy/admin/metrics.hpp"
#include "proxy/admin/top.hpp"
#include "sql/text.hpp"

namespace rowstash::proxy::admin {
namespace {

using Words = std::span<const std::string>;

wire::Error own_error(std::string_view message) {
  return {.message = fmt::format("Rowstash: {}", message)};
}

wire::Error usage() {
  return {1064, "42000",
          "Rowstash: expected ROWSTASH EXPLAIN statement, EXPLAIN SHAPE id, STATS, ADVISE, TOP [SAVED | "
          "SPENT | OWN] "
          "[count], CLIENTS, PURGE [TABLE name], ROWS, HOSTS, POOLS, RELOAD or, with write-behind, QUEUE"};
}

shortcut::Report done(std::string message) {
  return {{"result"}, {{std::move(message)}}};
}

/// Those after ROWSTASH, in upper case. Tokens that touch are one word, as in 1700000000000-0.
std::vector<std::string> words_of(const sql::Scan& scan) {
  std::vector<std::string> words;
  const char* end = nullptr;
  for (const sql::Token& token : std::span(scan.tokens).subspan(1)) {
    if (token.text == ";") continue;
    if (token.text.data() != end) words.emplace_back();
    words.back() += token.text;
    end = token.text.data() + token.text.size();
  }
  for (std::string& word : words) boost::to_upper(word, std::locale::classic());
  return words;
}

/// The statement's text after its token of that index.
std::string text_after(const sql::Scan& scan, std::size_t index) {
  const std::string_view token = scan.tokens[index].text;
  const std::string_view rest = scan.text.substr(token.data() + token.size() - scan.text.data());
  return std::string(rest.substr(std::min(rest.find_first_not_of(" \t\r\n"), rest.size())));
}

/// DDL has often just been run, and the catalog is back in a moment. Null if it is not.
io::Task<sql::CatalogPtr> await_catalog(Services& services) {
  const cache::Time deadline = cache::Clock::now() + std::chrono::seconds(5);
  for (;;) {
    sql::CatalogPtr catalog = services.catalog.current().catalog;
    if (catalog || cache::Clock::now() >= deadline) co_return catalog;
    co_await io::sleep(std::chrono::milliseconds(10));
  }
}

io::Task<AdminReply> show_top(Services& services, Words words) {
  constexpr std::size_t most_allowed = 1000;
  std::string_view only;
  if (!words.empty() && sql::among(words[0], "saved spent own")) {
    only = words[0];
    words = words.subspan(1);
  }
  const auto most = words.empty() ? 10 : sql::number_in<std::size_t>(words[0]);
  if (words.size() > 1 || !most) co_return usage();
  co_return co_await top_report(services, only, std::min(*most, most_allowed));
}

/// For EXPLAIN [SHAPE] id, with or without quotes.
std::optional<std::uint64_t> shape_to_explain(Words words) {
  const bool has_form = words.size() == 2 || (words.size() == 3 && words[1] == "SHAPE");
  if (!has_form || words[0] != "EXPLAIN") return std::nullopt;
  return policy::parse_shape_id(boost::trim_copy_if(words.back(), boost::is_any_of("'\"")));
}

io::Task<AdminReply> explain_shape(Services& services, std::uint64_t id) {
  std::optional<shortcut::Report> report = co_await shape_report(services, id);
  if (!report) co_return own_error("this proxy remembers no shape with that id; see ROWSTASH TOP");
  co_return std::move(*report);
}

shortcut::Report pools_report(const backend::Pools& pools) {
  shortcut::Report report{{"user", "size", "clients", "in_use", "idle", "tied", "reasons", "waiters",
                           "borrows", "waits", "waited_seconds", "timeouts", "logins"}};
  const auto text = [](std::uint64_t count) { return fmt::to_string(count); };
  for (const backend::PoolUsage& pool : pools.usage()) {
    report.rows.push_back({pool.user, text(pool.size), text(pool.clients), text(pool.lent), text(pool.idle),
                           text(std::reduce(pool.tied.begin(), pool.tied.end())), pool.reasons(),
                           text(pool.waiters), text(pool.borrows), text(pool.waits), in_seconds(pool.waited),
                           text(pool.timeouts), text(pool.logins)});
  }
  return report;
}

/// Whether the tokens after PURGE TABLE are `name` or `schema.name`.
bool names_one_table(const sql::Scan& scan) {
  auto tokens = std::span(scan.tokens).subspan(3);
  while (!tokens.empty() && tokens.back().text == ";") tokens = tokens.first(tokens.size() - 1);
  return tokens.size() == 1 || (tokens.size() == 3 && tokens[1].text == ".");
}

io::Task<AdminReply> purge(Services& services, const session::Session& session, Words words) {
  const session::Request& request = session.request;
  std::vector<std::optional<sql::TableName>> targets;
  if (!words.empty()) {
    if (words[0] != "TABLE" || !names_one_table(request.scan)) co_return usage();
    // Read as a statement, the name gets the server's rules for quotes, case and views.
    const std::string name = text_after(request.scan, 2), read = "SELECT * FROM " + name;
    sql::Scan scan;
    sql::scan(read, request.scan.dialect, scan);
    const sql::CatalogPtr catalog = co_await await_catalog(services);
    if (!catalog) co_return own_error("the catalog is being loaded; try again, or purge everything");
    const sql::Analysis analysis = sql::analyze(scan, request.schema, catalog.get());
    targets.assign(analysis.tables.begin(), analysis.tables.end());
    if (targets.empty())
      co_return wire::Error{1146, "42S02",
                            fmt::format("Rowstash: {:.200} is no table or view that can be cached", name)};
  } else {
    targets.emplace_back();
  }

  std::vector<std::string> names;
  bool all_were_told = true;
  for (const std::optional<sql::TableName>& target : targets) {
    const bool told = co_await services.log->purge(target);
    all_were_told = all_were_told && told;
    names.push_back(target ? target->schema + '.' + target->name : "everything");
  }
  const std::string purged = fmt::to_string(fmt::join(names, ", "));
  spdlog::info("{}", fmt::format("{:?} purged {:?}", session.settings()->account, purged));
  if (all_were_told) co_return done("purged " + purged);
  co_return own_error(fmt::format(
      "purged {} here, but other proxies could not be told; try again once Redis is back", purged));
}

io::Task<AdminReply> reload(Services& services) {
  // It reads files and may make a key, which must not hold up this thread's other clients.
  io::LoopThread helper("rowstash-reload");
  const std::function<Services::Reloaded()> work = [&services] { return services.reload(); };
  const Services::Reloaded reloaded = co_await io::ask_loop<Services::Reloaded>(helper, work);
  if (!reloaded.ok) co_return own_error(reloaded.message);
  co_return done(reloaded.message);
}

io::Task<AdminReply> administer(Services& services, const session::Session& session, Words words) {
  const std::string& verb = words[0];
  const Words rest = words.subspan(1);
  if (verb == "TOP") co_return co_await show_top(services, rest);
  if (verb == "ADVISE" && rest.empty()) co_return co_await advice_report(services);
  if (verb == "CLIENTS" && rest.empty()) co_return co_await clients_report(services);
  if (const auto id = shape_to_explain(words)) co_return co_await explain_shape(services, *id);
  if (verb == "PURGE") co_return co_await purge(services, session, rest);
  if (verb == "RELOAD" && rest.empty()) co_return co_await reload(services);
  if (verb == "ROWS" && rest.empty()) co_return rows_report(services.held_rows.get());
  if (verb == "HOSTS" && rest.empty()) co_return hosts_report(services);
  if (verb == "POOLS" && rest.empty()) co_return pools_report(services.pools);
  if (verb == "STATS" && rest.empty()) {
    const Counters counters = co_await gather_counters(services);
    co_return stats_report(services, counters);
  }
  for (const auto& shortcut : services.shortcuts) {
    std::optional<AdminReply> reply = co_await shortcut->administer(words);
    if (reply) co_return std::move(*reply);
  }
  co_return usage();
}

io::Task<AdminReply> reply_to_statement(Worker& worker, session::Session& session, OwnQueries& own) {
  Services& services = worker.services;
  const sql::Scan& scan = session.request.scan;
  const std::vector<std::string> words = words_of(scan);
  if (words.size() > 1 && words[0] == "EXPLAIN" && words[1] == "SHAPE" && !shape_to_explain(words))
    co_return usage();
  if (scan.tokens.size() > 2 && sql::same_word(scan.tokens[1].text, "EXPLAIN") &&
      scan.tokens[2].text != ";" && !shape_to_explain(words)) {
    std::string statement = text_after(scan, 1);
    co_await await_catalog(services);
    co_return co_await explain(worker, session, own, std::move(statement));
  }
  if (words.empty() || (words[0] == "EXPLAIN" && !shape_to_explain(words)) || words[0] == "HELP")
    co_return usage();

  const session::Settings* settings = session.settings();
  if (settings == nullptr) co_return own_error("the server did not say which account this connection has");
  if (!policy::is_admin(worker.config(), settings->account))
    co_return wire::Error{
        1227, "42000",
        fmt::format(
            "Rowstash: access denied; all but ROWSTASH EXPLAIN of a statement are for the accounts in the "
            "setting admins, which lacks {:?}",
            settings->account)};
  co_return co_await administer(services, session, words);
}

}  // namespace

io::Task<> answer_statement(Worker& worker, session::Session& session, OwnQueries& own,
                            ClientConnection& client) {
  AdminReply reply = co_await reply_to_statement(worker, session, own);
  if (const auto* error = std::get_if<wire::Error>(&reply)) co_return co_await client.send_error(*error);

  shortcut::Report& report = std::get<shortcut::Report>(reply);
  for (auto& row : report.rows)
    for (std::string& cell : row) cell = valid_utf8(cell);
  const wire::ResultSet result = wire::text_result(report.columns, report.rows, client.capabilities);
  const std::uint16_t status = co_await own.status();
  co_await client.send_result(result, status);
}

}  // namespace rowstash::proxy::admin
