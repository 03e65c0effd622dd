// With no replica to answer, semi-synchronous replication logs a commit a second before it is visible.
#include <boost/test/unit_test.hpp>
#include <future>

#include "stage.hpp"
#include "support/needs.hpp"

namespace rowstash::test {
namespace {

/// Reads all through a held write, which is when a fill could take the old value under a new stamp.
void hold_a_write(const Database& database, const Proxy& proxy, Client writer, const std::string& write) {
  auto admin = database.admin("fresh");
  const std::string side = database.flavor() == Flavor::mysql ? "source" : "master";
  const auto set = "SET GLOBAL rpl_semi_sync_" + side;
  const auto before = admin.value(value_of_one);
  BOOST_REQUIRE(is_cached_as(proxy, value_of_one, before));
  admin.query(set + "_timeout = 1000;" + set + "_wait_point = AFTER_SYNC;" + set + "_enabled = ON");

  const auto began = std::chrono::steady_clock::now();
  auto written = std::async(std::launch::async, [&] { writer.query(write); });
  auto app = connect_app(proxy);
  while (written.wait_for(std::chrono::milliseconds(2)) != std::future_status::ready) app.query(value_of_one);
  written.get();
  BOOST_CHECK(std::chrono::steady_clock::now() - began > std::chrono::milliseconds(900));
  admin.query(set + "_enabled = OFF");

  const auto after = admin.value(value_of_one);
  BOOST_TEST(after != before);
  BOOST_TEST(app.value(value_of_one) == after, database.flavor() << ": " << write);
  BOOST_TEST(is_cached_as(proxy, value_of_one, after));
}

constexpr const char* held_update = "UPDATE t SET v = v + 1 WHERE id = 1";

}  // namespace

BOOST_AUTO_TEST_SUITE(semi_sync)

BOOST_AUTO_TEST_CASE(mariadb) {
  const auto& database = shared_database();
  auto admin = make_two_rows(database);
  const Proxy proxy(database, lasting_cache());
  hold_a_write(database, proxy, connect_app(proxy), held_update);
  // A commit that fills its file rotates the log while it is still held.
  admin.query("CREATE TABLE padding (b BLOB); SET GLOBAL max_binlog_size = 4096");
  hold_a_write(
      database, proxy, database.admin("fresh"),
      std::string("BEGIN; INSERT INTO padding VALUES (REPEAT('x', 5000));") + held_update + "; COMMIT");
  admin.query("SET GLOBAL max_binlog_size = DEFAULT");
}

BOOST_AUTO_TEST_CASE(mysql, *needs_mysql()) {
  const auto& database = shared_database(Flavor::mysql);
  make_two_rows(database).query("INSTALL PLUGIN rpl_semi_sync_source SONAME 'semisync_source.so'");
  const Proxy proxy(database, lasting_cache());
  hold_a_write(database, proxy, connect_app(proxy), held_update);
  const WithGtids gtids(database);
  hold_a_write(database, proxy, database.admin("fresh"), held_update);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace rowstash::test
