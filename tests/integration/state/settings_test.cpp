// Settings as values: what follows a client, and what cannot reach it.
#include <thread>

#include "session/transition.hpp"
#include "shop.hpp"
#include "support/forwarder.hpp"

namespace rowstash::test {

BOOST_AUTO_TEST_SUITE(settings)

BOOST_AUTO_TEST_CASE(the_server_takes_back_the_value_of_every_carried_variable) {
  for (const Flavor flavor : flavors()) {
    Client admin = shared_database(flavor).admin();
    std::size_t count = 0;
    for (const session::CarriedVariable& variable : session::carried_variables()) {
      const std::string name(variable.name), read = "SELECT CONCAT(@@SESSION." + name + ')';
      if (admin.error_of(read) != 0) continue;
      const Result before = admin.query(read);
      const std::string value = before.value() == "NULL" ? "NULL" : session::literal_of(before.value());
      BOOST_TEST_INFO_SCOPE(flavor << ", " << name << " = " << value);
      BOOST_TEST(admin.error_of("SET SESSION " + name + " = " + value) == 0U);
      BOOST_TEST(admin.value(read) == before.value());
      ++count;
    }
    BOOST_TEST(count > 100U);
  }
}

BOOST_AUTO_TEST_CASE(clients_with_other_variables_share_a_connection_without_logins) {
  for (const Flavor flavor : flavors()) {
    Shop shop(flavor, 1);
    Client one = shop.connect(), other = shop.connect();
    one.query("SET optimizer_switch = 'derived_merge=off'; SET optimizer_switch = 'index_merge=off'");
    one.execute("SET time_zone = ?", {std::string("+07:00")});
    other.query("SET group_concat_max_len = (SELECT 77), NAMES latin1 COLLATE latin1_bin");
    const std::string read =
        "SELECT @@optimizer_switch LIKE 'index_merge=off%derived_merge=off%', @@time_zone = '+07:00', "
        "@@group_concat_max_len = 77, 'a' = 'A', RAND() < 2";
    const double logins = shop.proxy.metric("rowstash_pool_logins_total");
    for (int i = 0; i < 20; ++i) {
      BOOST_TEST(one.text(read) == "1,1,0,1,1");
      BOOST_TEST(other.text(read) == "0,0,1,0,1");
    }
    BOOST_TEST(shop.proxy.metric("rowstash_pool_logins_total") == logins);
  }
}

BOOST_AUTO_TEST_CASE(a_parameter_keeps_the_character_set_under_which_its_type_was_sent) {
  for (const Flavor flavor : flavors()) {
    for (const int pool : {0, 1}) {
      BOOST_TEST_INFO_SCOPE(flavor << ", a pool of " << pool);
      Shop shop(flavor, pool);
      shop.admin.query("CREATE TABLE notes (id SERIAL, note TEXT CHARSET utf8mb4)");
      Client proxied = shop.connect(), direct = shop.database.connect({.schema = "shop"}),
             neighbour = shop.connect();
      const std::string sql = "SELECT CHAR_LENGTH(CONCAT(v, ?)) FROM t", word = "é";
      const auto play = [&](Client& client) {
        Statement insert = client.prepare("INSERT INTO notes (note) VALUES (?)"), read = client.prepare(sql);
        std::string seen;
        const auto go_on_under = [&](const std::string& names) {
          client.query("SET NAMES " + names);
          // This leaves the pool's connection with other types, and the cache with the result under utf8mb4.
          neighbour.execute("INSERT INTO notes (note) VALUES (?)", {std::int64_t{1}});
          neighbour.query("SET NAMES utf8mb4");
          seen += neighbour.execute(sql, {word}).text();
          seen += read.execute_again().text();
          const std::uint64_t id = insert.execute_again().insert_id;
          seen += client.text("SELECT HEX(note), @@character_set_client FROM notes WHERE id = " +
                              std::to_string(id));
        };
        for (const auto& [typed, later] : {std::pair{"utf8mb4", "latin1"}, {"latin1", "utf8mb4"}}) {
          client.query(std::string("SET NAMES ") + typed);
          seen += read.execute({word}).text();
          insert.execute({word});
          go_on_under(later);
        }
        return seen;
      };
      BOOST_TEST_REQUIRE(shop.becomes_hit(neighbour, "SELECT v FROM t"));
      for (Client* client : {&proxied, &direct}) client->query("SET NAMES utf8mb4");
      const std::string expected = play(direct);
      for (int turn = 0; turn < 2; ++turn) BOOST_TEST(play(proxied) == expected);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_changed_default_does_not_reach_a_client_that_is_connected) {
  for (const Flavor flavor : flavors()) {
    Shop shop(flavor, 1);
    Client client = shop.connect();
    shop.admin.query("SET GLOBAL autocommit = 0, GLOBAL div_precision_increment = 1");
    for (const Row& row :
         shop.admin.query("SELECT id FROM information_schema.processlist WHERE user = 'app'").rows)
      shop.admin.query("KILL " + row[0]);
    const bool inserted =
        eventually([&] { return client.error_of("REPLACE INTO t VALUES (2, 3000 * (1 / 3))") == 0; });
    const std::string third = inserted ? client.value("SELECT 1 / 3 FROM t WHERE id = 1") : "";
    shop.admin.query("SET GLOBAL autocommit = 1, GLOBAL div_precision_increment = 4");
    BOOST_TEST(third == "0.3333");
    BOOST_TEST(shop.admin.value("SELECT COUNT(*) FROM t") == "2");
  }
}

BOOST_AUTO_TEST_CASE(a_longer_wait_timeout_is_never_owed) {
  Shop shop(Flavor::mariadb, 0);
  std::vector<Client> clients;
  for (int i = 0; i < 3; ++i) {
    Client& client = clients.emplace_back(shop.connect());
    for (const char* sql : {"SET wait_timeout = 1", "DO 1", "SET wait_timeout = 600"}) client.query(sql);
  }
  std::this_thread::sleep_for(std::chrono::milliseconds(2200));
  for (Client& client : clients) BOOST_TEST(client.error_of("DO 1") == 0U);
}

BOOST_AUTO_TEST_CASE(thousands_of_statements_outlast_a_change_of_settings) {
  Shop shop(Flavor::mariadb, 1);
  Client client = shop.connect(), neighbour = shop.connect();
  std::vector<Statement> statements;
  statements.reserve(2000);
  for (int i = 0; i < 2000; ++i)
    statements.push_back(
        client.prepare("SELECT v + ? AS " + std::string(200, 'c') + std::to_string(i) + " FROM t"));
  client.query("SET time_zone = '+01:00'");
  client.use("other");
  BOOST_TEST(neighbour.error_of("DO RAND()") == 0U);
  BOOST_TEST(statements.front().execute({std::int64_t{1}}).value() == "11");
  BOOST_TEST(client.text("SELECT DATABASE(), @@time_zone, RAND() < 2") == "other,+01:00,1");
}

// A KILL QUERY could land on such a query once the client has its reply, and replace the warnings.
BOOST_AUTO_TEST_CASE(warnings_that_outlast_a_set_are_not_fetched_behind_the_clients_back) {
  Shop shop(Flavor::mariadb, 0);
  Client client = shop.connect();
  client.query("SELECT v FROM t");  // The proxy reads the connection's settings for this.
  client.query("SELECT RAND() + 'x' FROM t");
  client.query("SET autocommit = 1");
  client.query("SELECT RAND() FROM t");
  BOOST_TEST(client.query("SHOW SESSION STATUS LIKE 'Com_show_warnings'").rows.at(0).at(1) == "0");
}

BOOST_AUTO_TEST_CASE(the_warnings_of_a_set_are_fetched_before_the_client_has_its_reply) {
  constexpr std::chrono::milliseconds listing{200};
  for (const Flavor flavor : flavors()) {
    Forwarder way({shared_database(flavor).port()});
    way.pace("SHOW WARNINGS", listing);
    const Proxy proxy(way.url(), {});
    Client client = proxy.connect();
    const auto sent = std::chrono::steady_clock::now();
    client.query("SET div_precision_increment = 99");
    BOOST_TEST((std::chrono::steady_clock::now() - sent >= listing));
    BOOST_TEST(client.query("SHOW WARNINGS").rows.at(0).at(1) == "1292");
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::test
