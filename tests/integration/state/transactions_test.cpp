// What the server holds for a transaction, where its status flags do not show it.
#include "shop.hpp"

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

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::test
