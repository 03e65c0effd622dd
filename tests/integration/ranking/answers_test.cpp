// What a ranking answers, and what it leaves to the server.
#include <fmt/format.h>

#include <boost/test/unit_test.hpp>

#include "board.hpp"
#include "support/read_log.hpp"
#include "support/redis_server.hpp"

using namespace rowstash::test;

BOOST_AUTO_TEST_CASE(the_example_in_the_manual) {
  for (const Flavor flavor : flavors()) {
    const RedisServer redis;
    Board board(with_game("DO 0", flavor), redis.url(), code_blocks("docs/rankings.md", "toml").at(0));
    const auto steps = worked_example("docs/rankings.md");
    BOOST_TEST(steps.size() > 5U);
    for (const ExampleStep& step : steps) {
      BOOST_TEST_INFO_SCOPE(flavor << ": " << step.sql);
      const double before = board.proxy.metric(answers_metric);
      BOOST_TEST(board.twin->proxied.text(step.sql) == step.rows);
      if (step.source == "server") BOOST_TEST(board.proxy.metric(answers_metric) == before);
      if (step.source == "ranking" && board.proxy.metric(answers_metric) == before)
        BOOST_TEST(board.ranks(step.sql));
      board.await_current();
    }
  }
}

BOOST_AUTO_TEST_CASE(every_type_of_score_is_exact_from_a_build_and_from_the_log) {
  struct Case {
    std::string type;
    std::vector<std::string> values;
    std::string bound;
  };
  const Case cases[] = {
      {"TINYINT", {"-128", "0", "127"}, "-1.5"},
      {"MEDIUMINT UNSIGNED", {"0", "65536", "16777215"}, "'65536'"},
      {"INT(5) ZEROFILL", {"9", "10", "4294967295"}, "-1"},
      {"BIGINT", {"-9007199254740991", "-1", "9007199254740991"}, "9007199254740990"},
      {"DECIMAL(30,20)", {"-0.07", "0", "0.1", "123456789.123456"}, "0.1"},
      {"FLOAT", {"-1e30", "0.1", "0.5", "1.0000001", "1.0000002"}, "0.5"},
      {"DOUBLE", {"-1.7e308", "-0e0", "0.1", "0.30000000000000004", "0.3", "1e-300"}, "0.3"},
      {"DATE", {"'0000-00-00'", "'1999-12-31'", "'2024-00-00'", "'9999-12-31'"}, "'1999-12-31'"},
      {"DATETIME(4)",
       {"'0000-00-00'", "'2024-02-29'", "'2024-02-29 00:00:01'", "'2024-02-29 0:0:0.0001'"},
       "'2024-02-29'"},
      {"TIMESTAMP(6) NULL",
       {"0", "'2024-10-27 01:30:00'", "'2024-10-27 01:30:00.000001'"},
       "'2024-10-27 01:30:00'"},
      {"TIME(2)", {"'-838:00:00'", "'-00:00:00.01'", "0", "'100:00:00.5'"}, ""}};
  for (const Flavor flavor : flavors()) {
    std::string create, fill_first, fill_second, rankings;
    for (std::size_t i = 0; i < std::size(cases); ++i) {
      create += fmt::format("CREATE TABLE t{} (id BIGINT PRIMARY KEY, score {});", i, cases[i].type);
      fill_first += fmt::format("INSERT INTO t{} VALUES (0, NULL)", i);
      for (std::size_t k = 0; k < cases[i].values.size(); ++k)
        fill_first += fmt::format(", ({}, {})", k + 1, cases[i].values[k]);
      fill_first += ";";
      fill_second += fmt::format("INSERT INTO t{0} SELECT -1 - id, score FROM t{0};", i);
      rankings += ranking_of(fmt::format("t{}", i));
    }
    const std::string lax = "SET sql_mode = '', time_zone = '+00:00';";
    const RedisServer redis;
    Board board(with_game(lax + create + fill_first, flavor), redis.url(), rankings);
    board.await_current();
    const double builds = board.builds();
    board.twin->set(lax);
    board.twin->proxied.query(fill_second);

    for (std::size_t i = 0; i < std::size(cases); ++i) {
      std::vector<std::string> reads = {
          "SELECT id, score FROM {0} ORDER BY score DESC, id LIMIT 1, 50",
          "SELECT * FROM {0} ORDER BY score, id",
          "SELECT COUNT(*) + 1 FROM {0} WHERE score > (SELECT score FROM {0} WHERE id = 2)",
          "SELECT COUNT(*) FROM {0} WHERE score <= (SELECT score FROM {0} WHERE id = -3)",
          "SELECT COUNT(*) FROM {0} WHERE score < (SELECT score FROM {0} WHERE id = 0)"};
      if (!cases[i].bound.empty())
        reads.emplace_back("SELECT id FROM {0} WHERE score > {1} ORDER BY score, id DESC");
      for (const std::string& form : reads) {
        const std::string sql = fmt::format(fmt::runtime(form), fmt::format("t{}", i), cases[i].bound);
        BOOST_TEST_INFO_SCOPE(flavor << ' ' << cases[i].type << ": " << sql);
        BOOST_TEST_REQUIRE(board.ranks(sql));
        BOOST_TEST_REQUIRE(board.ranks(sql, std::vector<Parameter>()));
      }
    }
    BOOST_TEST(board.builds() == builds);
  }
}

// An index makes the servers convert a constant to the column's type, each in its own way.
BOOST_AUTO_TEST_CASE(constants_of_any_spelling_compare_as_on_the_server) {
  struct Case {
    std::string type, values;
    std::vector<std::string> constants;
  };
  const std::vector<std::string> numbers = {"-1",  "-0.0", "0.1", "1.005",        "1.01",
                                            "1.5", "01",   "256", "1000000000000"};
  const std::vector<std::string> dates = {"2024-02-29", "2024-02-29 00:00:00", "2024-02-29 00:00:00.4",
                                          "2024-02-30", "1000-01-01"};
  const Case cases[] = {{"TINYINT UNSIGNED", "(1, 0), (2, 1), (3, 2), (4, 255)", numbers},
                        {"DECIMAL(3,2)", "(1, 0), (2, 0.1), (3, 1), (4, 1.01), (5, 9.99), (6, -1)", numbers},
                        {"FLOAT", "(1, 0), (2, 0.1), (3, 1.5), (4, 1.01), (5, 1e12)", numbers},
                        {"DOUBLE", "(1, 0), (2, 0.1), (3, 1.005), (4, 1e12)", numbers},
                        {"DATE", "(1, '2024-02-28'), (2, '2024-02-29'), (3, '2024-03-01')", dates},
                        {"DATETIME", "(1, '2024-02-29'), (2, '2024-02-29 00:00:01')", dates}};
  for (const Flavor flavor : flavors()) {
    std::string tables, rankings;
    for (std::size_t i = 0; i < std::size(cases); ++i) {
      tables += fmt::format(
          "CREATE TABLE t{0} (id INT PRIMARY KEY, score {1}, KEY (score)); INSERT INTO t{0} VALUES {2};", i,
          cases[i].type, cases[i].values);
      rankings += ranking_of(fmt::format("t{}", i));
    }
    const RedisServer redis;
    Board board(with_game(tables, flavor), redis.url(), rankings);
    board.await_current();
    const auto compare = [&](const std::string& sql,
                             const std::optional<std::vector<Parameter>>& values = {}) {
      try {
        board.twin->same(sql, values);
      } catch (const std::runtime_error& difference) {
        BOOST_ERROR(difference.what());
      }
    };
    for (std::size_t i = 0; i < std::size(cases); ++i) {
      for (const char* comparison : {"=", ">", ">=", "<", "<="}) {
        const std::string count = fmt::format("SELECT COUNT(*) FROM t{} WHERE score {} ", i, comparison);
        for (const std::string& constant : cases[i].constants) {
          BOOST_TEST_INFO_SCOPE(flavor << ' ' << cases[i].type << ' ' << constant);
          compare(fmt::format("{}'{}'", count, constant));
          compare(count + "?", {{constant}});
          if (cases[i].constants == dates) continue;
          compare(count + constant);
          if (*comparison == '>') compare(fmt::format("{}1.004 AND score <= {}", count, constant));
          compare(count + "?", {{std::stod(constant)}});
          compare(count + "?", {{std::stol(constant)}});
        }
      }
    }
    BOOST_TEST(board.proxy.metric(answers_metric) > 100);
  }
}

BOOST_AUTO_TEST_CASE(ties_and_inexact_scores_go_to_the_server) {
  const RedisServer redis;
  Board board(
      with_game("CREATE TABLE p (id INT PRIMARY KEY, name TEXT, score BIGINT);"
                "INSERT INTO p VALUES (1, 'z', 5), (2, 'y', 7), (3, 'x', 7), (4, 'w', 9), (5, 'v', 1)"),
      redis.url(), ranking_of("p"));
  const std::string by_name = "SELECT id FROM p ORDER BY score DESC, name LIMIT ";
  BOOST_TEST(board.ranks(by_name + "0, 1"));
  BOOST_TEST(board.ranks(by_name + "3, 2"));
  for (const char* window : {"0, 2", "2, 2", "0, 5"}) BOOST_TEST(board.passes(by_name + window), window);

  const std::string top = "SELECT id, score FROM p ORDER BY score DESC, id LIMIT 3";
  board.twin->proxied.query("UPDATE p SET score = 9007199254740991 + id WHERE id < 3");
  BOOST_TEST(board.passes(top));
  BOOST_TEST(board.passes("SELECT COUNT(*) FROM p WHERE score > (SELECT score FROM p WHERE id = 1)"));
  BOOST_TEST(board.ranks("SELECT COUNT(*) FROM p"));
  board.twin->proxied.query("DELETE FROM p WHERE id < 3");
  BOOST_TEST(board.ranks(top));
  BOOST_TEST(board.ranks("SELECT COUNT(*) FROM p WHERE score >= ? AND score < ?", {{7.0, std::string("9")}}));
}

BOOST_AUTO_TEST_CASE(other_columns_are_read_by_key_once_each) {
  for (const Flavor flavor : flavors()) {
    BOOST_TEST_INFO_SCOPE(flavor);
    const RedisServer redis;
    Board board(with_game("CREATE TABLE p (id INT PRIMARY KEY, name TEXT, score INT);" +
                              insert_numbers("p", 1200, "CONCAT('é', i), i * 37 % 101"),
                          flavor),
                redis.url(), ranking_of("p"));
    const std::string page = "SELECT name AS id, q.score FROM game.p q ORDER BY score DESC, q.id LIMIT ";
    BOOST_TEST(board.ranks(page + "0, 150"));
    ReadLog reads(board.database);
    BOOST_TEST(board.ranks(page + "20, 120"));
    BOOST_TEST(reads.take().empty());

    board.twin->proxied.query("UPDATE p SET name = 'renamed' WHERE id = 30");
    BOOST_TEST(board.twin->same(page + "0, 150").value() == "renamed");
    BOOST_TEST(board.ranks(page + "0, 150"));
    const auto fetched = reads.take();
    BOOST_TEST_REQUIRE(!fetched.empty());
    BOOST_TEST(fetched[0].find("`id` = 30") != std::string::npos, fetched[0]);
    BOOST_TEST(board.passes(page + "0, 1001"));
    BOOST_TEST(board.ranks(page + "1100, 18446744073709551615"));
  }
}

BOOST_AUTO_TEST_CASE(keys_of_several_columns_and_text) {
  for (const Flavor flavor : flavors()) {
    BOOST_TEST_INFO_SCOPE(flavor);
    const RedisServer redis;
    Board board(
        with_game(
            "CREATE TABLE friends (uid INT, fuid INT, score INT, remark TEXT, PRIMARY KEY (uid, fuid));"
            "INSERT INTO friends VALUES (1, 2, 5, 'a'), (1, 10, 5, 'b'), (1, -3, 5, 'c'), (2, 2, 5, 'd');"
            "CREATE TABLE named (name VARCHAR(9) PRIMARY KEY, region CHAR(4), score INT);"
            "INSERT INTO named VALUES ('ann', 'eu', 1), ('Bo', 'eu', 2), ('cé', 'us', 3)",
            flavor),
        redis.url(), ranking_of("friends", "uid") + ranking_of("friends") + ranking_of("named", "region"));
    BOOST_TEST(board.ranks("SELECT * FROM friends WHERE uid = 1 ORDER BY score DESC, fuid LIMIT 2"));
    BOOST_TEST(board.ranks("SELECT * FROM friends ORDER BY score, uid DESC, fuid DESC LIMIT 3"));
    BOOST_TEST(
        board.ranks("SELECT COUNT(*) FROM friends WHERE uid = 1 AND score >= "
                    "(SELECT score FROM friends WHERE fuid = 404 AND uid = 1)"));

    const std::string in_eu = "SELECT name FROM named WHERE region = 'eu' ORDER BY score DESC";
    const auto rank_of = [](const char* name) {
      return fmt::format(
          "SELECT COUNT(*) FROM named WHERE region = 'eu' AND score > "
          "(SELECT score FROM named WHERE name = '{}' AND region = 'eu')",
          name);
    };
    BOOST_TEST(board.ranks(in_eu));
    BOOST_TEST(board.ranks(rank_of("ann")));
    BOOST_TEST(board.passes(rank_of("ANN")));
    BOOST_TEST(board.passes("SELECT COUNT(*) FROM named WHERE region = 'EU'"));
    BOOST_TEST(board.ranks("SELECT COUNT(*) FROM named WHERE region = 'asia'"));
    board.twin->proxied.query("DELETE FROM named WHERE score = 3");
    BOOST_TEST(board.ranks("SELECT COUNT(*) FROM named WHERE region = 'us'"));
    board.twin->proxied.query("INSERT INTO named VALUES ('di', 'éu', 4)");
    BOOST_TEST(board.passes(in_eu));
    board.twin->proxied.query("DELETE FROM named WHERE name = 'di'");
    BOOST_TEST(board.ranks(in_eu));
    board.twin->proxied.query("INSERT INTO named VALUES ('di', 'EU', 4)");
    BOOST_TEST(board.passes(in_eu));
  }
}

BOOST_AUTO_TEST_CASE(the_server_decides_who_may_read_a_ranking) {
  const RedisServer redis;
  Board board(
      with_game("CREATE TABLE p (id INT PRIMARY KEY, secret INT, score INT); INSERT INTO p VALUES (1, 2, 3);"
                "GRANT SELECT (id, score) ON game.p TO other"),
      redis.url(), ranking_of("p"));
  const std::string top = "SELECT id FROM game.p ORDER BY score, id LIMIT 1";
  const std::string secrets = "SELECT secret FROM game.p ORDER BY score, id LIMIT 1";
  BOOST_TEST(board.ranks(top));
  BOOST_TEST(board.ranks(secrets));

  Twin other(board.database, board.proxy, {.user = "other"});
  BOOST_TEST(!other.raises(answers_metric, top));
  BOOST_TEST(eventually([&] { return other.raises(answers_metric, top); }));
  for (int i = 0; i < 2; ++i) BOOST_TEST(other.same(secrets).text() == "error 1143");
  board.proxy.connect({.user = "admin"}).query("REVOKE SELECT (id, score) ON game.p FROM other");
  for (int i = 0; i < 2; ++i) BOOST_TEST(other.same(top).text() == "error 1142");
}

BOOST_AUTO_TEST_CASE(a_connection_keeps_its_own_view) {
  const RedisServer redis;
  Board board(
      with_game("CREATE TABLE p (id INT PRIMARY KEY, score INT); INSERT INTO p VALUES (1, 1), (2, 2)"),
      redis.url(), ranking_of("p"));
  Twin& twin = *board.twin;
  Client writer = board.proxy.connect({.schema = "game"});
  const std::string size = "SELECT COUNT(*) FROM p", all = "SELECT id FROM p ORDER BY score, id";
  BOOST_TEST(board.ranks(size));
  BOOST_TEST(board.passes("/* rowstash: skip */ " + size));
  for (const char* limit : {"", " LIMIT 1, 1", " LIMIT 5000, 1"}) {
    BOOST_TEST(board.ranks(all + limit));
    twin.same("SELECT FOUND_ROWS()");
  }

  twin.set("BEGIN");
  twin.same(size);
  writer.query("INSERT INTO p VALUES (3, 3)");
  BOOST_TEST(board.passes(size));
  twin.set("COMMIT; SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED");
  twin.set("BEGIN");
  BOOST_TEST(board.ranks(size));
  twin.proxied.query("DELETE FROM p");
  BOOST_TEST(twin.proxied.value(size) == "0");
  twin.set("ROLLBACK");

  twin.set("SET sql_select_limit = 1");
  BOOST_TEST(board.passes(all));
  twin.set("SET sql_select_limit = DEFAULT, character_set_results = utf16");
  BOOST_TEST(board.passes(all));
  twin.set("SET NAMES utf8mb4; CREATE TEMPORARY TABLE p (id INT, score INT)");
  BOOST_TEST(board.passes(size));
}

BOOST_AUTO_TEST_CASE(it_says_why_a_ranking_is_not_in_use) {
  const auto explains = [](Board& board, const std::string& sql, const std::string& words) {
    return eventually(
        [&] { return board.twin->proxied.text("ROWSTASH EXPLAIN " + sql).find(words) != std::string::npos; });
  };
  const std::string tables =
      "CREATE TABLE p (id INT PRIMARY KEY, score INT); CREATE TABLE keyless (score INT);"
      "CREATE TABLE fuzzy (id INT PRIMARY KEY, score FLOAT(5,2))";
  const RedisServer redis;
  Board board(with_game(tables), redis.url(), ranking_of("p") + ranking_of("keyless") + ranking_of("fuzzy"));
  BOOST_TEST(explains(board, "SELECT COUNT(*) FROM p", "ranking,a count by score;ranking_state,current"));
  BOOST_TEST(explains(board, "SELECT id FROM p ORDER BY score LIMIT 1", "ranking_ties"));
  BOOST_TEST(explains(board, "SELECT MAX(score) FROM p", "ranking,no: it is not a count or a page"));
  BOOST_TEST(explains(board, "SELECT COUNT(*) FROM keyless", "no primary key"));
  BOOST_TEST(explains(board, "SELECT COUNT(*) FROM fuzzy", "fixed scale"));
  BOOST_TEST(board.proxy.logs("game.keyless by score is not in use: the table has no primary key"));

  Board alone(board.database, "", ranking_of("p"));
  BOOST_TEST(alone.proxy.logs("rankings need Redis"));
  const Database& unlogged = shared_database(Flavor::mariadb, false);
  unlogged.fresh_schema("game").query(tables);
  Board blind(unlogged, redis.url(), ranking_of("p"));
  BOOST_TEST(blind.proxy.logs("rankings need the binary log"));
  BOOST_TEST(explains(blind, "SELECT COUNT(*) FROM p", "rankings need the binary log"));
  BOOST_TEST(blind.passes("SELECT COUNT(*) FROM p"));
}
