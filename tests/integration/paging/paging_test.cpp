#include <fmt/format.h>

#include <boost/test/unit_test.hpp>
#include <random>
#include <set>

#include "paging/form.hpp"
#include "sql/analysis.hpp"
#include "support/eventually.hpp"
#include "support/forwarder.hpp"
#include "support/read_log.hpp"
#include "support/redis_group.hpp"
#include "support/twin.hpp"

using namespace rowstash::test;

namespace {

const std::string pages = "rowstash_paging_pages_total", lists = "rowstash_paging_lists_total",
                  sorts = "rowstash_paging_sorts_total", redis_pages = "rowstash_paging_redis_pages_total";

/// A busy machine must not cost these tests their hits.
std::string paging_config(const std::string& cache = "", const std::string& rules = "paging = true") {
  return fmt::format("redis_timeout = '20s'\n[cache]\nmax_lag = '30s'\nttl = '10m'\n{}\n{}\n", cache, rules);
}

std::string numbers_to(int count) {
  return fmt::format("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {})", count);
}

/// The schema "lists", with 300 articles whose views are full of ties.
const Database& with_articles(Flavor flavor = Flavor::mariadb) {
  const Database& database = shared_database(flavor);
  database.fresh_schema("lists").query(
      "CREATE TABLE articles (id INT PRIMARY KEY, views INT, title VARCHAR(200)); INSERT INTO articles " +
      numbers_to(300) + " SELECT i, i * 37 % 5, CONCAT(REPEAT('x', 150), i * 7 % 300) FROM n");
  return database;
}

const Login reader{.schema = "lists"};

std::string page_at(int offset, const std::string& order = "id") {
  return fmt::format("SELECT id, views, title FROM articles ORDER BY {} LIMIT {}, 10", order, offset);
}

void await_fills(const Proxy& proxy, const std::function<std::size_t()>& count_keys, std::size_t keys) {
  BOOST_TEST_REQUIRE(eventually([&] { return count_keys() >= keys; }), proxy.log());
}

}  // namespace

BOOST_AUTO_TEST_CASE(the_example_in_the_manual) {
  for (const Flavor flavor : flavors()) {
    const Database& database = shared_database(flavor);
    database.fresh_schema("game");
    const Proxy proxy(database, {.config = paging_config("", code_blocks("docs/paging.md", "toml").at(0))});
    Client app = proxy.connect({.schema = "game"});
    ReadLog reads(database);
    const auto steps = worked_example("docs/paging.md");
    BOOST_TEST(steps.size() > 5U);
    for (const ExampleStep& step : steps) {
      BOOST_TEST_INFO_SCOPE(flavor << ": " << step.sql);
      // After DDL, nothing is cached until the catalog is loaded again.
      if (step.source == "server")
        BOOST_TEST_REQUIRE(reads.becomes_hit([&] { app.query("SELECT COUNT(*) FROM members"); }));
      const bool reached = reads.reached([&] { BOOST_TEST(app.text(step.sql) == step.rows); });
      BOOST_TEST(reached == (step.source == "server"));
    }
  }
}

BOOST_AUTO_TEST_CASE(any_order_of_numbers_and_times_is_the_servers_from_one_read) {
  const std::vector<std::pair<std::string, std::vector<std::string>>> columns = {
      {"TINYINT", {"-128", "-1", "0", "9", "127"}},
      {"MEDIUMINT", {"-8388608", "-10", "256", "8388607"}},
      {"INT(6) UNSIGNED ZEROFILL", {"0", "9", "10", "4294967295"}},
      {"BIGINT UNSIGNED", {"1", "9223372036854775808", "18446744073709551614", "18446744073709551615"}},
      {"DECIMAL(40,3)",
       {"-10", "-1.51", "-1.5", "0", "0.001", "1e30", "1000000000000000000000000000000.001"}},
      {"DATE", {"'0000-00-00'", "'1999-12-31'", "'2024-00-00'", "'2024-02-29'"}},
      {"DATETIME(3)", {"'2024-02-29'", "'2024-02-29 00:00:00.01'", "'2024-02-29 09:00:00'", "'1000-01-01'"}},
      {"TIMESTAMP(6) NULL", {"'2024-10-27 01:30:00'", "'2024-10-27 01:30:00.000001'", "'1999-01-01'"}},
      {"TIME(1)", {"'-838:00:00'", "'-00:00:00.1'", "0", "'23:59:59.9'", "'100:00:00'"}},
      {"YEAR", {"0", "1901", "2155"}}};
  for (const Flavor flavor : flavors()) {
    BOOST_TEST_INFO_SCOPE(flavor);
    std::mt19937 random(7);
    std::string sql = "SET sql_mode = ''; CREATE TABLE t (id INT PRIMARY KEY";
    for (std::size_t i = 0; i < columns.size(); ++i) sql += fmt::format(", c{} {}", i, columns[i].first);
    sql += "); INSERT INTO t VALUES ";
    for (int id = 0; id < 60; ++id) {
      sql += fmt::format("{}({}", id == 0 ? "" : ",", id);
      for (const auto& [type, values] : columns)
        sql += "," + (random() % 6 == 0 ? "NULL" : values[random() % values.size()]);
      sql += ")";
    }
    const Database& database = shared_database(flavor);
    database.fresh_schema("lists").query(sql);
    const Proxy proxy(database, {.config = paging_config()});
    Twin twin(database, proxy, reader);
    twin.set("SET time_zone = '+02:00'");

    ReadLog reads(database);
    const auto item = [&] {
      return fmt::format("c{}{}", random() % columns.size(), random() % 2 == 0 ? "" : " DESC");
    };
    for (int i = 0; i < 60; ++i) {
      const std::string list =
          fmt::format("SELECT * FROM t ORDER BY {}, t.{}, 1 DESC LIMIT ", item(), item());
      const auto offset = static_cast<std::int64_t>(random() % 70);
      twin.same(list + fmt::format("{}, 40", offset));
      twin.same(list + "? OFFSET ?", {{40, offset}});
    }
    BOOST_TEST(reads.take().size() == 2U);
  }
}

BOOST_AUTO_TEST_CASE(an_order_that_is_in_doubt_is_the_servers) {
  for (const Flavor flavor : flavors()) {
    BOOST_TEST_INFO_SCOPE(flavor);
    const Database& database = shared_database(flavor);
    database.fresh_schema("lists").query(
        "CREATE TABLE t (id INT PRIMARY KEY, a INT, e ENUM('9', '1'), f FLOAT, s TEXT, `order` INT, `null` "
        "INT);"
        "INSERT INTO t VALUES (1, 100001, '1', 1.0000002, '10', 2, 2), (2, 100000, '9', 1.0000001, '9', 1, "
        "1);"
        "CREATE VIEW v AS SELECT id, a / 300000 AS part FROM t");
    const Proxy proxy(database, {.config = paging_config()});
    Twin twin(database, proxy, reader);
    const std::pair<const char*, const char*> cases[] = {
        {"* FROM t", "e"},
        {"* FROM t", "f"},
        {"* FROM t", "s"},
        {"* FROM t", "order"},
        {"* FROM t", "null, id"},
        {"* FROM t", "-a"},
        {"* FROM t", "nothing"},
        {"* FROM t", "8"},
        {"* FROM t", "T.a"},
        {"id FROM t", "a"},
        {"* FROM v", "part, id"},
        {"id, a / 300000 AS part FROM t", "part, id"},
        {"id, id AS a FROM t", "t.a"},
        {"id, x.a, -y.a AS a FROM t x JOIN t y USING (id)", "a"}};
    for (const auto& [rows, order] : cases) {
      BOOST_TEST(twin.raises(pages, fmt::format("SELECT {} ORDER BY id LIMIT 2", rows)));
      BOOST_TEST(!twin.raises(sorts, fmt::format("SELECT {} ORDER BY {} LIMIT 2", rows, order)), order);
    }
    twin.same("SELECT a FROM t ORDER BY COUNT(*) LIMIT 2");
    BOOST_TEST(twin.same("SELECT a FROM t ORDER BY a LIMIT 2").rows.size() == 2U);
    BOOST_TEST(twin.raises(sorts, "SELECT id, id AS a FROM t ORDER BY a DESC LIMIT 2"));
    BOOST_TEST(twin.raises(sorts, "SELECT * FROM t ORDER BY `order` LIMIT 2"));

    // Whatever keyword the server will not take for a name, the proxy must not either.
    Client admin = database.admin();
    for (const Row& row :
         admin.query("SELECT WORD FROM information_schema.KEYWORDS WHERE WORD RLIKE '^[A-Z]'").rows) {
      rowstash::sql::Scan scan;
      const std::string text = fmt::format("SELECT 1 AS `{0}` ORDER BY {0} LIMIT 1", row[0]);
      rowstash::sql::scan(text, {}, scan);
      const auto tree = rowstash::sql::analyze(scan, "", nullptr).tree;
      const auto form = tree ? rowstash::paging::match_form(*tree, {scan}) : std::nullopt;
      if (form && !form->items.empty()) BOOST_TEST(admin.error_of(text) == 0U, row[0]);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_write_that_makes_a_list_stale_leaves_the_pages_that_it_cannot_change) {
  for (const Flavor flavor : flavors()) {
    const RedisServer redis;
    const Database& database = with_articles(flavor);
    for (const bool from_redis : {false, true}) {
      BOOST_TEST_INFO_SCOPE(flavor << (from_redis ? ", from Redis" : ""));
      const Proxy proxy(database, {.redis = from_redis ? redis.url() : "",
                                   .config = paging_config(from_redis ? "memory = '0'" : "")});
      Twin twin(database, proxy, reader);
      const auto fetches_list = [&](int offset) {
        const bool fetched = twin.raises(lists, page_at(offset));
        twin.same("SELECT FOUND_ROWS()");
        return fetched;
      };
      const auto write = [&](const std::string& sql) {
        BOOST_TEST_REQUIRE(eventually([&] {
          return twin.raises(from_redis ? redis_pages : pages, page_at(280)) && !fetches_list(200);
        }));
        twin.proxied.query(sql);
      };
      write("UPDATE articles SET views = views + 1 WHERE id = 205");
      for (const int offset : {0, 190, 210, 0}) BOOST_TEST(!fetches_list(offset), offset);
      BOOST_TEST(fetches_list(200));
      write("DELETE FROM articles WHERE id > 150 ORDER BY id LIMIT 1");
      for (const int offset : {0, 140, 0}) BOOST_TEST(!fetches_list(offset), offset);
      BOOST_TEST(fetches_list(210));
    }
  }
}

BOOST_AUTO_TEST_CASE(pages_with_ties_neither_repeat_nor_skip_a_row_across_proxies) {
  const Database& database = with_articles();
  const Proxy sorting(database, {.config = paging_config()}), fetching(database, {.config = paging_config()});
  Client clients[] = {sorting.connect(reader), fetching.connect(reader)};
  clients[0].query(page_at(0, "title"));
  std::set<std::string> ids;
  for (int page = 0; page < 30; ++page)
    for (const Row& row : clients[page % 2].query(page_at(page * 10, "views DESC")).rows) ids.insert(row[0]);
  BOOST_TEST(ids.size() == 300U);
  BOOST_TEST(sorting.metric(sorts) == 1);
  BOOST_TEST(fetching.metric(lists) == 1);
}

BOOST_AUTO_TEST_CASE(what_a_list_cannot_give_comes_from_the_server) {
  const Database& database = with_articles();
  const Proxy proxy(database, {.config = paging_config("max_page_rows = 100")});
  Twin twin(database, proxy, reader);
  BOOST_TEST(!twin.raises(lists, page_at(200)));
  BOOST_TEST(twin.raises(pages, page_at(90)));
  BOOST_TEST(!twin.raises(pages, page_at(95)));
  BOOST_TEST(!twin.raises(sorts, page_at(0, "id DESC")));
  BOOST_TEST(twin.raises(
      pages, "SELECT id FROM articles WHERE id <= 100 ORDER BY id LIMIT 95, 18446744073709551615"));
  BOOST_TEST(!twin.raises(pages, "SELECT id, title + 0 FROM articles ORDER BY id LIMIT 3"));
  BOOST_TEST(!twin.raises(
      pages, "SELECT id, (SELECT id FROM articles WHERE id < a.id) FROM articles a ORDER BY id LIMIT 2"));
  BOOST_TEST(!twin.raises(pages, "/* rowstash: skip */ " + page_at(0)));
  twin.same("SELECT DISTINCT k FROM (SELECT id, 2 AS k FROM articles) a ORDER BY 1 DESC LIMIT 1, 3");

  for (const char* page : {"SELECT SQL_CALC_FOUND_ROWS id FROM articles ORDER BY views, id LIMIT 5, 3",
                           "SELECT id FROM articles ORDER BY views, id LIMIT 3",
                           "SELECT id FROM articles ORDER BY views, id LIMIT 5, 3",
                           "SELECT id FROM articles ORDER BY views, id LIMIT 299, 3",
                           "SELECT id FROM articles ORDER BY views, id LIMIT 400, 3"}) {
    twin.same(page);
    twin.same("SELECT FOUND_ROWS()");
  }
  Twin stranger(database, proxy, {.user = "other"});
  BOOST_TEST(stranger.same("SELECT id FROM lists.articles ORDER BY id LIMIT 3").text() == "error 1142");

  const std::string explained = twin.proxied.text("ROWSTASH EXPLAIN " + page_at(0));
  BOOST_TEST(explained.find("paging,cut from a list of up to 100 rows") != std::string::npos, explained);
  BOOST_TEST(explained.find("ORDER BY id LIMIT 101") != std::string::npos, explained);
}

BOOST_AUTO_TEST_CASE(a_page_whose_argument_changed_its_type_is_the_servers) {
  for (const Flavor flavor : flavors()) {
    BOOST_TEST_INFO_SCOPE(flavor);
    const Database& database = shared_database(flavor);
    database.fresh_schema("lists").query(
        "CREATE TABLE codes (id INT PRIMARY KEY, code VARCHAR(9)); "
        "INSERT INTO codes VALUES (1, '1'), (2, '01'), (3, '1.0')");
    const Proxy proxy(database, {.config = paging_config()});
    Twin twin(database, proxy, reader);
    const std::string sql = "SELECT id FROM codes WHERE code = ? ORDER BY id LIMIT 5";
    BOOST_TEST_REQUIRE(eventually([&] { return twin.raises(pages, sql, {{"01"}}); }));
    Statement proxied = twin.proxied.prepare(sql), direct = twin.direct.prepare(sql);
    for (const Parameter& code : std::vector<Parameter>{"01", std::int64_t{1}, "01", "01", "1"})
      BOOST_TEST(proxied.execute({code}) == direct.execute({code}));
  }
}

BOOST_AUTO_TEST_CASE(a_list_over_max_result_is_cached_in_part) {
  const Database& database = with_articles();
  const Proxy proxy(database, {.config = paging_config("max_result = '32KB'\nmax_page_rows = 400")});
  Twin twin(database, proxy, reader);
  BOOST_TEST(!twin.raises(pages, page_at(0)));
  for (int offset = 10; offset < 300; offset += 10)
    BOOST_TEST(twin.raises(pages, page_at(offset)) == (offset < 100));
  BOOST_TEST(proxy.metric(lists) == 2);
}

BOOST_AUTO_TEST_CASE(a_transaction_pages_through_its_own_snapshot_and_writes) {
  const Database& database = with_articles();
  const Proxy proxy(database, {.config = paging_config()});
  Twin twin(database, proxy, reader), writer(database, proxy, reader);
  twin.set("BEGIN");
  twin.same(page_at(0));
  BOOST_TEST(twin.raises(pages, page_at(10)));
  writer.proxied.query("DELETE FROM articles WHERE id < 5");
  BOOST_TEST(writer.raises(pages, page_at(10)));
  BOOST_TEST(twin.same(page_at(20)).value() == "21");
  twin.set("COMMIT");
  twin.proxied.query("BEGIN; DELETE FROM articles WHERE id = 5");
  BOOST_TEST(twin.proxied.value(page_at(0)) == "6");
  BOOST_TEST(writer.same(page_at(0)).value() == "5");
}

BOOST_AUTO_TEST_CASE(a_page_from_redis_reads_only_its_own_rows) {
  const Database& database = with_articles();
  const RedisServer redis;
  const ProxyOptions options{.redis = redis.url(), .config = paging_config()};
  const Proxy first(database, options), second(database, options);
  Twin twin(database, second, reader);
  first.connect(reader).query(page_at(0));
  await_fills(
      first, [&] { return redis.keys("*row.string*").size(); }, 300);

  // No page misses the loss of a row that it does not hold.
  redis.command({"DEL", redis.keys("*row.string*:150").at(0)});
  BOOST_TEST(eventually([&] { return twin.raises(redis_pages, page_at(20)); }));
  BOOST_TEST(twin.raises(redis_pages, page_at(295)));
  BOOST_TEST(twin.raises(redis_pages, page_at(50'000)));
  BOOST_TEST(twin.raises(lists, page_at(145)));
}

// Another proxy's clock may be a second ahead, so a list that it read just after a write may be from before.
BOOST_AUTO_TEST_CASE(a_page_from_redis_is_not_taken_to_show_a_write_of_the_same_second) {
  using Clock = std::chrono::steady_clock;
  const Database& database = with_articles();
  const RedisServer redis;
  const ProxyOptions options{.redis = redis.url(), .config = paging_config("max_stale = '5m'")};
  const Proxy first(database, options), second(database, options);
  Client other = first.connect(reader), app = second.connect(reader);
  const Clock::time_point before = Clock::now();
  app.query("UPDATE articles SET views = 7 WHERE id = 1");
  other.query(page_at(0));
  const bool is_same_second = Clock::now() < before + std::chrono::milliseconds(900);
  await_fills(
      first, [&] { return redis.keys("*row.string*").size(); }, 300);
  second.connect(reader).query("UPDATE articles SET views = 8 WHERE id = 1");
  const std::string views = app.query(page_at(0)).rows.at(0).at(1);
  BOOST_TEST((views == "8" || (views == "7" && !is_same_second)), views);
}

BOOST_AUTO_TEST_CASE(a_list_that_is_replaced_on_its_way_to_redis_arrives_whole) {
  const Database& database = shared_database();
  database.fresh_schema("lists").query(
      "CREATE TABLE parts (id INT PRIMARY KEY, kind INT, pad CHAR(40), KEY (kind));"
      "INSERT INTO parts SELECT seq, seq DIV 9000, REPEAT('x', 40) FROM seq_7300_to_44999");
  const auto page_of = [](int kind, int offset) {
    return fmt::format("SELECT * FROM parts WHERE kind = {} ORDER BY id LIMIT {}, 10", kind, offset);
  };
  const RedisServer redis, spare;
  Forwarder forwarder({redis.port()});
  // The allocator then returns a freed list to the kernel, so that any later use of it is a crash.
  const Proxy proxy(database, {.redis = "redis://" + loopback(forwarder.port()),
                               .config = paging_config(),
                               .launcher = {"env", "MALLOC_MMAP_THRESHOLD_=65536"}});
  // Each is on a thread of its own, and so on another connection to Redis.
  Twin first(database, proxy, reader), second(database, proxy, reader);
  // The short list uses up the allowance, so the long one goes to Redis only once it is hit.
  first.same(page_of(0, 0));
  await_fills(
      proxy, [&] { return redis.keys("*row.string*").size(); }, 1700);
  first.same(page_of(1, 0));
  BOOST_TEST_REQUIRE(redis.keys("*row.string*").size() == 1700U);

  // The first thread's copy stalls, while the second thread connects to a Redis that answers.
  forwarder.lead_to({spare.port()});
  redis.freeze();
  BOOST_TEST_REQUIRE(first.raises(pages, page_of(1, 10)));
  second.proxied.query("UPDATE parts SET pad = 'y' WHERE id = 17999");
  for (int kind = 1; kind <= 4; ++kind) BOOST_TEST(second.raises(lists, page_of(kind, 8990)));
  redis.thaw();

  await_fills(
      proxy, [&] { return redis.keys("*row.string*").size(); }, 10'700);
  const Proxy other(database, {.redis = redis.url(), .config = paging_config()});
  Twin elsewhere(database, other, reader);
  for (int offset = 0; offset < 9000; offset += 1000) elsewhere.same(page_of(1, offset));
  first.same(page_of(1, 8990));
}

BOOST_AUTO_TEST_CASE(every_layout_pages_on_a_cluster_without_a_memory_tier) {
  const Database& database = with_articles();
  RedisCluster cluster;
  for (const std::string layout : {"string", "hash", "packed"}) {
    BOOST_TEST_INFO_SCOPE(layout);
    const Proxy proxy(database,
                      {.redis = cluster.url(),
                       .config = paging_config(fmt::format("memory = '0'\nlayout = '{}'", layout))});
    Twin twin(database, proxy, reader);
    ReadLog reads(database);
    for (const char* order : {"id", "views DESC, id"}) {
      BOOST_TEST(eventually([&] { return twin.raises(redis_pages, page_at(0, order)); }));
      reads.take();
      for (const int offset : {10, 255, 295, 300})
        BOOST_TEST(twin.raises(redis_pages, page_at(offset, order)));
      BOOST_TEST(reads.take().empty());
    }
    twin.proxied.query("DELETE FROM articles ORDER BY id LIMIT 1");
    BOOST_TEST(!twin.raises(redis_pages, page_at(10)));
  }
}

BOOST_AUTO_TEST_CASE(a_page_that_is_sorted_by_a_tinytext_is_the_servers) {
  const Database& database = shared_database();
  database.fresh_schema("lists").query(
      "CREATE TABLE links (id INT PRIMARY KEY, url TINYTEXT COLLATE utf8mb4_general_ci, n INT);"
      "INSERT INTO links VALUES (1, REPEAT('u', 70), 9), (2, CONCAT(REPEAT('u', 70), 'b'), 1), (3, 'z', 1)");
  const Proxy proxy(database, {.config = paging_config()});
  Twin twin(database, proxy, reader);
  BOOST_REQUIRE(
      eventually([&] { return twin.raises(pages, "SELECT id, url FROM links ORDER BY id LIMIT 2"); }));
  BOOST_TEST(!twin.raises(pages, "SELECT id FROM links ORDER BY url, n, id LIMIT 2"));
}
