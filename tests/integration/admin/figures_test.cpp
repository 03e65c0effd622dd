// The figures that operators go by are true: a trial's forecast, time saved, shapes and reasons.
#include <fmt/format.h>

#include <future>

#include "policy/rules.hpp"
#include "stock.hpp"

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

/// How far a trial's hit rate and its share of time saved are from those of a real proxy beside it.
std::pair<double, double> errors_of_trial(const std::string& settings) {
  Client writer = open_stock(shared_database());
  writer.query(
      "CREATE TABLE sales (id INT PRIMARY KEY, k INT, n INT); INSERT INTO sales SELECT seq, seq % 8, 0 FROM "
      "seq_1_to_4000");
  const auto options = [&](int verify) {
    return ProxyOptions{
        .config = fmt::format("{}[cache]\nverify = {}\nmax_lag = '30s'\n{}", with_admin, verify, settings)};
  };
  const Proxy trial(shared_database(), options(1)), real(shared_database(), options(0));
  std::array apps{shopper(trial), shopper(real)};
  // The two take turns at loading a table, so one would begin later.
  for (const Proxy* proxy : {&trial, &real}) {
    if (!settings.starts_with("hold_rows")) break;
    shopper(*proxy).query("SELECT COUNT(*), SUM(n) FROM sales WHERE k = 9");
    BOOST_TEST_REQUIRE(eventually([&] { return proxy->metric("rowstash_held_rows") == 4000; }));
  }
  for (int step = 0; step < 256; ++step) {
    if (step % 16 == 0) {
      writer.query("UPDATE sales SET n = n + 1 WHERE id <= 4");
      rest(60);
    }
    for (int turn = 0; turn < 2; ++turn)
      apps.at((step + turn) % 2)
          .query(fmt::format("SELECT COUNT(*), SUM(n) FROM sales WHERE k = {}", step * 7 % 8));
  }
  BOOST_TEST(trial.metric("rowstash_hits_total") == 0);
  BOOST_TEST(real.metric("rowstash_hits_total", settings.starts_with("hold_rows") ? "rows" : "") > 0);
  const auto error = [&](const char* name) { return std::abs(figure(trial, name) - figure(real, name)); };
  BOOST_TEST_MESSAGE(settings << ": " << figure(real, "hit_rate") << ' ' << figure(trial, "hit_rate") << ' '
                              << figure(real, "saved_share") << ' ' << figure(trial, "saved_share"));
  return {error("hit_rate"), error("saved_share")};
}

}  // namespace

BOOST_AUTO_TEST_SUITE(figures)

// One stall of a busy machine can outweigh so short a run, so each setting has several tries.
BOOST_AUTO_TEST_CASE(a_trial_forecasts_what_a_real_proxy_saves) {
  for (const char* settings :
       {"row_memory = '0'", "row_memory = '0'\nstrict = true", "row_memory = '0'\nmax_stale = '250ms'",
        "row_memory = '0'\ntransactions = 'relaxed'", "row_memory = '0'\nif_down = '1m'",
        "hold_rows = true"}) {
    std::pair<double, double> errors{1, 1};
    for (int tries = 0; tries < 25 && std::max(errors.first, errors.second) >= 0.05; ++tries)
      errors = errors_of_trial(settings);
    BOOST_TEST(errors.first < 0.05, settings << ": hits differ by " << errors.first);
    BOOST_TEST(errors.second < 0.05, settings << ": time saved differs by " << errors.second);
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
