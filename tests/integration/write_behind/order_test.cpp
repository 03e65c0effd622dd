// What is seen, and in what order, by other statements, transactions, accounts and proxies.
#include <mysql.h>

#include <future>

#include "game.hpp"

using namespace rowstash::test;

namespace {

const std::string gold_of_red = "SELECT gold FROM teams WHERE id = 1";

void check_reads_through_both_proxies(Game& game) {
  Client writer = game.primed({add_gold(9, 0), add_event("first")});
  Client reader = Game::connect(game.second());
  const std::string total = "SELECT SUM(gold) FROM teams";
  BOOST_TEST(reader.value(total) == "200");
  BOOST_TEST(reader.value(gold_of_red) == "100");

  BOOST_TEST(writer.query(add_gold(1, 5)).affected == 1U);
  BOOST_TEST(writer.query(add_event("second")).insert_id == 2U);
  BOOST_TEST(reader.value(gold_of_red) == "105");
  BOOST_TEST(reader.execute("SELECT * FROM teams WHERE id = ?", {1}).text() == "1,red,105,0,1.5");
  BOOST_TEST(reader.text("SELECT * FROM events WHERE id = 2") == "2,second,0");
  BOOST_TEST(reader.value("SELECT gold FROM teams WHERE id = 2") == "100");
  BOOST_TEST(game.server.value(gold_of_red) == "100");
  BOOST_TEST(game.depth() == "2");

  // Each of these was cached before the worker's commit.
  for (int gold = 105; gold < 125; ++gold) {
    BOOST_TEST(reader.value(total) == std::to_string(gold + 100));
    BOOST_TEST(game.server.value(gold_of_red) == std::to_string(gold));
    BOOST_TEST(reader.value(gold_of_red) == std::to_string(gold));
    writer.query(add_gold(1, 1));
  }
}

}  // namespace

BOOST_AUTO_TEST_CASE(any_proxy_reads_what_is_queued_with_either_change_log) {
  on_each_server([](Flavor flavor) {
    Game game({.flavor = flavor});
    check_reads_through_both_proxies(game);
  });
  Game game({.binlog = false});
  check_reads_through_both_proxies(game);
}

BOOST_AUTO_TEST_CASE(reads_that_hide_the_table_wait_for_the_queue) {
  on_each_server([](Flavor flavor) {
    Game game({.flavor = flavor});
    game.server.query("CREATE VIEW red AS " + gold_of_red);
    game.server.query("CREATE FUNCTION red_gold() RETURNS INT RETURN (" + gold_of_red + ")");
    game.server.query("CREATE PROCEDURE show_red() " + gold_of_red);
    game.server.query("CREATE TRIGGER notes AFTER UPDATE ON other FOR EACH ROW SET @g = (" + gold_of_red +
                      ")");
    Client app = game.primed({add_gold(9, 0)});
    int gold = 100;
    for (const std::vector<std::string>& steps :
         std::vector<std::vector<std::string>>{{"SELECT * FROM red"},
                                               {"SELECT red_gold()"},
                                               {"CALL show_red()"},
                                               {"SELECT gold FROM other JOIN teams USING (id)"},
                                               {"SELECT gold, RAND() FROM teams WHERE id = 1"},
                                               {gold_of_red + "; SELECT 1"},
                                               {"SET @g = (" + gold_of_red + ")", "SELECT @g"},
                                               {"DO @g := (" + gold_of_red + ")", "SELECT @g"},
                                               {"UPDATE other SET id = 1", "SELECT @g"},
                                               {"PREPARE s FROM '" + gold_of_red + "'", "EXECUTE s"},
                                               {"EXECUTE s"}}) {
      BOOST_TEST_INFO_SCOPE(steps.front());
      app.query(add_gold(1, 1));
      Result last;
      for (const std::string& step : steps) last = app.query(step);
      BOOST_TEST(last.value() == std::to_string(++gold));
    }
    BOOST_TEST(game.first().metric("rowstash_queue_accepted_total") >= 9);
  });
}

BOOST_AUTO_TEST_CASE(a_transaction_sees_what_was_queued_and_later_writes_follow_it) {
  on_each_server([](Flavor flavor) {
    Game game({.flavor = flavor});
    const std::string spend = "UPDATE teams SET gold = gold - 50 WHERE id = 1 AND gold >= 50";
    Client app = game.primed({spend});
    Client clerk = Game::connect(game.second());
    BOOST_TEST(app.query(spend).affected == 1U);
    clerk.query("BEGIN");
    clerk.query("SELECT * FROM other");
    BOOST_TEST(clerk.value(gold_of_red) == "0");
    clerk.query("COMMIT");

    const std::vector<std::vector<std::string>> ways = {
        {"BEGIN", gold_of_red + " FOR UPDATE", "COMMIT"},
        {"SET autocommit = 0", "UPDATE teams SET version = 1 WHERE id = 1", "SET autocommit = 1"},
        {"DO 0", "LOCK TABLES teams WRITE", "UNLOCK TABLES"}};
    for (const auto& way : ways) {
      BOOST_TEST_INFO_SCOPE(way[1]);
      clerk.query(way[0]);
      clerk.query(way[1]);
      auto spent = std::async(std::launch::async, [&] { return app.query(spend).affected; });
      BOOST_TEST((spent.wait_for(std::chrono::milliseconds(100)) == std::future_status::timeout));
      clerk.query("UPDATE teams SET gold = 50 WHERE id = 1");
      clerk.query(way[2]);
      BOOST_TEST(spent.get() == 1U);
      BOOST_TEST(clerk.value(gold_of_red) == "0");
    }

    clerk.query("BEGIN");
    clerk.query("UPDATE teams SET gold = 500");
    clerk = Game::connect(game.second());
    BOOST_TEST(app.query(spend).affected == 0U);
  });
}

BOOST_AUTO_TEST_CASE(a_transaction_that_locks_a_parent_row_does_not_block_the_worker) {
  on_each_server([](Flavor flavor) {
    Game game({.flavor = flavor, .settings = "interval = '0s'"});
    game.server.query("CREATE TABLE members (team INT, FOREIGN KEY (team) REFERENCES teams (id))");
    Client app = game.primed({add_gold(9, 0)});
    Client clerk = Game::connect(game.first());
    clerk.query("BEGIN");
    clerk.query("INSERT INTO members VALUES (1)");
    auto added = std::async(std::launch::async, [&] { app.query(add_gold(1, 1)); });
    BOOST_TEST((added.wait_for(std::chrono::milliseconds(100)) == std::future_status::timeout));
    BOOST_TEST(clerk.value(gold_of_red) == "100");
    clerk.query("COMMIT");
    added.get();
    BOOST_TEST(clerk.value(gold_of_red) == "101");
  });
}

BOOST_AUTO_TEST_CASE(concurrent_writers_keep_each_others_fields_and_are_merged) {
  on_each_server([](Flavor flavor) {
    Game game({.flavor = flavor});
    const std::string raise = "UPDATE teams SET version = version + 1 WHERE id = 1";
    Client one = game.primed({add_gold(1, 1)}), other = Game::connect(game.second());
    other.query(raise);
    const auto updates = [&] {
      return std::stoi(game.server.query("SHOW GLOBAL STATUS LIKE 'Com_update'").rows[0][1]);
    };
    const int before = updates();
    auto raised = std::async(std::launch::async, [&] {
      for (int i = 0; i < 200; ++i) other.query(raise);
    });
    for (int i = 0; i < 200; ++i) one.query(add_gold(1, 1));
    raised.get();
    BOOST_TEST(game.depth() == "400");
    BOOST_TEST(eventually([&] { return game.second().metric("rowstash_queue_depth") == 400; }));
    BOOST_TEST(game.second().metric("rowstash_queue_age_seconds") > 0);
    game.queue("FLUSH");
    BOOST_TEST(game.server.text("SELECT gold, version FROM teams WHERE id = 1") == "301,201");
    BOOST_TEST(updates() - before == 2);  // The row, and the position.
  });
}

BOOST_AUTO_TEST_CASE(the_server_decides_who_may_write_and_read) {
  on_each_server([](Flavor flavor) {
    Game game({.flavor = flavor});
    game.server.query(
        "DROP USER IF EXISTS cashier; CREATE USER cashier IDENTIFIED BY 'secret';"
        "GRANT SELECT (id, gold), UPDATE (gold) ON game.teams TO cashier");
    game.database.connect({.user = "cashier", .tls = flavor == Flavor::mysql});
    const std::string rename = "UPDATE teams SET name = 'mine' WHERE id = 1";
    Client app = game.primed({add_gold(9, 0), rename});
    Client cashier = Game::connect(game.first(), "cashier");

    cashier.query(add_gold(1, 1));
    BOOST_TEST(game.server.value(gold_of_red) == "101");
    BOOST_TEST(cashier.error_of(rename) == 1143U);
    BOOST_TEST(cashier.error_of(rename) == 1143U);
    cashier.query(add_gold(1, 1));
    BOOST_TEST(game.depth() == "1");
    BOOST_TEST(cashier.value(gold_of_red) == "102");
    BOOST_TEST(app.value("SELECT name FROM teams WHERE id = 1") == "mine");
    BOOST_TEST(cashier.error_of("SELECT name FROM teams WHERE id = 1") == 1143U);
    BOOST_TEST(cashier.error_of("ROWSTASH QUEUE") != 0U);

    app.query("REVOKE UPDATE (gold) ON game.teams FROM cashier");
    BOOST_TEST(cashier.error_of(add_gold(1, 1)) == 1142U);
    BOOST_TEST(Game::connect(game.first(), "cashier").error_of(add_gold(1, 1)) == 1142U);
  });
}

BOOST_AUTO_TEST_CASE(a_connections_own_state_is_honoured) {
  on_each_server([](Flavor flavor) {
    Game game({.flavor = flavor});
    Client app = game.primed({add_gold(9, 0), add_event("first")});
    BOOST_TEST(app.query(add_gold(1, 0)).affected == 0U);
    Client counting = game.first().connect({.schema = "game", .flags = CLIENT_FOUND_ROWS});
    for (int i = 0; i < 2; ++i) BOOST_TEST(counting.query(add_gold(1, 0)).affected == 1U);

    app.query("SET SESSION TRANSACTION READ ONLY");
    BOOST_TEST(app.error_of(add_gold(1, 1)) == 1792U);
    app.query("SET SESSION TRANSACTION READ WRITE");
    app.query("SET auto_increment_increment = 10");
    BOOST_TEST(app.query(add_event("tenth")).insert_id == 11U);
    app.query("SET auto_increment_increment = 1");
    app.query("SET insert_id = 50");
    BOOST_TEST(app.query(add_event("chosen")).insert_id == 50U);
    BOOST_TEST(app.query(add_event("next")).insert_id == 51U);
    app.query("BEGIN");
    app.query(add_gold(1, 1));
    app.query("ROLLBACK");
    app.query("CREATE TEMPORARY TABLE teams (id INT PRIMARY KEY, gold INT) SELECT 1 id, 0 gold");
    app.query(add_gold(1, 1));
    BOOST_TEST(app.value(gold_of_red) == "1");
    BOOST_TEST(counting.value(gold_of_red) == "100");
  });
}

BOOST_AUTO_TEST_CASE(no_hash_or_key_counter_outlives_ddl) {
  on_each_server([](Flavor flavor) {
    Game game({.flavor = flavor});
    Client app = game.primed({add_gold(9, 0), add_event("first")});
    app.query(add_gold(1, 20));
    BOOST_TEST(app.query(add_event("second")).insert_id == 2U);
    app.query("ALTER TABLE teams MODIFY gold TINYINT NOT NULL");
    BOOST_TEST(app.query(add_gold(1, 7)).affected == 1U);
    BOOST_TEST(app.error_of(add_gold(1, 1)) == 1264U);
    app.query("TRUNCATE events");
    const auto has_catalog = [&] {
      return !contains(app.text("ROWSTASH EXPLAIN SELECT * FROM other"), "write_behind");
    };
    BOOST_TEST(eventually(has_catalog));
    for (const unsigned id : {1U, 2U, 3U}) BOOST_TEST(app.query(add_event("again")).insert_id == id);
    app.query("DELETE FROM events WHERE id = 3");
    BOOST_TEST(app.query(add_event("later")).insert_id == 4U);
    for (const unsigned id : {20U, 30U, 10U})
      BOOST_TEST(app.query("INSERT INTO events VALUES (" + std::to_string(id) + ", 'given', 0)").insert_id ==
                 id);
    BOOST_TEST(game.depth() == "2");
    BOOST_TEST(app.value("SELECT LAST_INSERT_ID()") == "4");
    BOOST_TEST(app.query(add_event("last")).insert_id == 31U);
    BOOST_TEST(game.queue("FLUSH").rows[0][2] == "0");
  });
}

BOOST_AUTO_TEST_CASE(a_fence_lasts_as_long_as_its_transaction_even_if_redis_forgets_it) {
  Game game;
  Client clerk = game.primed({"BEGIN", "UPDATE teams SET gold = 0 WHERE id = 1"});
  const std::string fences = game.key("fences:game.teams");
  const auto is_up = [&] { return game.redis.command({"HLEN", fences}).integer == 1; };
  BOOST_TEST(is_up());
  game.redis.command({"DEL", fences});
  BOOST_TEST(eventually(is_up));
  clerk.reset();
  BOOST_TEST(!is_up());
}

BOOST_AUTO_TEST_CASE(explain_says_why_a_statement_is_not_queued) {
  Game game;
  Client admin = Game::connect(game.first(), "admin");
  const auto says = [&](const std::string& sql, const std::string& part) {
    return contains(admin.text("ROWSTASH EXPLAIN " + sql), part);
  };
  BOOST_TEST(says(add_gold(1, 1), "queued, once"));
  BOOST_TEST(says(gold_of_red, "without waiting"));
  BOOST_TEST(says("UPDATE teams SET rating = 2 WHERE id = 1", "might refuse a value"));
  BOOST_TEST(!says("SELECT * FROM other", "write_behind"));
}

BOOST_AUTO_TEST_CASE(a_long_queue_of_large_changes_is_applied_in_order_on_a_cluster) {
  Game game({.sql = "CREATE TABLE notes (id INT AUTO_INCREMENT PRIMARY KEY, a TEXT, b TEXT, c TEXT)",
             .tables = {"notes"},
             .redis_flags = {"--cluster-enabled", "yes", "--cluster-port", std::to_string(free_port())}});
  game.redis.command({"CLUSTER", "ADDSLOTSRANGE", "0", "16383"});
  BOOST_TEST_REQUIRE(eventually([&] {
    return contains(game.redis.command({"CLUSTER", "INFO"}).text, "state:ok");
  }));
  Client app = Game::connect(game.first());
  Statement insert = app.prepare("INSERT INTO notes (a, b, c) VALUES (?, ?, ?)");
  Statement update = app.prepare("UPDATE notes SET a = ? WHERE id = ?");
  const std::string large(16'000, 'x');
  for (int id = 1; id <= 250; ++id) {
    insert.execute({large, large, large});
    update.execute({std::to_string(id), 1});
  }
  BOOST_TEST(game.depth() == "498");
  BOOST_TEST(app.text("SELECT COUNT(*), MIN(a), SUM(LENGTH(c)) FROM notes") == "250,250,4000000");
  BOOST_TEST(game.first().metric("rowstash_queue_commits_total") == 2);
}
