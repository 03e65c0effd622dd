// The commands that the server is spared: prepares, probes and polls.
#include <fmt/format.h>

#include <thread>

#include "store.hpp"

namespace rowstash::test {
namespace {

constexpr const char* counted_rows =
    "CREATE TABLE t (id INT PRIMARY KEY, v INT); INSERT INTO t VALUES (1, 0), (2, 0), (3, 1), (4, 1), (5, 2)";

}  // namespace

BOOST_AUTO_TEST_CASE(a_close_that_wakes_nobody_is_still_read_and_so_is_a_ping_in_its_place) {
  const Store store(shared_database(), counted_rows);
  Twin twin = store.twin();
  const std::string read = "SELECT * FROM t WHERE id = ?";
  for (int i = 0; i < 40; ++i) twin.same(read, {{i % 5}});
  BOOST_TEST(eventually([&] { return store.proxy.metric("rowstash_answered_total", "close") == 40; }));
  Statement kept = twin.proxied.prepare(read);
  kept.execute({1});
  twin.proxied.ping();
  BOOST_TEST(kept.execute({5}).text() == "5,2");
}

BOOST_DATA_TEST_CASE(a_statement_that_is_prepared_for_each_call_is_prepared_once, each_server(), flavor) {
  Store store(shared_database(flavor), counted_rows);
  Twin twin = store.twin();
  const std::string write = "UPDATE t SET v = v + ? WHERE id = 1", read = "SELECT * FROM t WHERE id = ?";
  for (int i = 0; i < 3; ++i) twin.proxied.execute(write, {1});
  const long prepares = store.status("Com_stmt_prepare");
  for (int i = 0; i < 10; ++i) BOOST_TEST(twin.proxied.execute(write, {1}).affected == 1U);
  BOOST_TEST(store.status("Com_stmt_prepare") == prepares);
  BOOST_TEST(twin.same(read, {{1}}).text() == "1,13");

  for (const char* change : {"ALTER TABLE t ADD more INT DEFAULT 7", "SET time_zone = '+02:00'",
                             "CREATE TEMPORARY TABLE t (id INT, v INT)"}) {
    twin.proxied.query(change);
    twin.direct.error_of(change);
    for (const Parameter& id : {Parameter(2), Parameter("3"), Parameter(nullptr), Parameter(4)})
      twin.same(read, {{id}});
  }
  twin.proxied.reset();
  BOOST_TEST(twin.proxied.execute(write, {1}).affected == 1U);
}

BOOST_DATA_TEST_CASE(a_kept_statement_reads_no_more_rows_than_a_new_one, with_and_without_pool(), flavor,
                     pool) {
  Store store(
      shared_database(flavor),
      "CREATE TABLE t (id INT PRIMARY KEY, a INT, b INT, rest INT, KEY (a), KEY both_columns (b, a)); "
      "INSERT INTO t WITH RECURSIVE s (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < 200) "
      "SELECT n, n, n, n FROM s",
      pool);
  Client client = store.connect();
  for (int i = 0; i < 5; ++i) {
    client.query("SELECT SQL_NO_CACHE MAX(rest) FROM t");
    const long scanned = store.status("Handler_read_next");
    client.execute("SELECT SQL_NO_CACHE COUNT(*) FROM t WHERE a + b > ?", {i});
    BOOST_TEST(store.status("Handler_read_next") - scanned >= 200, "the index was not used in call " << i);
  }
}

BOOST_DATA_TEST_CASE(kept_statements_give_way_at_the_servers_limit, with_and_without_pool(), flavor, pool) {
  const Database database({.flavor = flavor, .flags = {"--max-prepared-stmt-count=80"}});
  Store store(database, counted_rows, pool);
  Client client = store.connect();
  const auto run = [&](int number) {
    client.execute(fmt::format("UPDATE t SET v = v + ? + {}", number), {1});
  };
  for (int number = 0; number < 30; ++number) run(number);
  BOOST_TEST(store.status("Prepared_stmt_count") > 5);
  BOOST_TEST(store.status("Prepared_stmt_count") <= 12);

  // The first is a prepare that the proxy answers, and the second one that it has never seen.
  for (const int number : {0, 99}) {
    store.admin.query("SET GLOBAL max_prepared_stmt_count = 2");
    run(number);
    BOOST_TEST(eventually([&] { return store.status("Prepared_stmt_count") <= 1; }));
    store.admin.query("SET GLOBAL max_prepared_stmt_count = 80");
    store.proxy.kill();
    store.proxy.start();
    client = store.connect();
    for (int other = 1; other < 8; ++other) run(other);
  }
}

BOOST_DATA_TEST_CASE(found_rows_is_asked_for_only_where_the_result_does_not_tell_it, with_and_without_pool(),
                     flavor, pool) {
  Store store(shared_database(flavor), counted_rows, pool);
  Twin twin = store.twin();
  Store::cache(twin, "SELECT COUNT(*) FROM t");
  const auto check = [&](const std::string& read, bool is_asked) {
    const bool was_probed = twin.raises(probes, read);
    if (is_asked || pool == 0) BOOST_TEST(was_probed == is_asked, read);
    twin.same("SELECT FOUND_ROWS()");
    Store::cache(twin, read);
    twin.same("SELECT FOUND_ROWS()");
  };
  for (const char* read :
       {"SELECT id FROM t ORDER BY id LIMIT 2 OFFSET 0", "SELECT id FROM t ORDER BY id LIMIT 1, 2",
        "SELECT id FROM t WHERE v = 9 LIMIT 0, 2", "SELECT DISTINCT v FROM t ORDER BY v LIMIT 1, 5",
        "SELECT v, COUNT(*) FROM t GROUP BY v ORDER BY v LIMIT 2, 1",
        "SELECT v FROM t UNION SELECT 7 ORDER BY v",
        "SELECT * FROM (SELECT id FROM t ORDER BY id LIMIT 2, 2) page"})
    check(read, false);
  for (const char* read :
       {"SELECT id FROM t LIMIT 9, 2", "SELECT SQL_CALC_FOUND_ROWS id FROM t ORDER BY id LIMIT 2",
        "SELECT v FROM t UNION SELECT 7 ORDER BY v LIMIT 2", "SELECT DISTINCT 1 FROM t LIMIT 1, 1"})
    check(read, true);
}

BOOST_DATA_TEST_CASE(a_server_that_nobody_writes_to_gets_under_three_statements_a_second, each_server(),
                     flavor) {
  const Database database({.flavor = flavor});
  Store store(database, counted_rows, 0, "");
  Twin twin = store.twin();
  Store::cache(twin, "SELECT COUNT(*) FROM t");
  std::this_thread::sleep_for(std::chrono::seconds(1));  // That miss may have earned a load of its rows.
  const auto began = std::chrono::steady_clock::now();
  const double before = store.proxy.metric("rowstash_own_statements_total");
  for (int i = 0; i < 25; ++i) {
    twin.proxied.query("SELECT COUNT(*) FROM t");
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
  }
  const double sent = store.proxy.metric("rowstash_own_statements_total") - before;
  BOOST_TEST(sent > 0);
  BOOST_TEST(sent <= 3 + 3 * std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count());
}

}  // namespace rowstash::test
