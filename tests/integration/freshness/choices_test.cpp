// The settings by which a user chooses another freshness than the default.
#include <boost/test/unit_test.hpp>
#include <thread>

#include "stage.hpp"

namespace rowstash::test {

BOOST_AUTO_TEST_SUITE(choices)

BOOST_AUTO_TEST_CASE(max_stale_outlasts_the_writes_of_others_only) {
  for (const Flavor flavor : flavors()) {
    for (const bool binlog : {true, false}) {
      BOOST_TEST_INFO_SCOPE(flavor << (binlog ? ", with" : ", without") << " a binary log");
      const Database& database = shared_database(flavor, binlog);
      make_two_rows(database).query("CREATE TABLE other (v INT)");
      const Proxy proxy(database, lasting_cache(nullptr, "max_stale = '10m'\n"));
      BOOST_REQUIRE(is_cached_as(proxy, value_of_one, "0"));
      Client writer = connect_app(proxy), reader = connect_app(proxy);

      writer.query("UPDATE t SET v = 1");
      reader.query("INSERT INTO other VALUES (1)");
      BOOST_TEST(reader.value(value_of_one) == "0");
      BOOST_TEST(proxy.metric("rowstash_old_hits_total", "changed") == 1);
      BOOST_TEST(reader.text(std::string("ROWSTASH EXPLAIN ") + value_of_one).find("max_stale allows") !=
                 std::string::npos);
      BOOST_TEST(writer.value(value_of_one) == "1");

      // What another connection fills before the commit is older than it.
      writer.query("BEGIN");
      writer.query("UPDATE t SET v = 2");
      BOOST_TEST(reader.value(value_of_two) == "1");
      writer.query("COMMIT");
      BOOST_TEST(writer.value(value_of_two) == "2");

      writer.query("UPDATE t SET v = 3");
      reader.query("DO GET_LOCK('k', 0), RELEASE_LOCK('k')");
      BOOST_TEST(reader.value(value_of_one) == "3");
      writer.query("ALTER TABLE t MODIFY v DECIMAL(3, 1)");
      BOOST_TEST(connect_app(proxy).value(value_of_one) == "3.0");
    }
  }
}

BOOST_AUTO_TEST_CASE(max_stale_bounds_the_age_of_a_result_and_of_its_clock) {
  constexpr std::chrono::milliseconds max_stale(700);
  const Database& database = shared_database();
  make_two_rows(database);
  const Proxy proxy(database, lasting_cache());
  Client reader = connect_app(proxy), writer = connect_app(proxy);
  const std::string hint = "/* rowstash: max_stale=700ms */ ", clock = "SELECT NOW(6) FROM t WHERE id = 1";
  const auto repeats = [&](const std::string& sql) { return reader.value(sql) == reader.value(sql); };
  BOOST_TEST(eventually([&] { return repeats(hint + clock); }));
  BOOST_TEST(proxy.metric("rowstash_old_hits_total", "clock") >= 1);
  BOOST_TEST(!repeats(clock));
  BOOST_TEST(!repeats(hint + "SELECT CONCAT(NOW(), RAND()) FROM t WHERE id = 1"));

  BOOST_REQUIRE(is_cached_as(proxy, hint + value_of_one, "0"));
  const auto time = reader.value(hint + clock);
  std::this_thread::sleep_for(max_stale);
  BOOST_TEST((reader.value(hint + clock) != time));
  // It is older than max_stale, and is served for just as long as it is fresh.
  BOOST_TEST(is_hit(proxy, hint + value_of_one, "0"));
  writer.query("UPDATE t SET v = 1");
  BOOST_TEST(reader.value(hint + value_of_one) == "1");
}

BOOST_AUTO_TEST_CASE(a_strict_hit_misses_no_write_that_went_straight_to_the_server) {
  for (const Flavor flavor : flavors()) {
    for (const bool binlog : {true, false}) {
      BOOST_TEST_INFO_SCOPE(flavor << (binlog ? ", with" : ", without") << " a binary log");
      const Database& database = shared_database(flavor, binlog);
      Client admin = make_two_rows(database);
      const Proxy proxy(database, lasting_cache(nullptr, "strict = true\n"));
      if (binlog) BOOST_REQUIRE(is_cached_as(proxy, value_of_two, "0"));
      Client reader = connect_app(proxy);
      for (int value = 1; value <= 100; ++value) {
        admin.query("UPDATE t SET v = " + std::to_string(value) + " WHERE id = 1");
        for (int again = 0; again < 2; ++again)
          BOOST_REQUIRE(reader.value(value_of_one) == std::to_string(value));
        BOOST_REQUIRE(reader.value(value_of_two) == "0");
      }
      BOOST_TEST((proxy.metric("rowstash_hits_total") >= 50) == binlog);
    }
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::test
