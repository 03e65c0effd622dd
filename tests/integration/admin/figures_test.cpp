// The figures that operators go by are true: a trial's forecast, time saved, shapes and reasons.
#include <fmt/format.h>

#include <deque>
#include <future>

#include "policy/rules.hpp"
#include "stock.hpp"
#include "support/forwarder.hpp"

namespace rowstash::test {
namespace {

double figure(const Proxy& proxy, const std::string& name) {
  return std::stod(item_of(ask_admin(proxy, "STATS"), name));
}

std::string list_of(int count) {
  std::string list = "0";
  for (int i = 1; i < count; ++i) list += ", " + std::to_string(i);
  return list;
}

/// A trial and a real proxy with the same settings.
struct TrialPair {
  TrialPair(const Forwarder& way, const std::string& given)
      : settings(given), trial(way.url(), options(1, given)), real(way.url(), options(0, given)) {}

  static ProxyOptions options(int verify, const std::string& settings) {
    return {
        .config = fmt::format("{}[cache]\nverify = {}\nmax_lag = '30s'\n{}", with_admin, verify, settings),
        .threads = 1};
  }
  bool holds_rows() const { return settings.starts_with("hold_rows"); }

  std::string settings;
  Proxy trial, real;
};

std::string sales_of(int k) {
  return fmt::format("SELECT COUNT(*), SUM(n) FROM sales WHERE k = {}", k);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(figures)

// Each read goes through all the proxies at once, and takes the server so long that a busy machine adds
// little.
BOOST_AUTO_TEST_CASE(a_trial_forecasts_what_a_real_proxy_saves) {
  Client writer = open_stock(shared_database());
  writer.query(
      "CREATE TABLE sales (id INT PRIMARY KEY, k INT, n INT);"
      "INSERT INTO sales SELECT seq, seq % 8, 0 FROM seq_1_to_400");
  Forwarder way({shared_database().port()});
  way.pace("SUM(n)", std::chrono::milliseconds(100));
  std::deque<TrialPair> pairs;
  std::vector<Client> apps;
  for (const char* settings :
       {"row_memory = '0'", "row_memory = '0'\nstrict = true", "row_memory = '0'\nmax_stale = '3s'",
        "row_memory = '0'\ntransactions = 'relaxed'", "row_memory = '0'\nif_down = '1m'",
        "hold_rows = true"}) {
    const TrialPair& pair = pairs.emplace_back(way, settings);
    for (const Proxy* proxy : {&pair.trial, &pair.real}) {
      apps.emplace_back(shopper(*proxy)).query(sales_of(9));
      // Proxies take turns at loading a table, so one would begin later.
      if (pair.holds_rows())
        BOOST_TEST_REQUIRE(eventually([&] { return proxy->metric("rowstash_held_rows") == 400; }));
    }
  }
  for (int step = 0; step < 160; ++step) {
    if (step % 16 == 0) writer.query("UPDATE sales SET n = n + 1 WHERE id <= 4");
    std::vector<std::future<Result>> replies;
    replies.reserve(apps.size());
    for (Client& app : apps)
      replies.push_back(std::async(std::launch::async, [&] { return app.query(sales_of(step * 7 % 8)); }));
    for (auto& reply : replies) reply.get();
  }
  for (const auto& pair : pairs) {
    BOOST_TEST_INFO_SCOPE(pair.settings);
    BOOST_TEST(pair.trial.metric("rowstash_hits_total") == 0);
    BOOST_TEST(pair.real.metric("rowstash_hits_total", pair.holds_rows() ? "rows" : "") > 0);
    for (const char* name : {"hit_rate", "saved_share"}) {
      const double forecast = figure(pair.trial, name), real = figure(pair.real, name);
      BOOST_TEST_MESSAGE(name << ": forecast " << forecast << ", real " << real);
      BOOST_TEST(std::abs(forecast - real) < 0.05, name << ": forecast " << forecast << ", real " << real);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_trial_counts_transactions_and_state_reads_too) {
  const auto stats_with = [](const std::string& verify) {
    Client admin = open_stock(shared_database());
    const Proxy proxy(shared_database(), {.config = with_admin + "[cache]\nverify = " + verify});
    Client app = shopper(proxy);
    for (int i = 0; i < 400; ++i) {
      if (i % 20 == 0) app.query("UPDATE stock SET n = n + 1 WHERE id = " + std::to_string(i % 7));
      if (i % 20 == 0) rest(25);
      if (i % 5 == 0) app.query("BEGIN");
      app.query("SELECT n FROM stock WHERE id = " + std::to_string(i % 37));
      if (i % 5 == 0) app.query("COMMIT");
      if (i % 4 == 0) app.query("SELECT @@sql_mode");
    }
    BOOST_TEST((proxy.metric("rowstash_hits_total") == 0) == (verify == "1"));
    BOOST_TEST(std::stoi(shape_with(proxy, "SELECT n FROM").at("hits")) > 300);
    return ask_admin(proxy, "STATS");
  };
  const Result trial = stats_with("1"), real = stats_with("0");
  BOOST_TEST(item_of(trial, "trial") + item_of(real, "trial") == "10");
  BOOST_TEST(std::abs(std::stod(item_of(trial, "hit_rate")) - std::stod(item_of(real, "hit_rate"))) < 0.05);
  BOOST_TEST(std::stod(item_of(trial, "saved_share")) > 0.2);
}

BOOST_AUTO_TEST_CASE(a_wait_for_a_lock_is_not_saved_again_by_each_hit) {
  Client direct = open_stock(shared_database());
  const Proxy proxy(shared_database(), {.config = with_admin + "[cache]\nmax_lag = '30s'\nrow_memory = '0'"});
  Client app = shopper(proxy);
  for (int id = 2; id < 9; ++id) app.query("SELECT n FROM stock WHERE id = " + std::to_string(id));
  direct.query("LOCK TABLES stock WRITE");
  auto unlocking = std::async(std::launch::async, [&] { direct.query("DO SLEEP(1); UNLOCK TABLES"); });
  for (int i = 0; i < 100; ++i) app.query("SELECT n FROM stock WHERE id = 1");
  unlocking.get();
  BOOST_TEST(proxy.metric("rowstash_hits_total") > 90);
  BOOST_TEST(proxy.metric("rowstash_saved_seconds_total") < 20);
  BOOST_TEST(std::stod(shape_with(proxy, "SELECT n").at("p99_seconds")) > 0.3);
}

BOOST_AUTO_TEST_CASE(what_verify_sends_to_the_server_is_not_saved) {
  open_stock(shared_database());
  const Proxy proxy(shared_database(), {.config = with_admin + "[cache]\nverify = 0.99"});
  Client app = shopper(proxy);
  for (int i = 0; i < 200; ++i) app.query("SELECT SUM(LENGTH(pad)) FROM stock");
  BOOST_TEST(figure(proxy, "saved_share") < 0.3);
  const auto shape = shape_with(proxy, "SUM");
  BOOST_TEST(std::stod(shape.at("saved_seconds")) < std::stod(shape.at("spent_seconds")));
}

BOOST_AUTO_TEST_CASE(lists_of_any_length_are_one_shape_which_rules_and_explain_take) {
  open_stock(shared_database());
  const std::string start = "SELECT n FROM stock WHERE id IN (";
  const auto rule_for = [](const std::string& id) {
    return with_admin + "[[rule]]\nttl = '7m'\nshapes = ['" + id + "']";
  };
  const Proxy proxy(shared_database(),
                    {.config = rule_for(policy::format_shape_id(policy::shape_id(start + "?, ?)")))});
  Client app = shopper(proxy);
  for (const int count : {1, 2, 3, 30'000, 40'000}) app.query(start + list_of(count) + ')');
  app.query("DO 0");  // A read may be counted after its reply has gone.
  auto shape = shape_with(proxy, "IN (");
  BOOST_TEST(shape["statement"] == start + "...)");
  BOOST_TEST(std::stoi(shape["hits"]) + std::stoi(shape["misses"]) == 5);
  BOOST_TEST(shape["tables"] == "shop.stock");

  const auto ttl_of = [&](int count) {
    return item_of(app.query("ROWSTASH EXPLAIN " + start + list_of(count) + ')'), "ttl");
  };
  BOOST_TEST(ttl_of(2) + ' ' + ttl_of(3) == "7m 1h");
  proxy.write_config(rule_for(shape["shape"]));
  ask_admin(proxy, "RELOAD");
  BOOST_TEST(ttl_of(2) + ' ' + ttl_of(3) == "7m 7m");

  const Result explained = ask_admin(proxy, "EXPLAIN SHAPE " + shape["shape"]);
  BOOST_TEST(item_of(explained, "cached") == "yes");
  BOOST_TEST(has(item_of(explained, "footprint"), "shop.stock: reads id, n"));
  BOOST_TEST(app.error_of("ROWSTASH EXPLAIN SHAPE " + shape["shape"]) == 1227U);
  BOOST_CHECK_THROW(ask_admin(proxy, "EXPLAIN SHAPE 0000000000000000"), SqlError);
}

BOOST_AUTO_TEST_CASE(each_miss_gets_its_own_reason) {
  Client direct = open_stock(shared_database());
  const Proxy proxy(shared_database(), {.config = with_admin + "[cache]\nmax_lag = '30s'\nrow_memory = '0'"});
  Client app = shopper(proxy), other = shopper(proxy);
  BOOST_TEST(app.error_of("SELECT (SELECT id FROM stock) AS many") == 1242U);
  BOOST_TEST(shape_with(proxy, "AS many")["reason"] == "failed");
  app.query("SELECT pad FROM stock WHERE id = 7");
  BOOST_TEST(shape_with(proxy, "SELECT pad")["advice"] == "this read was new to the cache");
  app.query("SELECT name FROM products WHERE name > '2027-01-01 03:00:00'");
  BOOST_TEST(has(shape_with(proxy, "SELECT name")["advice"], "round that"));

  const std::string read = "SELECT MAX(n) FROM stock WHERE id = 1";
  app.query("START TRANSACTION WITH CONSISTENT SNAPSHOT");
  other.query("UPDATE stock SET n = 1 WHERE id = 1");
  BOOST_TEST(eventually([&] {
    const double hits = proxy.metric("rowstash_hits_total");
    return other.value(read) == "1" && proxy.metric("rowstash_hits_total") > hits;
  }));
  const double needless = proxy.metric("rowstash_needless_misses_total");
  other.query("UPDATE stock SET n = 2 WHERE id = 1");
  for (int i = 0; i < 4; ++i) BOOST_TEST(app.value(read) == "0");
  BOOST_TEST(proxy.metric("rowstash_misses_total", "old_snapshot") == 4);
  BOOST_TEST(proxy.metric("rowstash_needless_misses_total") == needless);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::test
