// MATCH is cached until a write, or the server's estimate of a table's rows, could change it.
#include <thread>

#include "store.hpp"

namespace rowstash::test {
namespace {

/// The server is not to estimate anew in the middle of a comparison.
constexpr const char* catalogue =
    "CREATE TABLE items (id INT PRIMARY KEY, name VARCHAR(40), stock INT, FULLTEXT (name)) STATS_AUTO_RECALC "
    "= 0;"
    "INSERT INTO items VALUES (1, 'wool jacket', 1), (2, 'wool socks', 1), (3, 'steel kettle', 1);"
    "CREATE VIEW woollen AS SELECT id, MATCH (name) AGAINST ('wool') AS score FROM items";
const std::string
    scores = "SELECT id, MATCH (name) AGAINST ('wool') FROM items WHERE id < 3 ORDER BY id",
    viewed = "SELECT score FROM woollen WHERE id = 1",
    ordered = "SELECT id FROM items WHERE id < 3 AND MATCH (name) AGAINST ('wool') ORDER BY id",
    members =
        "SELECT id FROM items WHERE id < 4 AND MATCH (name) AGAINST ('+wool' IN BOOLEAN MODE) ORDER BY id",
    best =
        "SELECT id FROM items WHERE id < 4 AND MATCH (name) AGAINST ('socks kettle' IN BOOLEAN MODE) LIMIT 1";

}  // namespace

BOOST_DATA_TEST_CASE(a_score_follows_every_row_and_membership_only_its_own, with_and_without_pool(), flavor,
                     pool) {
  Store store(shared_database(flavor), catalogue, pool);
  Twin twin = store.twin();
  Client writer = store.connect();
  const auto cache_all = [&] {
    for (const std::string& read : {scores, viewed, ordered, members, best}) Store::cache(twin, read);
  };
  cache_all();
  writer.query("UPDATE items SET stock = 2");
  for (const std::string& read : {scores, viewed, members}) BOOST_TEST(twin.raises(hits, read), read);
  for (const char* write : {"INSERT INTO items VALUES (4, 'wool lamp', 1)",
                            "UPDATE items SET name = 'cotton socks' WHERE id = 4"}) {
    writer.query(write);
    BOOST_TEST(twin.raises(hits, members));
    for (const std::string& read : {scores, viewed, ordered, best})
      BOOST_TEST(!twin.raises(hits, read), read);
    cache_all();
  }
  writer.query("UPDATE items SET name = 'wool blanket' WHERE id = 3");
  BOOST_TEST(!twin.raises(hits, members));

  cache_all();
  const Result before = twin.same(scores);
  writer.query("BEGIN");
  writer.query("INSERT INTO items VALUES (5, 'brass lamp', 1)");
  BOOST_TEST((twin.same(scores) != before));
  cache_all();
  writer.query("ROLLBACK");
  twin.same(scores);
  twin.same("SELECT FOUND_ROWS()");
  twin.same("SHOW WARNINGS");
}

BOOST_DATA_TEST_CASE(a_score_follows_an_estimate_that_moves_with_nothing_in_the_log, with_and_without_pool(),
                     flavor, pool) {
  constexpr std::chrono::milliseconds past_max_lag(1100);
  Store store(shared_database(flavor), catalogue, pool, "max_lag = '1s'");
  Twin twin = store.twin();
  Store::cache(twin, scores);
  const double fills = store.proxy.metric("rowstash_fills_total");
  std::this_thread::sleep_for(past_max_lag);
  Store::cache(twin, scores);
  BOOST_TEST(store.proxy.metric("rowstash_fills_total") == fills);
  twin.same("SHOW WARNINGS");

  const Result before = twin.same(scores);
  store.admin.query("BEGIN; INSERT INTO items VALUES (5, 'brass lamp', 1)");
  std::this_thread::sleep_for(past_max_lag);
  BOOST_TEST((twin.same(scores) != before));
  store.admin.query("ROLLBACK");
}

}  // namespace rowstash::test
