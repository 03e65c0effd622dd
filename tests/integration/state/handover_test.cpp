// A pooled connection that passes from one client to the next.
#include "shop.hpp"

namespace rowstash::test {

BOOST_AUTO_TEST_SUITE(handover)

// The kill is sent without waiting for its reply, so that it lands at any point of the borrowing.
BOOST_AUTO_TEST_CASE(a_killed_borrower_stays_in_its_own_schema) {
  for (const Flavor flavor : flavors()) {
    Shop shop(flavor, 1);
    Client victim = shop.connect(), neighbour = shop.connect("other"), killer = shop.connect("other");
    const std::string kill = "KILL QUERY " + std::to_string(victim.id());
    for (int i = 0; i < 300; ++i) {
      neighbour.query("UPDATE shop.t SET v = v + 1 WHERE id = 1");
      BOOST_TEST_REQUIRE(mysql_send_query(killer.handle(), kill.data(), kill.size()) == 0);
      victim.error_of("SELECT v FROM t WHERE id = 1");
      BOOST_TEST_REQUIRE(mysql_read_query_result(killer.handle()) == 0);
      victim.query("INSERT INTO t (v) VALUES (0)");
    }
    BOOST_TEST(shop.admin.value("SELECT COUNT(*) FROM other.t") == "0", flavor);
  }
}

BOOST_AUTO_TEST_CASE(a_connection_that_was_opened_during_the_wait_brings_no_schema) {
  for (const Flavor flavor : flavors()) {
    Shop shop(flavor, 1);
    Client first = shop.connect(), homeless = shop.connect("");
    std::optional<Client> tied = shop.connect();
    tied->query("SET @a = 1");
    const std::string write = "UPDATE t SET v = v + 1";
    double waiters = 0;
    for (Client* client : {&first, &homeless}) {
      BOOST_TEST_REQUIRE(mysql_send_query(client->handle(), write.data(), write.size()) == 0);
      ++waiters;
      BOOST_TEST_REQUIRE(eventually([&] { return shop.proxy.metric("rowstash_pool_waiters") == waiters; }));
    }
    tied.reset();
    for (Client* client : {&first, &homeless}) mysql_read_query_result(client->handle());
    BOOST_TEST(mysql_errno(homeless.handle()) == 1046U, flavor);
    BOOST_TEST(shop.admin.value("SELECT v FROM t") == "11", flavor);
  }
}

BOOST_AUTO_TEST_CASE(a_kill_inside_a_transaction_holds_up_no_other_kill) {
  Shop shop(Flavor::mariadb, 2);
  Client victim = shop.connect(), inside = shop.connect(), outside = shop.connect();
  const std::string kill = "KILL QUERY " + std::to_string(victim.id());
  // The second BEGIN is answered by the proxy, so it is the KILL that borrows a connection.
  for (const char* sql : {"BEGIN", "COMMIT", "BEGIN"}) inside.query(sql);
  inside.query(kill);
  BOOST_TEST(outside.error_of(kill) == 0U);
}

BOOST_AUTO_TEST_CASE(fetching_the_insert_id_leaves_the_clients_flags_alone) {
  for (const Flavor flavor : flavors()) {
    Shop shop(flavor, 1);
    Client client = shop.connect(), neighbour = shop.connect();
    for (int i = 0; i < 3; ++i) {
      client.query("SET autocommit = 0");
      client.query("INSERT INTO t (v) VALUES (1)");
      client.query("COMMIT");
      client.query("SET autocommit = 1");
      neighbour.query("DO RAND()");
      client.ping();
      BOOST_TEST((client.status() & SERVER_STATUS_AUTOCOMMIT) != 0U, flavor);
    }
  }
}

// Without a binary log, the catalog does not hear of the trigger in time.
BOOST_AUTO_TEST_CASE(the_servers_tracker_shows_what_an_unknown_trigger_has_set) {
  for (const Flavor flavor : flavors()) {
    Shop shop(shared_database(flavor, false), 1, "300ms");
    Client client = shop.connect(), neighbour = shop.connect();
    BOOST_TEST_REQUIRE(shop.becomes_hit(client, "SELECT v FROM t"));
    shop.admin.query("CREATE TRIGGER note AFTER UPDATE ON t FOR EACH ROW SET @seen = NEW.v");
    client.query("UPDATE t SET v = 7");
    BOOST_TEST(neighbour.error_of("SELECT @seen") == 1105U, flavor);
    BOOST_TEST(client.text("SELECT @seen, @@session_track_state_change") == "7,0");
  }
}

BOOST_AUTO_TEST_CASE(a_tie_from_doubt_ends_unless_the_new_catalog_bears_it_out) {
  for (const Flavor flavor : flavors()) {
    Shop shop(flavor, 1);
    Client client = shop.connect(), neighbour = shop.connect();
    Client admin = shop.proxy.connect({.user = "admin", .schema = "shop"});
    admin.query("CREATE TRIGGER plain BEFORE UPDATE ON t FOR EACH ROW SET NEW.v = NEW.v + 1");
    client.query("UPDATE t SET v = 7");
    BOOST_TEST(neighbour.error_of("DO RAND()") == 0U, flavor);
    // No tracker reports this form.
    admin.query("CREATE TRIGGER note AFTER UPDATE ON t FOR EACH ROW DO @seen := NEW.v");
    client.query("UPDATE t SET v = 7");
    BOOST_TEST(
        eventually([&] { return shop.proxy.metric("rowstash_pool_tied_connections", "variables") == 1; }));
    BOOST_TEST(client.value("SELECT @seen") == "8");
  }
}

BOOST_AUTO_TEST_CASE(a_new_view_in_another_schema_ties_only_until_it_is_loaded) {
  Shop shop(Flavor::mariadb, 1);
  Client admin = shop.proxy.connect({.user = "admin"}), client = shop.connect(), neighbour = shop.connect();
  BOOST_TEST_REQUIRE(shop.becomes_hit(client, "SELECT v FROM t"));
  for (int i = 0; i < 10; ++i) {
    const std::string name = "other.v" + std::to_string(i);
    admin.query("CREATE VIEW " + name + " AS SELECT v FROM shop.t");
    client.query("SELECT v FROM " + name);
    BOOST_TEST_REQUIRE(neighbour.error_of("DO RAND()") == 0U);
  }
}

BOOST_AUTO_TEST_CASE(last_values_are_each_clients_own) {
  Shop shop(Flavor::mariadb, 1);
  shop.proxy.connect({.user = "admin"}).query("CREATE SEQUENCE shop.s");
  Client one = shop.connect(), other = shop.connect(), third = shop.connect();
  BOOST_TEST_REQUIRE(shop.becomes_hit(one, "SELECT v FROM t"));
  BOOST_TEST(one.value("SELECT NEXT VALUE FOR s") == "1");
  BOOST_TEST(other.value("SELECT NEXTVAL(s)") == "2");
  other.query("UPDATE t SET v = 0");
  const std::string read = "SELECT PREVIOUS VALUE FOR s, @@last_gtid = ''";
  BOOST_TEST(third.text(read) == "NULL,1");
  BOOST_TEST(one.query(read).rows.at(0).at(0) == "1");
  BOOST_TEST(other.text(read) == "2,0");
  BOOST_TEST(third.query(read).columns == shop.admin.query(read).columns);
}

BOOST_AUTO_TEST_CASE(a_sequence_that_the_catalog_lacks_ties_only_until_it_is_loaded) {
  Shop shop(Flavor::mariadb, 1);
  Client admin = shop.proxy.connect({.user = "admin"}), one = shop.connect(), other = shop.connect();
  BOOST_TEST_REQUIRE(shop.becomes_hit(one, "SELECT v FROM t"));
  for (int i = 0; i < 10; ++i) {
    const std::string name = "shop.s" + std::to_string(i);
    admin.query("CREATE SEQUENCE " + name);
    BOOST_TEST(one.value("SELECT NEXT VALUE FOR " + name) == "1");
    BOOST_TEST(other.value("SELECT NEXT VALUE FOR " + name) == "2");
  }
}

BOOST_AUTO_TEST_CASE(a_client_outlasts_a_wait_in_vain_with_long_data_or_a_long_command) {
  Shop shop(shared_database(), 1, "200ms");
  Client client = shop.connect(), holder = shop.connect();
  Statement update = client.prepare("UPDATE t SET v = ?");
  holder.query("BEGIN; DO RAND()");
  MYSQL_BIND piece{.buffer_type = MYSQL_TYPE_STRING};
  BOOST_TEST_REQUIRE(!mysql_stmt_bind_param(update.handle(), &piece));
  for (int i = 0; i < 2; ++i) BOOST_TEST_REQUIRE(!mysql_stmt_send_long_data(update.handle(), 0, "3", 1));
  holder.query("DO SLEEP(0.5)");
  BOOST_TEST(client.error_of("DO '" + std::string(17 << 20, 'x') + '\'') == 1105U);
  holder.query("COMMIT");
  // The pieces are lost, so the execute must fail even though a connection is free by now.
  BOOST_TEST(mysql_stmt_execute(update.handle()) != 0);
  BOOST_TEST(mysql_stmt_errno(update.handle()) == 1105U);
  BOOST_TEST(client.value("SELECT SQL_NO_CACHE v FROM t") == "10");
}

BOOST_AUTO_TEST_CASE(a_client_that_reads_nothing_frees_the_pool_after_its_net_write_timeout) {
  Shop shop(shared_database(), 1, "20s");
  Client reader = shop.connect(), neighbour = shop.connect();
  reader.query("SET net_write_timeout = 1");
  const std::string large = "SELECT SQL_NO_CACHE REPEAT('x', 100000) FROM seq_1_to_1000";
  BOOST_TEST_REQUIRE(mysql_real_query(reader.handle(), large.data(), large.size()) == 0);
  BOOST_TEST(neighbour.error_of("DO RAND()") == 0U);
}

BOOST_AUTO_TEST_CASE(a_temporary_table_that_comes_and_goes_while_the_catalog_loads_leaves_no_tie) {
  Shop shop(shared_database(), 1);
  Client admin = shop.proxy.connect({.user = "admin"}), one = shop.connect(), other = shop.connect();
  for (int i = 0; i < 5; ++i) {
    admin.query("FLUSH PRIVILEGES");
    for (const char* sql : {"CREATE TEMPORARY TABLE scratch (v INT)", "DROP TEMPORARY TABLE scratch"})
      one.query(sql);
    BOOST_TEST_REQUIRE(other.error_of("DO RAND()") == 0U);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::test
