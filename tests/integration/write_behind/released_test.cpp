// What earlier versions stored and offered still works. scripts/test builds them.
#include <regex>
#include <set>

#include "game.hpp"
#include "support/needs.hpp"

namespace rowstash::test {
namespace {

std::set<std::string> matches(const std::string& text, const char* pattern) {
  const std::regex expression(pattern);
  std::set<std::string> found;
  for (auto match = std::sregex_iterator(text.begin(), text.end(), expression);
       match != std::sregex_iterator(); ++match)
    found.insert(match->str());
  return found;
}

/// Its flags, routes and metrics, and the columns and items of each statement.
std::set<std::string> offers_of(const std::string& program, const Proxy& proxy) {
  std::set<std::string> offers = matches(output_of({program, "--help"}), "--[a-z]+");
  offers.merge(matches(proxy.get("/metrics").body, "TYPE rowstash_\\w+ \\w+"));
  for (const std::string route : {"/", "/data", "/metrics", "/healthz"})
    offers.insert(route + ' ' + std::to_string(proxy.get(route).status));
  Client admin = Game::connect(proxy, "admin");
  for (const std::string words : {"STATS", "TOP", "TOP SAVED 3", "EXPLAIN SELECT id FROM other WHERE id = 1",
                                  "RELOAD", "QUEUE", "PURGE TABLE other", "PURGE"}) {
    const Result result = admin.query("ROWSTASH " + words);
    for (std::size_t i = 0; i < result.columns.size(); ++i)
      offers.insert(words + ": column " + std::to_string(i) + ' ' + result.columns[i]);
    for (const Row& row : result.rows)
      if (row.size() == 2) offers.insert(words + ": " + row[0].substr(0, row[0].find('{')));
  }
  return offers;
}

void check_upgrade_from(const std::string& released) {
  Game game({.settings =
                 "interval = '1h'\n[cache]\nttl = '1h'\npaging = true\n[[rule]]\ntables = ['game.other']\n"
                 "layout = 'hash'\n[[ranking]]\ntable = 'game.other'\nscore = 'id'"});
  ProxyOptions options = game.proxy_options();
  options.program = released;
  Proxy old(game.database, options);
  const std::set<std::string> offered = offers_of(released, old);
  Client app = Game::connect(old);
  BOOST_REQUIRE(eventually([&] {
    app.query("SELECT id FROM other");
    return old.metric("rowstash_redis_fills_total") > 0;
  }));
  int writes = 0;
  BOOST_REQUIRE(eventually([&] {
    for (int i = 0; i < 10; ++i, ++writes)
      for (const std::string& sql : {add_gold(1, 1), add_event("queued")}) app.query(sql);
    return std::stoi(Game::connect(old, "admin").value("ROWSTASH QUEUE")) >= 20;
  }));
  old.kill();
  const std::string totals = "SELECT gold - 100, (SELECT COUNT(*) FROM events) FROM teams WHERE id = 1";
  const std::string all = std::to_string(writes) + ',' + std::to_string(writes);
  BOOST_REQUIRE(game.server.text(totals) != all);
  game.server.query("UPDATE other SET id = 2");

  BOOST_TEST(Game::connect(game.first()).text(totals) == all);
  BOOST_TEST(game.server.text(totals) == all);
  BOOST_TEST(Game::connect(game.first()).value("SELECT id FROM other") == "2");
  const std::set<std::string> offers = offers_of(proxy_binary(), game.first());
  BOOST_TEST(offered.size() > 100U);
  for (const std::string& offer : offered) BOOST_TEST(offers.contains(offer), offer);
}

}  // namespace

BOOST_AUTO_TEST_CASE(version_0_1s_file_queue_and_interface_still_work, *needs_variable("ROWSTASH_0_1")) {
  check_upgrade_from(environment("ROWSTASH_0_1"));
}

BOOST_AUTO_TEST_CASE(version_0_2s_file_queue_and_interface_still_work, *needs_variable("ROWSTASH_0_2")) {
  check_upgrade_from(environment("ROWSTASH_0_2"));
}

}  // namespace rowstash::test
