// A read that is computed from held rows is the server's reply, byte for byte.
//
// The rows are loaded and kept current by a proxy's own services, in this process. Each read is then computed
// here, with no vouching and no cache, so that nothing hides a difference. The variables are those of
// differential_test.cpp, and ROWSTASH_PRECISION_READS counts the reads that were computed.
#include <fmt/format.h>

#include <boost/test/data/test_case.hpp>
#include <boost/test/unit_test.hpp>
#include <deque>
#include <thread>

#include "backend/logins.hpp"
#include "cache/review.hpp"
#include "computable.hpp"
#include "proxy/services.hpp"
#include "rows/compute.hpp"
#include "rows/held_rows.hpp"
#include "rows/reply.hpp"
#include "session/probe.hpp"
#include "support/eventually.hpp"
#include "wire/commands.hpp"
#include "writes.hpp"

namespace rowstash::test {
namespace {

/// A connection that gives replies as the server sent them.
class RawClient {
 public:
  RawClient(proxy::Services& services, const std::string& settings) {
    loop_.block_on(log_in(services.destination()));
    for (const std::string& sql : {std::string("USE computed"), settings})
      BOOST_TEST_REQUIRE(query(sql).outcome.error == 0, sql);
    const sql::ServerFactsPtr facts = services.catalog.server().facts();
    const std::set<std::string> unknown;
    const session::Probe probe(*facts, facts->version, unknown);
    settings_ = probe.parse(query(probe.sql()).result.value(), server_->capabilities, "").settings;
  }

  const session::Settings& settings() const { return *settings_; }
  wire::OwnReply query(const std::string& sql) {
    return loop_.block_on(server_->ask(wire::encode_query(sql, server_->capabilities)));
  }

  wire::OwnReply execute(const std::string& sql, std::span<const wire::Parameter> parameters) {
    wire::OwnReply prepared = loop_.block_on(server_->ask(static_cast<char>(wire::Command::prepare) + sql));
    if (prepared.outcome.error != 0) return prepared;
    const std::uint32_t id = prepared.outcome.statement_id;
    wire::OwnReply reply =
        loop_.block_on(server_->ask(wire::encode_execute(id, parameters, server_->capabilities)));
    server_->queue(wire::encode_close(id));
    return reply;
  }

 private:
  io::Task<> log_in(backend::Destination destination) {
    wire::AccountLogin login = backend::plain_login({"app", account_password}, wire::Login::Use::never);
    server_.emplace().capabilities = wire::capability::protocol_41;
    const backend::LoginEnd end = co_await backend::log_in_as(server_->stream, login, destination);
    if (!end.accepted()) throw std::runtime_error("the login failed");
  }

  io::Loop loop_;
  std::optional<backend::ServerConnection> server_;
  session::SettingsPtr settings_;
};

/// A generated read, as the proxy would have it.
struct PlannedRead {
  PlannedRead(SampleRead sample, const sql::Catalog& catalog, const session::Settings& settings)
      : read(std::move(sample)) {
    sql::Scan scan;
    sql::scan(read.sql, settings.dialect, scan);
    analysis = sql::analyze(scan, "computed", &catalog);
    plan = rows::plan_of(analysis, scan);
    for (const Parameter& given : read.parameters.value_or(std::vector<Parameter>())) {
      std::string& held = bytes.emplace_back();
      wire::Type type = wire::Type::null;
      if (const auto* text = std::get_if<std::string>(&given)) {
        type = wire::Type::string;
        held = *text;
      } else if (const auto* integer = std::get_if<std::int64_t>(&given)) {
        type = wire::Type::big;
        wire::put_fixed(held, static_cast<std::uint64_t>(*integer), 8);
      } else if (const auto* real = std::get_if<double>(&given)) {
        type = wire::Type::real;
        wire::put_fixed(held, std::bit_cast<std::uint64_t>(*real), 8);
      }
      parameters.push_back({.type = type, .is_null = type == wire::Type::null, .bytes = held});
    }
    rows::put_form(form, plan, scan, parameters);
  }

  std::string describe() const {
    std::string text = read.sql + (read.parameters ? " <-" : "");
    for (const wire::Parameter& each : parameters)
      text += fmt::format(" {:?}", sql::Value::of_parameter(each, sql::Collation::named("binary")).to_text());
    return text;
  }

  SampleRead read;
  sql::Analysis analysis;
  rows::Plan plan;
  std::deque<std::string> bytes;
  std::vector<wire::Parameter> parameters;
  std::string form;
};

std::vector<std::string> payloads_of(const wire::ResultSet& result) {
  std::vector<std::string> rows;
  wire::for_each_payload(result.rows, [&](std::string_view row) { rows.emplace_back(row); });
  return rows;
}

struct ComputedTally {
  std::map<std::string, std::size_t> seen;
  std::vector<std::string> wrong;
};

/// All that is done with one generated schema. With an odd seed, one of its tables is held only by key.
class ComputedRound {
 public:
  ComputedRound(const Database& database, proxy::Services& services, std::uint64_t seed, ComputedTally& tally)
      : database_(database),
        services_(services),
        held_(*services.held_rows),
        tally_(tally),
        dice_(seed),
        schema_(dice_, database.flavor()),
        is_keyed_(seed % 2 != 0),
        writer_(database.fresh_schema("computed")) {
    for (const SampleTable& table : schema_.tables)
      schema_.setup.push_back(ReadMaker(schema_, dice_.seed(), dice_.seed()).view_of(table));
    writer_.query("SET sql_mode = '', time_zone = '+00:00'");
    for (const std::string& sql : schema_.setup) writer_.error_of(sql);
    // Most schemas lack zero dates, which keep a column from being used.
    for (const SampleTable& table : schema_.tables)
      for (std::size_t i = 0; i < table.types.size() && seed % 4 != 0; ++i)
        if (table.types[i].family == SampleType::Family::temporal)
          writer_.query(
              fmt::format("UPDATE {0} SET c{1} = NULL WHERE CONCAT(c{1}) LIKE '%-00-%'", table.name, i));
    if (seed % 4 != 0)
      for (SampleTable& table : schema_.tables)
        for (SampleType& type : table.types)
          std::erase_if(type.values,
                        [](const std::string& value) { return value.find("-00-") != std::string::npos; });
    catch_up();
    BOOST_TEST_REQUIRE(eventually([&] {
      catalog_ = services_.catalog.current().catalog;
      return catalog_ && catalog_->doubts().objects.empty();
    }));
    settings_ = random_settings(dice_, schema_.flavor) +
                fmt::format(", div_precision_increment = {}", dice_.word({"4", "4", "0", "7", "9"}));
    client_.emplace(services_, settings_);
    for (std::size_t i = 0; i < 150; ++i) shapes_.push_back(dice_.seed());
  }

  void play() {
    for (std::size_t load = 0; load < 3; ++load) {
      load_among_writes();
      for (std::size_t step = 0; step < 12; ++step) {
        for (std::size_t i = 0; i < 60; ++i) compare(*next_read());
        write(writer_, dice_);
        catch_up();
      }
    }
  }

  std::string definitions() const {
    std::string text;
    for (const std::string& sql : schema_.setup)
      if (sql.starts_with("CREATE") && sql.find("note") != std::string::npos) text += "\n  " + sql;
    return text + '\n' + settings_;
  }

 private:
  std::unique_ptr<PlannedRead> next_read() {
    for (;;) {
      const std::uint64_t shape = dice_.among(shapes_), values = dice_.seed();
      auto read =
          std::make_unique<PlannedRead>(shape % 4 == 0 ? ReadMaker(schema_, shape, values).read()
                                                       : ComputableMaker(schema_, shape, values).read(),
                                        *catalog_, client_->settings());
      if (!read->analysis.refusal && read->plan.obstacle.empty()) return read;
    }
  }

  void write(Client& client, Dice& dice) const {
    if (client.error_of(random_write(dice, schema_)) != 0)
      client.error_of("ROLLBACK; SET binlog_row_image = FULL");
  }

  void catch_up() {
    BOOST_TEST_REQUIRE(eventually([&] { return io::Loop().block_on(services_.log->sync()); }));
  }

  rows::Computed compute(const PlannedRead& planned, const rows::Heads& heads) {
    const session::Settings& settings = client_->settings();
    cache::Review review({planned.analysis.footprint.get(), planned.read.sql, settings.dialect,
                          planned.parameters, settings.conventions});
    const rows::Manner manner{settings.character_set_results, settings.division_digits,
                              settings.longest_plain_list, settings.limits_selects, 1 << 20};
    const cache::Time now = cache::Clock::now();
    rows::Computed computed =
        rows::compute(planned.plan, review.read(), held_.store.snapshot(planned.plan.tables), manner, heads,
                      1'000'000, now);
    for (const rows::Lack& lack : computed.lacks) {
      if (is_keyed_ && lack.columns->table->name.name == "b") {
        held_.earnings.note({&lack, 1}, {.ttl = std::chrono::hours(1)}, now);
        held_.earnings.affords({*lack.columns}, {.rows = 1 << 30, .bytes = std::uint64_t{1} << 40}, now);
      }
      held_.earnings.note({&lack, 1}, {.ttl = std::chrono::hours(1), .is_unearned = true}, now);
    }
    return computed;
  }

  void load_among_writes() {
    for (const sql::Table& table : catalog_->tables()) held_.store.drop(table.name);
    std::atomic<std::size_t> writes = 0;
    const std::uint64_t loads = held_.earnings.loads();
    {
      const std::jthread writing([&, seed = dice_.seed()](const std::stop_token& stop) {
        Client client = database_.admin("computed");
        client.query("SET sql_mode = '', time_zone = '+00:00'");
        for (Dice dice(seed); !stop.stop_requested(); ++writes) write(client, dice);
      });
      while (writes == 0) std::this_thread::yield();
      for (std::size_t i = 0; i < 100; ++i) {
        compute(*next_read(), {});
        if (i % 4 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));
      }
    }
    tally_.seen["loads among writes"] += held_.earnings.loads() - loads;
    catch_up();
  }

  wire::OwnReply ask(const PlannedRead& planned) {
    return planned.read.parameters ? client_->execute(planned.read.sql, planned.parameters)
                                   : client_->query(planned.read.sql);
  }

  void compare(const PlannedRead& planned) {
    if (compute(planned, {}).obstacle != rows::Obstacle::unvouched) return;
    const wire::OwnReply reply = ask(planned);
    // The server refuses such a statement whatever its values are, so it would never vouch for it.
    if (std::ranges::count(
            std::array{1054, 1055, 1056, 1060, 1064, 1111, 1140, 1234, 1235, 1247, 1267, 1270, 1271, 3065},
            reply.outcome.error) != 0)
      return;
    // Nor would it vouch for a read with a constant in its select list that it cannot convert or compare.
    if (std::ranges::count(std::array{1525, 3988, 4078}, reply.outcome.error) != 0 &&
        !planned.plan.obstacle_to_rows.empty())
      return;
    if (!reply.result)
      return note_wrong(planned, fmt::format("the server gave error {}", reply.outcome.error));
    const auto head = std::make_shared<const rows::Head>(*reply.result);
    const rows::Computed computed = compute(planned, {head, head});
    if (computed.obstacle != rows::Obstacle::none) return;
    count(planned, *reply.result);
    const std::vector<std::string> ours = payloads_of(computed.result), theirs = payloads_of(*reply.result);
    if (ours != theirs)
      return note_wrong(
          planned, fmt::format("computed   {:?}\nthe server {:?}", fmt::format("{}", fmt::join(ours, ";")),
                               fmt::format("{}", fmt::join(theirs, ";"))));
    const auto first_cell = [&](const std::string& sql) {
      return session::first_row(client_->query(sql).result.value());
    };
    if (reply.result->warnings != 0) {
      // So it would never vouch for one that warns of a part which is the same in all statements of its form.
      const std::vector<std::string> warning = first_cell("SHOW WARNINGS");
      const bool is_of_deprecated_syntax = warning.at(1) == "1287" || warning.at(1) == "3720";
      if (planned.plan.obstacle_to_rows.empty() && !is_of_deprecated_syntax)
        note_wrong(planned, "the server warned: " + warning.at(2));
      return;
    }
    if (const std::string found =
            planned.analysis.found_rows_differs ? first_cell("SELECT FOUND_ROWS()").at(0) : "";
        !found.empty() && found != std::to_string(ours.size() + computed.rows_not_sent))
      note_wrong(planned, "the server has found " + found);
    const std::string& earlier =
        heads_
            .try_emplace(planned.form + (planned.plan.has_steady_columns || ours.empty() ? "" : "rows") +
                             (planned.read.parameters ? "p" : ""),
                         reply.result->head)
            .first->second;
    if (earlier != reply.result->head && planned.plan.has_steady_columns)
      note_wrong(planned, fmt::format("the server described it as {:?}\nand earlier as {:?}",
                                      reply.result->head, earlier));
    if (earlier != reply.result->head) ++tally_.seen["described in two ways"];
  }

  void count(const PlannedRead& planned, const wire::ResultSet& result) {
    const rows::Block& block = planned.plan.blocks.front();
    const auto is_by_key = [](const auto& table) { return table && !table->is_whole(); };
    const auto has = [&](std::string_view text) {
      return result.row_count != 0 && planned.read.sql.find(text) != std::string::npos;
    };
    const std::pair<const char*, bool> kinds[] = {
        {"with a choice", has("CASE ") || has("IF(")},
        {"with a division", has(" / ")},
        {"with a rounded average", has("ROUND(AVG")},
        {"compared with a subquery", has("< (SELECT") || has("= (SELECT")},
        {"counted", has(") counted")},
        {"computed", true},
        {"with rows", result.row_count != 0},
        {"prepared", result.binary && result.row_count != 0},
        {"joined", block.end_item > 1 && result.row_count > 1},
        {"grouped", !block.group.empty() && result.row_count > 1},
        {"distinct", block.groups_by_outputs && result.row_count > 1},
        {"with a subquery", planned.plan.blocks.size() > 1 && result.row_count != 0},
        {"in an index's order", !block.scan_orders.empty() && result.row_count > 1},
        {"by key",
         std::ranges::any_of(held_.store.snapshot(planned.plan.tables), is_by_key) && result.row_count != 0}};
    for (const auto& [kind, holds] : kinds) tally_.seen[kind] += holds ? 1 : 0;
  }

  void note_wrong(const PlannedRead& planned, const std::string& how) {
    tally_.wrong.push_back(planned.describe() + '\n' + how);
  }

  const Database& database_;
  proxy::Services& services_;
  rows::HeldRows& held_;
  ComputedTally& tally_;
  Dice dice_;
  Schema schema_;
  const bool is_keyed_;
  Client writer_;
  sql::CatalogPtr catalog_;
  std::string settings_;
  std::optional<RawClient> client_;
  std::vector<std::uint64_t> shapes_;
  std::map<std::string, std::string> heads_;  ///< By form.
};

}  // namespace

BOOST_DATA_TEST_CASE(a_computed_reply_is_the_servers_byte_for_byte, boost::unit_test::data::make(flavors()),
                     flavor) {
  const Database& database = shared_database(flavor);
  add_summer_time_zone(database);
  proxy::Services services([&] {
    return policy::load("", {{"mysql", database.url()}, {"log_level", "warning"}});
  });
  ComputedTally tally;
  const std::size_t reads = std::stoul(environment("ROWSTASH_PRECISION_READS", "5000"));
  std::size_t rounds = 0;
  for (std::uint64_t seed = std::stoul(environment("ROWSTASH_PRECISION_SEED", "1"));
       tally.seen["computed"] < reads; ++seed) {
    BOOST_TEST_REQUIRE(++rounds < 10 + reads / 200, "too few reads are computed");
    ComputedRound round(database, services, seed, tally);
    round.play();
    auto wrong = std::exchange(tally.wrong, {});
    const std::size_t count = wrong.size();
    wrong.resize(std::min<std::size_t>(count, 3));
    BOOST_TEST(count == 0U, fmt::format("{} wrong with seed {}:{}\n\n{}\n", count, seed, round.definitions(),
                                        fmt::join(wrong, "\n\n")));
  }
  for (const auto& [kind, count] : tally.seen) BOOST_TEST_MESSAGE(kind << ": " << count);
  for (const char* kind :
       {"loads among writes", "with rows", "prepared", "joined", "grouped", "distinct", "with a subquery",
        "in an index's order", "by key", "with a choice", "with a division", "with a rounded average",
        "compared with a subquery", "counted"})
    BOOST_TEST(tally.seen[kind] >= 5U, "too few " << kind);
}

}  // namespace rowstash::test
