// What the server holds for a transaction, where its status flags do not show it.
#include "shop.hpp"
#include "support/needs.hpp"

namespace rowstash::test {

BOOST_AUTO_TEST_SUITE(transactions)

BOOST_AUTO_TEST_CASE(a_first_savepoint_outlasts_a_cached_read) {
  for (const Flavor flavor : flavors()) {
    for (const int pool : {0, 1}) {
      Shop shop(flavor, pool);
      Client client = shop.connect();
      for (const std::string level : {"READ COMMITTED", "REPEATABLE READ"}) {
        client.query("SET autocommit = 1");
        client.query("SET SESSION TRANSACTION ISOLATION LEVEL " + level);
        BOOST_TEST_REQUIRE(shop.becomes_hit(client, "SELECT v FROM t"));
        client.query("SET autocommit = 0");
        client.query("SAVEPOINT s");
        BOOST_TEST(client.text("SELECT v FROM t") == "10");
        client.query("INSERT INTO t (v) VALUES (20)");
        BOOST_TEST(client.error_of("ROLLBACK TO s") == 0U, flavor << ", " << level << ", pool " << pool);
        client.query("COMMIT");
        BOOST_TEST(shop.admin.text("SELECT v FROM t") == "10");
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(savepoints_after_a_cached_read_are_not_logged) {
  Shop shop(Flavor::mariadb, 0);
  Client client = shop.connect();
  BOOST_TEST_REQUIRE(shop.becomes_hit(client, "SELECT v FROM t"));
  const auto nest = [&](const char* work) {
    for (const char* sql : {"BEGIN", "SELECT v FROM t", "SAVEPOINT s", work, "RELEASE SAVEPOINT s", "COMMIT"})
      client.query(sql);
  };
  nest("SELECT SQL_NO_CACHE id FROM t");
  BOOST_TEST(client.value("SELECT @@last_gtid") == "");
  nest("UPDATE t SET v = 11");
  BOOST_TEST(shop.admin.text("SELECT v FROM t") == "11");
}

BOOST_AUTO_TEST_CASE(warnings_outlast_a_begin_that_is_owed) {
  Shop shop(Flavor::mariadb, 0);
  Client client = shop.connect(), direct = shop.database.connect({.schema = "shop"});
  for (int round = 0; round < 3; ++round) {
    for (Client* one : {&client, &direct})
      for (const char* sql : {"ROLLBACK", "SELECT SQL_NO_CACHE v / 0, 'z' + 0 FROM t", "BEGIN"})
        one->query(sql);
    BOOST_TEST(client.text("SHOW WARNINGS") == direct.text("SHOW WARNINGS"));
  }
}

BOOST_AUTO_TEST_CASE(a_list_that_cannot_be_raised_again_outlasts_a_call_that_uses_no_table) {
  Shop shop(Flavor::mariadb, 1);
  shop.admin.query("CREATE PROCEDURE idle() DO 1; CREATE PROCEDURE busy() DO (SELECT MAX(v) FROM t)");
  Client direct = shop.database.connect({.schema = "shop"}), neighbour = shop.connect();
  for (const char* call : {"CALL idle()", "CALL busy()"}) {
    for (const char* question : {"SHOW WARNINGS", "SELECT @@warning_count, @@error_count"}) {
      Client client = shop.connect();
      // It has a warning and then an error.
      for (Client* one : {&client, &direct})
        BOOST_TEST(one->error_of("SELECT 'z' + v, (SELECT 1 UNION SELECT v) FROM t") == 1242U);
      neighbour.query("DELETE FROM t WHERE id = 0");
      for (Client* one : {&client, &direct}) one->query(call);
      BOOST_TEST(client.text(question) == direct.text(question), call << ", " << question);
    }
  }
}

BOOST_AUTO_TEST_CASE(savepoints_before_any_work_follow_the_client) {
  for (const Flavor flavor : flavors()) {
    Shop shop(flavor, 1);
    Client client = shop.connect(), neighbour = shop.connect();
    for (const char* sql : {"SET autocommit = 0", "SAVEPOINT a", "SAVEPOINT b"}) client.query(sql);
    neighbour.query("INSERT INTO t (v) VALUES (20)");
    for (const char* sql : {"DELETE FROM t", "ROLLBACK TO b", "ROLLBACK TO a", "COMMIT"}) client.query(sql);
    BOOST_TEST(shop.admin.text("SELECT v FROM t ORDER BY id") == "10;20");
  }
}

BOOST_AUTO_TEST_CASE(savepoints_outlast_the_reading_of_a_sequences_last_value) {
  Shop shop(Flavor::mariadb, 1);
  shop.admin.query("CREATE SEQUENCE numbers");
  Client client = shop.connect(), neighbour = shop.connect();
  BOOST_TEST_REQUIRE(shop.becomes_hit(neighbour, "SELECT v FROM t"));
  for (const char* sql :
       {"SET autocommit = 0", "SELECT NEXTVAL(numbers)", "ROLLBACK", "SAVEPOINT a", "SAVEPOINT b"})
    client.query(sql);
  neighbour.query("INSERT INTO t (v) VALUES (20)");
  for (const char* sql : {"DELETE FROM t", "ROLLBACK TO b", "ROLLBACK TO a", "COMMIT"}) client.query(sql);
  BOOST_TEST(shop.admin.text("SELECT v FROM t ORDER BY id") == "10;20");
}

BOOST_AUTO_TEST_CASE(a_rollback_to_before_the_first_read_gives_a_new_snapshot) {
  for (const Flavor flavor : flavors()) {
    Shop shop(flavor, 0);
    Client client = shop.connect(), writer = shop.connect();
    Client direct = shop.database.connect({.schema = "shop"});
    BOOST_TEST_REQUIRE(shop.becomes_hit(client, "SELECT v FROM t"));
    for (Client* one : {&client, &direct})
      for (const char* sql : {"BEGIN", "SAVEPOINT s", "SELECT v FROM t", "ROLLBACK TO s"}) one->query(sql);
    writer.query("UPDATE t SET v = 11");
    BOOST_TEST(client.text("SELECT v FROM t") == direct.text("SELECT v FROM t"));
  }
}

BOOST_AUTO_TEST_CASE(a_commit_frees_what_the_flags_did_not_show) {
  for (const Flavor flavor : flavors()) {
    for (const int pool : {0, 1}) {
      Shop shop(flavor, pool);
      shop.admin.query(
          "CREATE TABLE m (n INT) ENGINE = MEMORY; CREATE FUNCTION f() RETURNS INT NO SQL RETURN 1");
      shop.admin.query("SET lock_wait_timeout = 1");
      Client client = shop.connect();
      for (const char* sql : {"SET autocommit = 0", "COMMIT", "COMMIT", "SELECT n, f() FROM m", "COMMIT"})
        client.query(sql);
      BOOST_TEST(shop.admin.error_of("TRUNCATE m; DROP FUNCTION f") == 0U, flavor << ", pool " << pool);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_statement_that_the_server_lacks_is_reset_under_lock_tables) {
  for (const Flavor flavor : flavors()) {
    Shop shop(flavor, 1);
    Client client = shop.connect(), neighbour = shop.connect();
    Statement read = client.prepare("SELECT v FROM t WHERE id = ?");
    neighbour.execute("SELECT v FROM t WHERE id = ?", {std::int64_t{1}});
    for (const Row& row :
         shop.admin.query("SELECT id FROM information_schema.processlist WHERE user = 'app'").rows)
      shop.admin.query("KILL " + row[0]);
    BOOST_TEST_REQUIRE(eventually([&] { return client.error_of("LOCK TABLES other.t READ") == 0; }));
    BOOST_TEST(mysql_stmt_reset(read.handle()) == 0);
    client.query("UNLOCK TABLES");
    BOOST_TEST(read.execute({std::int64_t{1}}).value() == "10");
  }
}

BOOST_AUTO_TEST_CASE(a_reset_closes_a_handler) {
  for (const int pool : {0, 1}) {
    Shop shop(Flavor::mariadb, pool);
    Client client = shop.connect();
    for (int i = 0; i < 3; ++i) {
      BOOST_TEST(client.error_of("HANDLER t OPEN") == 0U);
      client.reset();
      BOOST_TEST(shop.admin.error_of("SET lock_wait_timeout = 1; LOCK TABLES t WRITE; UNLOCK TABLES") == 0U);
    }
  }
}

BOOST_AUTO_TEST_CASE(both_counts_are_right_after_a_hit_and_a_write) {
  for (const Flavor flavor : flavors()) {
    Shop shop(flavor, 0);
    shop.admin.query("INSERT INTO t (v) VALUES (20), (30); INSERT INTO other.t (v) VALUES (1)");
    Client client = shop.connect(), direct = shop.database.connect({.schema = "shop"});
    const std::string both = "SELECT ROW_COUNT(), FOUND_ROWS()";
    const auto compare = [&](const std::string& sql, bool is_prepared) {
      BOOST_TEST_REQUIRE(shop.becomes_hit(client, "SELECT v FROM t"));
      const auto answer_on = [&](Client& one) {
        for (const char* step :
             {"SELECT RAND()", "SELECT v FROM t", "INSERT INTO other.t (v) VALUES (1), (2)"})
          one.query(step);
        return (is_prepared ? one.execute(sql) : one.query(sql)).text();
      };
      BOOST_TEST(answer_on(client) == answer_on(direct), flavor << ": " << sql);
    };
    compare(both, true);
    compare(both + "; DO 1", false);
    if (flavor == Flavor::mariadb) {
      compare("EXECUTE IMMEDIATE '" + both + '\'', false);
      client.reset();
    }
    client.query("CREATE PROCEDURE counts() " + both);
    compare("CALL counts()", false);
  }
}

BOOST_AUTO_TEST_CASE(no_rows_stay_found_when_the_count_of_one_is_put_back, *needs_mysql()) {
  Shop shop(Flavor::mysql, 1);
  Client client = shop.connect(), neighbour = shop.connect();
  for (const char* sql : {"GET DIAGNOSTICS @n = ROW_COUNT", "EXECUTE unknown"}) {
    client.reset();
    client.query("SELECT v FROM t WHERE id = 0");
    client.query("INSERT INTO t (v) VALUES (1)");
    neighbour.query("INSERT INTO t (v) VALUES (2), (3)");
    client.error_of(sql);
    BOOST_TEST(client.value("SELECT FOUND_ROWS()") == "0", sql);
  }
}

BOOST_AUTO_TEST_CASE(putting_the_counts_back_leaves_no_warning) {
  Shop shop(Flavor::mariadb, 0);
  Client client = shop.connect();
  BOOST_TEST_REQUIRE(shop.becomes_hit(client, "SELECT v FROM t"));
  client.query("INSERT INTO other.t (v) VALUES (1), (2)");
  BOOST_TEST(client.query("EXECUTE IMMEDIATE CONCAT('DO ', 1)").warnings == 0U);
  BOOST_TEST(client.value("SELECT @@warning_count") == "0");
}

BOOST_AUTO_TEST_CASE(turning_autocommit_on_drops_a_savepoint_though_no_flag_changes, *needs_mysql()) {
  Database database({.flavor = Flavor::mysql, .flags = {"--autocommit=0"}});
  Shop shop(database, 1);
  shop.admin.query("COMMIT");
  Client client = shop.connect(), other = shop.connect();
  client.query("SAVEPOINT s");
  client.query("SET autocommit = 1");
  other.query("DO RAND()");
  client.query("DO RAND()");
  BOOST_TEST(client.error_of("ROLLBACK TO s") == 1305U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::test
