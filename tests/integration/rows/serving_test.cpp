// Who is answered from held rows, and when.
#include <thread>

#include "site.hpp"
#include "support/needs.hpp"
#include "support/redis_server.hpp"

namespace rowstash::test {
namespace {

const std::string by_id = "SELECT v FROM t WHERE id = 7 AND v <> {}";

std::string explained(Client& client, const std::string& sql) {
  for (const Row& row : client.query("ROWSTASH EXPLAIN " + sql).rows)
    if (row[0] == "computed") return row[1];
  return "none";
}

void check_left_to_server(const Site& site, Twin& twin, const std::vector<std::string>& forms) {
  for (const std::string& form : forms)
    for (int i = 0; i < 8; ++i, std::this_thread::sleep_for(std::chrono::milliseconds(10)))
      BOOST_TEST(!site.computes(twin, fmt::format(fmt::runtime(form), 100 + i)), form);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(serving)

BOOST_DATA_TEST_CASE(rows_are_earned_by_default_and_show_each_write_at_once,
                     each_server() * boost::unit_test::data::make({false, true}), flavor, has_pool) {
  Site site(shared_database(flavor), 300,
            has_pool ? "[[pool]]\nuser = 'app'\npassword = 'secret'\nsize = 1" : "");
  Twin twin = site.twin();
  Client writer = site.proxy.connect({.schema = "site"});
  const std::string total = "SELECT k, COUNT(*), SUM(v), AVG(v) FROM t WHERE v <> {} GROUP BY k ORDER BY k";
  for (const std::string& form : {by_id, total}) BOOST_TEST_REQUIRE(site.comes_to_compute(twin, form), form);
  int computed = 0;
  for (int i = 0; i < 20; ++i) {
    writer.query(fmt::format("UPDATE t SET v = v + 1, k = {} WHERE id = 7", i));
    for (const std::string& form : {by_id, total})
      computed += site.computes(twin, fmt::format(fmt::runtime(form), 0)) ? 1 : 0;
  }
  BOOST_TEST(computed >= 20);
  BOOST_TEST(eventually(
      [&] { return site.computes(twin, "SELECT v FROM t WHERE id = ?", {{++site.unused % 300}}); }));
  BOOST_TEST(site.report("t", "held") == "whole");
  BOOST_TEST(site.report("t", "rows") == "300");
  BOOST_TEST(std::stoi(site.report("t", "reads")) > computed);
  BOOST_TEST(site.proxy.metric("rowstash_mismatches_total") == 0);
}

BOOST_DATA_TEST_CASE(the_figures_of_a_report_are_computed_and_follow_writes, each_server(), flavor) {
  Site site(shared_database(flavor), 100, "hold_rows = true",
            "ALTER TABLE t ADD name VARCHAR(9), ADD at DATETIME; UPDATE t SET name = CONCAT('é', k), at = "
            "'2025-01-01' + INTERVAL id DAY");
  Twin twin = site.twin();
  Client writer = site.proxy.connect({.schema = "site"});
  std::vector<std::string> forms{
      "SELECT ROUND(AVG(v), 1), IFNULL(AVG(v), 0), COALESCE(ROUND(AVG(k), 2), 0) FROM t WHERE id <> {}",
      "SELECT SUM(CASE WHEN k < 3 THEN v ELSE 0 END), COUNT(IF(v > 50, 1, NULL)) FROM t WHERE id <> {}",
      "SELECT SUM(v) / COUNT(*), ROUND(100 * SUM(k = 7) / NULLIF(COUNT(v), 0), 1) FROM t WHERE id <> {}",
      "SELECT k, name, AVG(v) a FROM t WHERE id <> {} GROUP BY k, name HAVING a > 48.5 ORDER BY a DESC, k",
      "SELECT COUNT(*) + 1 FROM t WHERE v > (SELECT v FROM t WHERE id = 7) AND id <> {}",
      "SELECT COUNT(*) FROM (SELECT DISTINCT v DIV 3 FROM t WHERE id <> {}) d",
      "SELECT SUM(v) FROM t WHERE at > '2025-01-20 12:00:00' - INTERVAL 2 WEEK AND id <> {}"};
  if (flavor == Flavor::mariadb) forms.emplace_back("SELECT k, SUM(v) FROM t WHERE id <> {} GROUP BY k");
  for (const std::string& form : forms) {
    for (int round = 0; round < 3; ++round) {
      BOOST_TEST_REQUIRE(site.comes_to_compute(twin, form), form);
      writer.query("UPDATE t SET v = v + 7 WHERE id = 7");
    }
  }
  BOOST_TEST(site.proxy.metric("rowstash_mismatches_total") == 0);
}

BOOST_DATA_TEST_CASE(no_account_gets_a_row_that_the_server_would_deny_it, each_server(), flavor) {
  const Database database({.flavor = flavor});
  Site site(database, 30, "hold_rows = true",
            "CREATE USER maker; GRANT SELECT ON site.t TO maker; CREATE DEFINER = maker VIEW seen AS SELECT "
            "id, v FROM t;"
            "GRANT SELECT (id, k) ON site.t TO other; GRANT SELECT ON site.seen TO other");
  Twin app = site.twin(), other = site.twin("other");
  const std::string allowed = "SELECT k FROM t WHERE id = 7 AND k <> {}",
                    through_view = "SELECT v FROM seen WHERE id = 7 AND v <> {}";
  BOOST_TEST_REQUIRE(site.comes_to_compute(app, by_id));
  for (const std::string& form : {allowed, through_view})
    BOOST_TEST_REQUIRE(site.comes_to_compute(other, form), form);
  const auto is_denied = [&](const std::string& form) {
    return other.same(fmt::format(fmt::runtime(form), ++site.unused)).text().starts_with("error");
  };
  for (int i = 0; i < 5; ++i) BOOST_TEST(is_denied(by_id));

  Client admin = site.proxy.connect({.user = "admin"});
  admin.query("REVOKE SELECT ON site.t FROM maker");
  for (int i = 0; i < 5; ++i) BOOST_TEST(is_denied(through_view));
  admin.query("REVOKE SELECT (k) ON site.t FROM other");
  for (int i = 0; i < 5; ++i) BOOST_TEST(is_denied(allowed));
  other.proxied = site.proxy.connect({.user = "other", .schema = "site"});
  for (int i = 0; i < 5; ++i) BOOST_TEST(is_denied(allowed));
  BOOST_TEST(site.comes_to_compute(app, by_id));
}

BOOST_DATA_TEST_CASE(a_transaction_gets_only_its_snapshot_and_its_own_writes, each_server(), flavor) {
  Site site(shared_database(flavor), 30, "hold_rows = true", "CREATE TABLE other (n INT)");
  Twin twin = site.twin();
  Client writer = site.proxy.connect({.schema = "site"});
  const std::string untouched = "SELECT v FROM t WHERE id = 8 AND v <> {}";
  BOOST_TEST_REQUIRE(site.comes_to_compute(twin, by_id));
  twin.set("BEGIN");
  twin.same(fmt::format(fmt::runtime(by_id), 1));
  writer.query("UPDATE t SET v = 0 WHERE id = 7");
  twin.set("INSERT INTO other VALUES (1)");
  BOOST_TEST(site.comes_to_compute(twin, untouched));
  for (int i = 2; i < 6; ++i) BOOST_TEST(!site.computes(twin, fmt::format(fmt::runtime(by_id), i)));
  twin.proxied.query("UPDATE t SET v = -1 WHERE id = 8");
  BOOST_TEST(twin.proxied.value(fmt::format(fmt::runtime(untouched), 1)) == "-1");
  BOOST_TEST(writer.value(fmt::format(fmt::runtime(untouched), 2)) == "8");
  twin.set("ROLLBACK");
}

BOOST_AUTO_TEST_CASE(a_commit_that_the_server_does_not_show_yet_is_not_served) {
  const Database database(
      {.flags = {"--rpl-semi-sync-master-wait-point=AFTER_SYNC", "--rpl-semi-sync-master-timeout=1500"}});
  Site site(database, 30);
  Twin twin = site.twin();
  BOOST_TEST_REQUIRE(site.comes_to_compute(twin, by_id));
  site.admin.query("SET GLOBAL rpl_semi_sync_master_enabled = 1");
  const std::string before = site.admin.text("SHOW MASTER STATUS");
  const std::jthread writing([&] { database.admin("site").query("UPDATE t SET v = 0 WHERE id = 7"); });
  BOOST_TEST_REQUIRE(eventually([&] { return site.admin.text("SHOW MASTER STATUS") != before; }));
  for (std::string shown = "7"; shown == "7";) {
    const std::string read = fmt::format(fmt::runtime(by_id), ++site.unused), ours = twin.proxied.value(read);
    shown = twin.direct.value(read);
    BOOST_TEST_REQUIRE((ours == "7" || shown == "0"));
  }
  BOOST_TEST(site.comes_to_compute(twin, by_id));
}

BOOST_DATA_TEST_CASE(a_mismatch_stops_its_form_and_drops_the_rows, each_server(), flavor) {
  Site site(shared_database(flavor), 30);
  Twin twin = site.twin();
  BOOST_TEST_REQUIRE(site.comes_to_compute(twin, by_id));
  site.admin.query("SET sql_log_bin = 0; UPDATE t SET v = 0 WHERE id = 7; SET sql_log_bin = 1");
  int stale = 0;
  while (twin.proxied.value(fmt::format(fmt::runtime(by_id), ++site.unused)) != "0")
    BOOST_TEST_REQUIRE(++stale <= 128);
  BOOST_TEST(site.proxy.logs("differs from the cache's"));
  BOOST_TEST(site.proxy.metric("rowstash_mismatches_total") == 1);
  BOOST_TEST(site.comes_to_compute(twin, "SELECT v, id FROM t WHERE id = 7 AND v <> {}"));
  for (int i = 0; i < 10; ++i)
    BOOST_TEST(!site.computes(twin, fmt::format(fmt::runtime(by_id), ++site.unused)));
}

BOOST_AUTO_TEST_CASE(a_large_read_is_computed_beside_the_event_loop) {
  Site site(shared_database(), 30'000);
  Twin twin = site.twin();
  BOOST_TEST(site.comes_to_compute(
      twin,
      "SELECT b.k, SUM(a.v) FROM t a JOIN t b ON b.id = a.v WHERE a.v <> {} GROUP BY b.k ORDER BY b.k"));
  const std::string threads =
      run({"sh", "-c", fmt::format("cat /proc/{}/task/*/comm", site.proxy.process().pid())}).output;
  BOOST_TEST(threads.find("rowstash-side") != std::string::npos);
}

// Each write keeps the sum, so an answer differs only if it is of half a write.
BOOST_AUTO_TEST_CASE(a_large_read_is_computed_among_steady_writes) {
  Site site(shared_database(), 30'000);
  Twin twin = site.twin();
  const std::jthread writing([&](const std::stop_token& stop) {
    Client writer = site.database.admin("site");
    for (int id = 1; !stop.stop_requested(); id = id % 10'000 + 1) {
      writer.error_of(
          fmt::format("UPDATE t SET v = v + IF(id = {0}, 1, -1) WHERE id IN ({0}, {0} + 15000)", id));
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
  });
  for (int read = 0; read < 5; ++read)
    BOOST_TEST_REQUIRE(
        site.comes_to_compute(twin, "SELECT SUM(b.v) FROM t a JOIN t b ON b.id = a.id WHERE a.k <> {}"));
  BOOST_TEST(site.proxy.metric("rowstash_mismatches_total") == 0);
}

BOOST_AUTO_TEST_CASE(a_computed_result_reaches_redis_and_is_cut_into_pages) {
  const RedisServer redis;
  Site site(shared_database(), 30, "hold_rows = true\npaging = true", "DO 0", redis.url());
  const Proxy other(site.database, {.redis = redis.url(), .config = "[cache]\nrow_memory = '0'"});
  Twin twin = site.twin(), second(site.database, other, {.schema = "site"});
  BOOST_TEST(eventually([&] {
    const std::string read = fmt::format(fmt::runtime(by_id), ++site.unused);
    if (!site.computes(twin, read)) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    return second.raises("rowstash_hits_total", read);
  }));
  BOOST_TEST(eventually([&] {
    const std::string page =
        fmt::format("SELECT id, v FROM t WHERE v <> {} ORDER BY id LIMIT 5 OFFSET ", ++site.unused);
    const double reads = std::stod(site.report("t", "reads"));
    return twin.raises("rowstash_paging_pages_total", page + "5") &&
           twin.raises("rowstash_hits_total", page + "10") && std::stod(site.report("t", "reads")) > reads;
  }));
}

BOOST_AUTO_TEST_CASE(a_trial_counts_what_would_be_computed_and_serves_none) {
  Site site(shared_database(), 30, "verify = 1");
  Twin twin = site.twin();
  BOOST_TEST(eventually([&] {
    twin.same(fmt::format(fmt::runtime(by_id), ++site.unused));
    return site.proxy.metric("rowstash_misses_total", "verified") > 10;
  }));
  BOOST_TEST(site.proxy.metric("rowstash_hits_total") == 0);
  BOOST_TEST(site.proxy.metric("rowstash_mismatches_total") == 0);
}

BOOST_AUTO_TEST_CASE(explain_says_what_keeps_a_read_from_being_computed) {
  Site site(shared_database(), 30);
  Twin twin = site.twin();
  const std::string read = fmt::format(fmt::runtime(by_id), 0);
  BOOST_TEST(explained(twin.proxied, read) == "not yet: its rows of site.t are not held");
  BOOST_TEST_REQUIRE(site.comes_to_compute(twin, by_id));
  BOOST_TEST(explained(twin.proxied, read) == "yes, from held rows");
  BOOST_TEST(explained(twin.proxied, "SELECT v FROM t WHERE CRC32(v) = 12") ==
             "no: CRC32(v) = ? is not evaluated");
  BOOST_TEST(explained(twin.proxied, "SELECT v FROM t ORDER BY id DIV 2")
                 .starts_with("no: its rows could come in more than one order"));
  BOOST_TEST(
      explained(twin.proxied, "SELECT v FROM t WHERE id = 'x'").starts_with("no: one of its constants"));
}

BOOST_DATA_TEST_CASE(what_a_server_treats_in_a_way_of_its_own_is_left_to_it, each_server(), flavor) {
  const std::string unpadded = flavor == Flavor::mariadb ? "nopad" : "0900";
  Site site(shared_database(flavor), 20, "hold_rows = true",
            "CREATE TABLE odd (id INT PRIMARY KEY, wide DECIMAL(40,20), big BIGINT UNSIGNED, small TINYINT "
            "UNSIGNED, "
            "at TIMESTAMP NULL, doc JSON, c CHAR(4) COLLATE utf8mb4_" +
                unpadded +
                "_bin, KEY (c));"
                "INSERT INTO odd VALUES (1, 99999999999999999999.5, 1, 1, NULL, '[1]', 'a'), (2, 2, 5, 2, "
                "NULL, '[2]', 'i')");
  Twin twin = site.twin();
  twin.same("SET sql_mode = 'TRADITIONAL'");
  BOOST_TEST(site.comes_to_compute(twin, "SELECT big, small, at FROM odd WHERE id <> {} ORDER BY id"));
  std::vector<std::string> forms{
      "SELECT t.v FROM odd JOIN t ON t.id = odd.wide WHERE odd.id <> {}",
      "SELECT id FROM odd WHERE big BETWEEN '9223372036854775808' AND '1.5' AND id <> {} ORDER BY id",
      "SELECT id FROM odd WHERE small * 128 <> 7 AND small = -1 AND id <> {}",
      "SELECT id FROM odd WHERE id = 1 AND small <> {} ORDER BY doc",
      "SELECT AVG(k) * 100 FROM t WHERE id IN (1, 2, 4, {})",
      ("SELECT (o.small - 1) * 1.0, COUNT(DISTINCT t.v) FROM t LEFT JOIN odd o ON o.id = t.id "
       "WHERE t.id <> {} GROUP BY 1 ORDER BY 1 DESC"),
      "SELECT small, MIN(at) FROM odd WHERE id <> {} GROUP BY small ORDER BY small",
      ("SELECT odd.id FROM odd LEFT JOIN t ON t.id = odd.id AND EXISTS (SELECT 1 FROM t u WHERE u.k = "
       "odd.id) "
       "WHERE odd.id <> {} ORDER BY 1")};
  if (flavor == Flavor::mariadb) {
    forms.erase(forms.begin() + 3);  // Its JSON is text.
    forms.emplace_back("SELECT id FROM odd WHERE c BETWEEN 'I' AND 'i' AND id <> {} ORDER BY c DESC");
  } else {
    forms.emplace_back("SELECT IF(k = 1, 0.5, k) FROM t WHERE id = 2 AND v <> {}");
    forms.emplace_back("SELECT k, SUM(v) FROM t WHERE id <> {} GROUP BY k");
  }
  check_left_to_server(site, twin, forms);
}

// With these rows and this plan the server has no complaint, so it would vouch for each.
BOOST_DATA_TEST_CASE(what_other_rows_or_another_plan_may_make_fail_is_left_to_the_server, each_server(),
                     flavor) {
  Site site(shared_database(flavor), 20, "hold_rows = true",
            "CREATE TABLE odd (id INT PRIMARY KEY, big BIGINT, day DATE, at DATETIME, e ENUM('a', ''), u INT "
            "UNSIGNED,"
            "d DECIMAL(4,1) UNSIGNED);"
            "INSERT IGNORE INTO odd VALUES (1, 1, '2025-01-01', '2025-01-01', '', 3, 2),"
            "(2, 5, '2025-01-02', '2025-01-02', 'invalid', 4, 3)");
  Twin twin = site.twin();
  const std::string joined = "SELECT odd.id FROM odd JOIN t ON t.id = odd.id WHERE t.id <> {} ";
  for (const std::string& form :
       {std::string("SELECT * FROM odd WHERE id <> {} ORDER BY id"), joined + "AND day <= at ORDER BY -v",
        joined + "AND COALESCE(v, 0) * k + MONTH(day) > ROUND(v, 1) ORDER BY v DIV 2 * 2, 1"})
    BOOST_TEST(site.comes_to_compute(twin, form), form);
  std::vector<std::string> forms{
      joined + "ORDER BY -big",
      joined + "ORDER BY ABS(big)",
      joined + "ORDER BY big DIV 2 * v",
      joined + "AND COALESCE(big, 0) * v > 0 ORDER BY 1",
      joined + "ORDER BY (SELECT SUM(w.v) / COUNT(w.k) FROM t w WHERE w.id = odd.id)",
      joined + "AND u - d > 0 ORDER BY 1",
      joined + "AND u DIV -9 < 1 ORDER BY 1",
      joined + "AND d NOT IN ('99999999999999999999.5', '1') ORDER BY 1",
      joined + "AND day = at ORDER BY 1",
      "SELECT id FROM odd WHERE id = {} AND ROUND(big, -1) > 0",
      "SELECT id FROM odd WHERE EXISTS (SELECT 1 FROM t WHERE t.id = odd.id) AND id <> {} ORDER BY big * id",
      "SELECT e, COUNT(*) FROM odd WHERE id <> {} GROUP BY e ORDER BY e"};
  if (flavor == Flavor::mariadb)
    forms.emplace_back("SELECT id, 1 / COUNT(*) FROM t WHERE id <> {} GROUP BY id LIMIT 3");
  check_left_to_server(site, twin, forms);
}

BOOST_DATA_TEST_CASE(a_double_is_spelt_with_all_its_digits, each_server(), flavor) {
  Site site(shared_database(flavor), 2000, "hold_rows = true",
            "CREATE TABLE ratios (id INT PRIMARY KEY, d DOUBLE);"
            "INSERT INTO ratios SELECT id, (0.1e0 + RAND(id * id)) * POW(-10, id % 17 - 3) FROM t");
  Twin twin = site.twin();
  BOOST_TEST(site.comes_to_compute(twin, "SELECT id, d FROM ratios WHERE id <> {} ORDER BY id"));
  BOOST_TEST(site.proxy.metric("rowstash_mismatches_total") == 0);
}

BOOST_AUTO_TEST_CASE(a_form_that_the_server_describes_in_two_ways_is_computed_for_statements_that_repeat) {
  Site site(shared_database(Flavor::mariadb), 2000, "hold_rows = true",
            "CREATE TABLE teams (id INT PRIMARY KEY, town INT NOT NULL, KEY (town), name CHAR(9));"
            "INSERT INTO teams SELECT id - 1, IF(id < 7, id, 0), '' FROM t WHERE id <= 400; ANALYZE TABLE t, "
            "teams");
  Twin twin = site.twin();
  const auto of_town = [](int town) {
    return fmt::format(
        "SELECT teams.id, name, AVG(v), COUNT(*) n FROM teams JOIN t ON k = teams.id WHERE town = {} "
        "GROUP BY teams.id ORDER BY n DESC, teams.id",
        town);
  };
  const auto computes = [&](int town) {
    twin.proxied.query("UPDATE t SET v = v + 1 WHERE id <= 10");
    const bool is_computed = site.computes(twin, of_town(town));
    BOOST_TEST(twin.proxied.column_flags(of_town(town)) == twin.direct.column_flags(of_town(town)), town);
    return is_computed;
  };
  BOOST_TEST_REQUIRE(twin.direct.column_flags(of_town(0)) != twin.direct.column_flags(of_town(1)));
  BOOST_TEST(eventually([&] {
    const bool is_first_computed = computes(0);
    return computes(1) && is_first_computed;
  }));
  BOOST_TEST(!computes(2));
  BOOST_TEST(site.proxy.metric("rowstash_mismatches_total") == 0);
}

BOOST_DATA_TEST_CASE(ranges_and_groups_of_text_that_a_server_gets_wrong_are_left_to_it, each_server(),
                     flavor) {
  Site site(
      shared_database(flavor), 1, "hold_rows = true",
      "CREATE TABLE words (id INT PRIMARY KEY, word VARCHAR(3) COLLATE utf8mb4_bin, note TEXT, KEY (word));"
      "INSERT INTO words VALUES (1, 'B', 'a'), (2, 'y', 'b'), (3, 'z', 'c')");
  Twin twin = site.twin();
  const auto up_to = [](const std::string& end) {
    return "SELECT COUNT(*) FROM words WHERE word BETWEEN 'A' AND '" + end + "' AND id <> {}";
  };
  const std::string alike = "(SELECT COUNT(*) FROM words o WHERE o.note = w.note)";
  for (const std::string& form : {up_to("b"), "SELECT " + alike + " FROM words w WHERE id <> {}"})
    BOOST_TEST(site.comes_to_compute(twin, form), form);
  check_left_to_server(
      site, twin,
      {up_to("a"), "SELECT SQL_BIG_RESULT " + alike + ", COUNT(*) FROM words w WHERE id <> {} GROUP BY 1"});
  BOOST_TEST(site.proxy.metric("rowstash_mismatches_total") == 0);
}

BOOST_AUTO_TEST_CASE(a_value_whose_type_mysql_takes_from_a_parameter_is_left_to_it, *needs_mysql()) {
  Site site(shared_database(Flavor::mysql), 20);
  Twin twin = site.twin();
  const auto computes = [&](const std::string& selected) {
    return site.computes(twin, "SELECT " + selected + " FROM t WHERE v <> ?", {{5, ++site.unused}});
  };
  BOOST_TEST(eventually([&] { return computes("SUM(CASE WHEN k = ? THEN v ELSE 0 END)"); }));
  for (int i = 0; i < 8; ++i) BOOST_TEST(!computes("SUM(CASE WHEN k = 5 THEN v ELSE ? END)"));
}

BOOST_DATA_TEST_CASE(a_distinct_count_of_a_null_parameter_is_left_to_mysql, each_server(), flavor) {
  Site site(shared_database(flavor), 20);
  Twin twin = site.twin();
  const auto computes = [&](const Parameter& counted) {
    return site.computes(twin, "SELECT COUNT(DISTINCT IF(id IS NULL, 1, ?)) FROM t WHERE v <> ?",
                         {{counted, ++site.unused}});
  };
  BOOST_TEST(eventually([&] { return computes(5); }));
  for (int i = 0; i < 5; ++i) computes(nullptr);
  BOOST_TEST(computes(nullptr) == (flavor == Flavor::mariadb));
  BOOST_TEST(site.proxy.metric("rowstash_mismatches_total") == 0);
}

BOOST_DATA_TEST_CASE(an_aggregate_in_a_subquery_makes_one_row_only_where_the_server_does, each_server(),
                     flavor) {
  Site site(shared_database(flavor), 200);
  Twin twin = site.twin();
  const std::string counts = "SELECT (SELECT COUNT(DISTINCT u.k) FROM t u WHERE u.k = t.k), ",
                    three_rows = " FROM t WHERE id IN (1, 2, 3, {})";
  BOOST_TEST(site.comes_to_compute(twin, counts + "NULL AS nothing" + three_rows));
  // An output with no name may be what any word in the subquery means.
  check_left_to_server(site, twin,
                       {counts + "NULL FROM t WHERE id IN (0, {})", counts + "NULL" + three_rows,
                        "SELECT (SELECT MAX(t.v) FROM t u WHERE u.id = 1)" + three_rows});
}

BOOST_DATA_TEST_CASE(a_form_that_is_computed_leaves_to_the_server_the_values_that_trouble_it, each_server(),
                     flavor) {
  Site site(shared_database(flavor), 200, "hold_rows = true",
            "CREATE TABLE stock (id INT PRIMARY KEY, had DECIMAL(4,1) UNSIGNED, sold INT UNSIGNED);"
            "INSERT INTO stock VALUES (1, 5, 1), (2, 1, 5); ANALYZE TABLE t");
  Twin twin = site.twin();
  BOOST_TEST(site.comes_to_compute(twin, "SELECT had - sold FROM stock WHERE id = 1 AND sold <> {}"));
  BOOST_TEST(!site.computes(twin, "SELECT had - sold FROM stock WHERE id = 2 AND sold <> 0"));
  constexpr std::string_view counted =
      "SELECT COUNT(*) FROM (SELECT DISTINCT 7 FROM t WHERE v > {} LIMIT 4 OFFSET 2) d";
  BOOST_TEST(site.comes_to_compute(twin, std::string(counted)));
  BOOST_TEST(!site.computes(twin, fmt::format(counted, 0)));
  BOOST_TEST(site.comes_to_compute(twin, "SELECT MAX(k) FROM t WHERE k <= {}"));
  BOOST_TEST(!site.computes(twin, "SELECT MAX(k) FROM t WHERE k <= 4294967296"));
  // MySQL may give the rows of one value in the wrong order, where it reads an index backwards.
  const auto backwards = [](const std::string& condition) {
    return "SELECT * FROM t WHERE " + condition + " AND v <> {} ORDER BY k DESC, id DESC LIMIT 30";
  };
  for (const char* condition : {"k >= 3 AND k < 4", "k = 3", "k >= 2 AND k <= 3"})
    BOOST_TEST(site.comes_to_compute(twin, backwards(condition)), condition);
  BOOST_TEST(site.computes(twin, fmt::format(fmt::runtime(backwards("k >= 3 AND k <= 3")), 0)) ==
             (flavor == Flavor::mariadb));
  if (flavor == Flavor::mysql) check_left_to_server(site, twin, {backwards("k IN (2, 3) AND id < 11")});
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::test
