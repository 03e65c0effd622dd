// What the second look asks of the server, what it tells operators, and what is left without it.
#include <fmt/format.h>

#include "site.hpp"

namespace rowstash::test {
namespace {

/// A site whose reads are each compared with the server's own answer.
struct CheckedSite : Site {
  explicit CheckedSite(Flavor flavor = Flavor::mariadb, const std::string& settings = "")
      : Site(flavor, {.config = "admins = ['app']\n[cache]\nmax_lag = '30s'\n" + settings}) {}

  bool hits(const std::string& sql) {
    Result got;
    const bool reached = reads.reached([&] { got = app.query(sql); });
    BOOST_TEST(got == admin.query(sql), sql);
    return !reached;
  }
  void cache(const std::string& sql) {
    BOOST_REQUIRE(eventually([&] { return hits(sql); }));
  }

  ReadLog reads{database};
  Client app = connect();
};

const std::string small_sum = "SELECT SUM(v) FROM t WHERE v < 25";

}  // namespace

BOOST_AUTO_TEST_SUITE(second_look)

BOOST_AUTO_TEST_CASE(one_probe_tells_which_rows_of_a_join_have_no_partner) {
  for (const Flavor flavor : flavors()) {
    BOOST_TEST_INFO_SCOPE(flavor);
    CheckedSite site(flavor);
    site.app.query("CREATE TABLE u (id INT PRIMARY KEY, w INT); INSERT INTO u VALUES (10, 1)");
    const std::string joined = "SELECT SUM(u.w) FROM t JOIN u ON u.id = t.v WHERE t.id IN (1, 2)";
    site.cache(joined);
    const double probes = site.proxy.metric("rowstash_probes_total");
    for (const int id : {30, 31, 32}) {
      site.app.query(fmt::format("INSERT INTO u VALUES ({}, 1)", id));
      BOOST_TEST(site.hits(joined));
    }
    BOOST_TEST(site.proxy.metric("rowstash_probes_total") == probes + 1);
    site.app.query("INSERT INTO u VALUES (20, 1)");
    BOOST_TEST(!site.hits(joined));
  }
}

BOOST_AUTO_TEST_CASE(a_probe_tells_the_value_of_a_constant) {
  for (const Flavor flavor : flavors()) {
    BOOST_TEST_INFO_SCOPE(flavor);
    CheckedSite site(flavor);
    site.app.query("CREATE TABLE u (day DATE, name VARCHAR(9))");
    const std::string found =
        "SELECT COUNT(*) FROM u WHERE day > '2024-03-01' - INTERVAL 1 DAY AND name = CONCAT('a', 'b')";
    site.cache(found);
    site.app.query("INSERT INTO u VALUES ('2024-02-29', 'ab'), ('2024-03-01', 'abc')");
    BOOST_TEST(site.hits(found));
    site.app.query("INSERT INTO u VALUES ('2024-03-01', 'AB')");
    BOOST_TEST(!site.hits(found));
  }
}

BOOST_AUTO_TEST_CASE(a_day_that_does_not_exist_may_be_found_for_the_zero_date) {
  CheckedSite site;
  site.app.query(
      "SET sql_mode = ''; CREATE TABLE a (id INT PRIMARY KEY, day DATE, KEY (day));"
      "CREATE TABLE b (id INT PRIMARY KEY, day DATE); INSERT INTO b VALUES (1, '2024-00-00'), (2, "
      "'2024-01-01');"
      "INSERT INTO a VALUES (1, '0000-00-00'), (2, '2024-01-01'), (3, '2024-01-02'), (4, NULL), (5, NULL)");
  for (Client* client : {&site.app, &site.admin}) client->query("SET sql_mode = 'TRADITIONAL'");
  const std::string found = "SELECT COUNT(*) FROM a WHERE day IN (SELECT day FROM b WHERE id < 7)";
  site.cache(found);
  site.app.query("DELETE FROM a WHERE id = 3");
  BOOST_TEST(site.hits(found));
  site.app.query("DELETE FROM a WHERE id = 1");
  BOOST_TEST(!site.hits(found));
}

BOOST_AUTO_TEST_CASE(a_null_may_be_found_for_a_day_that_does_not_exist) {
  for (const Flavor flavor : flavors()) {
    BOOST_TEST_INFO_SCOPE(flavor);
    CheckedSite site(flavor);
    site.app.query("CREATE TABLE a (day DATE, KEY (day)); INSERT INTO a VALUES ('2024-01-01')");
    const std::string found = "SELECT day FROM a WHERE day = 20240230";
    site.cache(found);
    site.app.query("INSERT INTO a VALUES (NULL)");
    BOOST_TEST(!site.hits(found));
  }
}

BOOST_AUTO_TEST_CASE(a_prepared_bound_may_move) {
  for (const Flavor flavor : flavors()) {
    BOOST_TEST_INFO_SCOPE(flavor);
    CheckedSite site(flavor);
    site.app.query(
        "CREATE TABLE s (k INT PRIMARY KEY, expires DATETIME(6)); INSERT INTO s VALUES (1, '2030-01-02')");
    Statement session = site.app.prepare("SELECT expires FROM s WHERE k = ? AND expires > ?");
    int tick = 0;
    BOOST_TEST(site.reads.becomes_hit([&] {
      BOOST_TEST(session.execute({1, fmt::format("2030-01-01 00:00:00.{:06}", ++tick)}).rows.size() == 1U);
    }));
    BOOST_TEST(session.execute({2, "2030-01-01 01:00:00"}).rows.empty());
    BOOST_TEST(session.execute({1, "2030-01-02 00:00:00"}).rows.empty());
    BOOST_TEST(session.execute({1, "2030-01-01 02:00:00"}).rows.size() == 1U);
  }
}

BOOST_AUTO_TEST_CASE(a_fill_that_raced_a_harmless_write_is_kept) {
  CheckedSite site;
  // The read keeps its snapshot, and so its stamp, from before the write.
  site.cache("SELECT v FROM t WHERE id = 2");
  site.app.query("BEGIN; SELECT v FROM t WHERE id = 1");
  site.connect().query("UPDATE t SET v = 31 WHERE id = 3");
  site.app.query(small_sum);
  site.app.query("COMMIT");
  BOOST_TEST(site.hits(small_sum));
}

BOOST_AUTO_TEST_CASE(a_needless_miss_is_explained_and_counted) {
  CheckedSite site;
  const std::string least = "SELECT MIN(v) FROM t WHERE v > 0";
  site.cache(least);
  site.app.query("UPDATE t SET v = 31 WHERE id = 3");
  const std::string report = site.app.text("ROWSTASH EXPLAIN " + least);
  BOOST_TEST(contains(report, "footprint,site.t: reads v; of rows where v > 0;"), report);
  BOOST_TEST(contains(report, "changed by,an update of v in site.t: the row meets v > 0"), report);
  BOOST_TEST(site.proxy.metric("rowstash_needless_misses_total") == 0);
  BOOST_TEST(!site.hits(least));
  BOOST_TEST(site.proxy.metric("rowstash_needless_misses_total") == 1);
  const Result top = site.app.query("ROWSTASH TOP");
  BOOST_TEST(top.columns.at(8) == "needless");
  BOOST_TEST(std::ranges::any_of(top.rows, [](const Row& row) { return row.at(8) == "1"; }), top);

  site.cache(least);
  const double needless = site.proxy.metric("rowstash_needless_misses_total");
  site.app.query("UPDATE t SET v = 9 WHERE id = 3");
  BOOST_TEST(!site.hits(least));
  BOOST_TEST(site.proxy.metric("rowstash_needless_misses_total") == needless);
}

BOOST_AUTO_TEST_CASE(without_a_history_tags_still_spare_other_columns) {
  CheckedSite site(Flavor::mariadb, "history = '0'");
  site.cache(small_sum);
  site.cache("SELECT COUNT(*) FROM t");
  site.app.query("UPDATE t SET v = 31 WHERE id = 3");
  BOOST_TEST(site.hits("SELECT COUNT(*) FROM t"));
  BOOST_TEST(!site.hits(small_sum));
  BOOST_TEST(site.proxy.metric("rowstash_history_bytes") == 0);
}

BOOST_AUTO_TEST_CASE(a_change_that_the_history_has_lost_is_not_overlooked) {
  for (const int rows : {2000, 5000}) {
    // The first overruns the history, and the second is a bulk write.
    CheckedSite site(Flavor::mariadb, rows == 2000 ? "history = '32KB'" : "");
    site.cache(small_sum);
    site.app.query("UPDATE t SET v = 31 WHERE id = 3");
    BOOST_TEST(site.hits(small_sum));
    site.app.query(fmt::format("INSERT INTO t SELECT 3 + seq, IF(seq = {}, 1, 99) FROM seq_1_to_{}",
                               rows == 2000 ? 1 : rows, rows));
    BOOST_TEST(contains(site.app.text("ROWSTASH EXPLAIN " + small_sum),
                        rows == 2000 ? "no longer reaches" : "bulk write"));
    BOOST_TEST(!site.hits(small_sum));
    BOOST_TEST((site.proxy.metric("rowstash_history_dropped_rows_total") > 0) == (rows == 2000));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::test
