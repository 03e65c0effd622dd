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

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::test
