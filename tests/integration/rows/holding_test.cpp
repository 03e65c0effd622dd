// Which rows are held, and how they are loaded, kept current and dropped.
#include <random>
#include <thread>

#include "cache/tags.hpp"
#include "site.hpp"

namespace rowstash::test {
namespace {

const std::string sums = "SELECT COUNT(*), SUM(v), SUM(k * id) FROM t WHERE v <> {}";

}  // namespace

BOOST_AUTO_TEST_SUITE(holding)

BOOST_DATA_TEST_CASE(a_load_of_many_statements_misses_no_write_that_runs_beside_it, each_server(), flavor) {
  Site site(shared_database(flavor), 6000, "hold_rows = true",
            "CREATE TABLE pairs (word VARCHAR(9), n INT, v INT, PRIMARY KEY (word, n));"
            "INSERT INTO pairs SELECT CONCAT(ELT(1 + id % 4, 'a', 'B', 'é', 'c '), id % 7), id, v FROM t "
            "WHERE id <= 3000");
  Twin twin = site.twin();
  for (const std::string table : {"t", "pairs", "t"}) {
    const std::string key = table == "t" ? "id" : "n",
                      form =
                          fmt::format("SELECT COUNT(*), SUM(v), SUM({}) FROM {} WHERE v <> {{}}", key, table);
    site.proxy.connect({.user = "admin"}).query("ROWSTASH PURGE TABLE site." + table);
    {
      const std::jthread writing([&](const std::stop_token& stop) {
        Client writer = site.database.admin("site");
        for (std::minstd_rand random(static_cast<unsigned>(site.unused)); !stop.stop_requested();) {
          const auto one = random() % 6000, other = random() % 9000;
          const std::string sets[] = {"v = v + 1", fmt::format("{} = {}", key, other)};
          writer.error_of(random() % 8 == 0 ? fmt::format("DELETE FROM {} WHERE {} = {}", table, key, one)
                                            : fmt::format("UPDATE {} SET {} WHERE {} = {}", table,
                                                          sets[random() % 2], key, one));
        }
      });
      int fresh = 0;
      BOOST_TEST_REQUIRE(eventually([&] {
        twin.proxied.query(fmt::format(fmt::runtime(form), --fresh));
        return site.report(table, "held") == "whole";
      }));
    }
    twin.proxied.query("UPDATE t SET v = v + 1 LIMIT 1");
    BOOST_TEST(site.comes_to_compute(twin, form));
  }
  BOOST_TEST(site.proxy.metric("rowstash_mismatches_total") == 0);
}

BOOST_DATA_TEST_CASE(what_the_log_does_not_tell_in_full_drops_the_rows, each_server(), flavor) {
  Site site(shared_database(flavor), 5000, "hold_rows = true",
            "CREATE TABLE kinds (k INT PRIMARY KEY); INSERT INTO kinds SELECT id - 1 FROM t WHERE id <= 12;"
            "ALTER TABLE t ADD FOREIGN KEY (k) REFERENCES kinds (k) ON DELETE CASCADE ON UPDATE CASCADE");
  Twin twin = site.twin();
  Client writer = site.proxy.connect({.user = "admin", .schema = "site"});
  for (const char* write :
       {"UPDATE t SET v = v + 1", "DELETE FROM kinds WHERE k = 3", "UPDATE kinds SET k = 40 WHERE k = 4",
        "SET binlog_format = STATEMENT; UPDATE t SET v = 0 WHERE id = 1; SET binlog_format = ROW",
        ("SET binlog_row_image = MINIMAL; UPDATE t SET v = 9 WHERE id = 2; INSERT INTO t (id) VALUES (9001); "
         "SET binlog_row_image = FULL"),
        "SET sql_log_bin = 0; UPDATE t SET v = 0 WHERE id = 5; SET sql_log_bin = 1",
        "XA START 'x'; UPDATE t SET v = 0 WHERE id = 6; XA END 'x'; XA PREPARE 'x'; XA COMMIT 'x'",
        "ALTER TABLE t MODIFY v BIGINT AFTER id", "ROWSTASH PURGE", "TRUNCATE t"}) {
    BOOST_TEST_REQUIRE(site.comes_to_compute(twin, sums), "before " << write);
    writer.query(write);
    twin.same(fmt::format(fmt::runtime(sums), ++site.unused));
  }
  BOOST_TEST(site.proxy.metric("rowstash_mismatches_total") == 0);
}

BOOST_AUTO_TEST_CASE(
    rows_outlast_a_cascade_that_reaches_none_and_a_restart_of_the_server_does_not_fool_them) {
  Database database;
  Site site(database, 100, "hold_rows = true",
            "CREATE TABLE kinds (k INT PRIMARY KEY); INSERT INTO kinds SELECT id - 1 FROM t WHERE id <= 12;"
            "ALTER TABLE t ADD FOREIGN KEY (k) REFERENCES kinds (k) ON DELETE CASCADE");
  Twin twin = site.twin();
  BOOST_TEST_REQUIRE(site.comes_to_compute(twin, sums));
  const std::string loads = site.report("t", "loads");
  twin.proxied.query("DELETE FROM kinds WHERE k = 11");
  BOOST_TEST(site.comes_to_compute(twin, sums));
  BOOST_TEST(site.report("t", "loads") == loads);

  database.restart();
  Twin later = site.twin();
  later.proxied.query("UPDATE t SET v = 0");
  BOOST_TEST(site.comes_to_compute(later, sums));
}

BOOST_DATA_TEST_CASE(a_table_that_does_not_fit_is_held_by_key_within_the_bound, each_server(), flavor) {
  Site site(shared_database(flavor), 40'000, "hold_rows = true\nrow_memory = '256KB'",
            "UPDATE t SET k = id DIV 100");
  Twin twin = site.twin();
  for (int k = 0; k < 80; ++k) {
    BOOST_TEST_REQUIRE(
        site.comes_to_compute(twin, fmt::format("SELECT SUM(v) FROM t WHERE k = {} AND v <> {{}}", k)), k);
    twin.proxied.query(fmt::format("UPDATE t SET k = {}, v = v + 1 WHERE id = {}", k, 39'000 + k));
    twin.same(fmt::format("SELECT SUM(v) FROM t WHERE k = {} AND v <> 0", k));
    BOOST_TEST_REQUIRE(site.proxy.metric("rowstash_held_bytes") <= 256 << 10);
  }
  BOOST_TEST(site.report("t", "held") == "by key");
  BOOST_TEST(std::stoi(site.report("t", "sets")) < 80);
  for (int i = 0; i < 30; ++i) twin.same(fmt::format(fmt::runtime(sums), ++site.unused));
  BOOST_TEST(site.proxy.connect({.user = "admin"}).text("ROWSTASH ADVISE").find("row_memory = ") !=
             std::string::npos);
}

BOOST_AUTO_TEST_CASE(a_table_without_a_key_is_held_only_while_it_is_empty) {
  Site site(shared_database(), 30, "hold_rows = true", "CREATE TABLE loose (n INT)");
  Twin twin = site.twin();
  const std::string form = "SELECT CRC32(t.v) FROM t JOIN loose ON loose.n = t.id WHERE t.v <> {}";
  BOOST_TEST(site.comes_to_compute(twin, form));
  BOOST_TEST(site.comes_to_compute(twin, form + " ORDER BY CASE WHEN t.k = 3 THEN 0 ELSE t.k END"));
  // The server may sort t first, and warn of this.
  for (int i = 0; i < 5; ++i)
    BOOST_TEST(!site.computes(twin, fmt::format(fmt::runtime(form + " ORDER BY 1 / t.k"), ++site.unused)));
  twin.proxied.query("INSERT INTO loose VALUES (3)");
  BOOST_TEST(eventually([&] {
    BOOST_TEST(!site.computes(twin, fmt::format(fmt::runtime(form), ++site.unused)));
    return site.report("loose", "held").find("no unique key") != std::string::npos;
  }));
}

BOOST_DATA_TEST_CASE(long_values_are_held_up_to_their_bound, each_server(), flavor) {
  Site site(shared_database(flavor), 3, "hold_rows = true",
            "ALTER TABLE t ADD body LONGBLOB; UPDATE t SET body = REPEAT('x', 65534 + id)");
  Twin twin = site.twin();
  const auto form = [](int id) { return fmt::format("SELECT body FROM t WHERE id = {} AND v <> {{}}", id); };
  BOOST_TEST(site.comes_to_compute(twin, form(2)));
  BOOST_TEST(!site.computes(twin, fmt::format(fmt::runtime(form(3)), 0)));
  twin.proxied.query("UPDATE t SET body = REPEAT('y', 65539 - id)");
  BOOST_TEST(site.comes_to_compute(twin, form(3)));
  BOOST_TEST(!site.computes(twin, fmt::format(fmt::runtime(form(2)), 0)));
}

BOOST_AUTO_TEST_CASE(a_rule_without_a_ttl_and_a_short_ttl_both_hold_for_rows) {
  Site site(shared_database(), 30, "hold_rows = true\nttl = '2s'");
  Twin twin = site.twin();
  BOOST_TEST_REQUIRE(site.comes_to_compute(twin, sums));
  site.admin.query("SET sql_log_bin = 0; UPDATE t SET v = 0; SET sql_log_bin = 1");
  std::this_thread::sleep_for(std::chrono::seconds(2));
  BOOST_TEST(site.comes_to_compute(twin, sums));

  site.proxy.write_config(
      "admins = ['admin']\n[cache]\nhold_rows = true\nmax_lag = '30s'\n[[rule]]\ntables = ['t']\nttl = '0s'");
  site.proxy.connect({.user = "admin"}).query("ROWSTASH RELOAD");
  for (int i = 0; i < 20; ++i) twin.same("/* rowstash: ttl=1m */ " + fmt::format(fmt::runtime(sums), i));
  BOOST_TEST(site.proxy.metric("rowstash_held_rows") == 0);
}

BOOST_AUTO_TEST_CASE(a_proxy_does_not_scan_a_table_while_another_does) {
  Site site(shared_database(), 3000);
  Twin twin = site.twin();
  site.admin.query(fmt::format("DO GET_LOCK('rowstash rows {:016x}', 1)", cache::table_tag({"site", "t"})));
  for (int i = 0; i < 30; ++i) {
    BOOST_TEST(!site.computes(twin, fmt::format(fmt::runtime(sums), ++site.unused)));
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  site.admin.query("DO RELEASE_ALL_LOCKS()");
  BOOST_TEST(site.comes_to_compute(twin, sums));
}

BOOST_AUTO_TEST_CASE(rows_that_are_written_and_not_read_are_given_up) {
  Site site(shared_database(), 2000, "");
  Twin twin = site.twin();
  BOOST_TEST_REQUIRE(site.comes_to_compute(twin, sums));
  BOOST_TEST(eventually([&] {
    site.admin.query("UPDATE t SET v = v + 1");
    return site.proxy.metric("rowstash_held_rows") == 0;
  }));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::test
