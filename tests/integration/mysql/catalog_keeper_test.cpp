#include "mysql/catalog_keeper.hpp"

#include <atomic>

#include "service.hpp"
#include "support/eventually.hpp"

using namespace rowstash;
using namespace std::chrono_literals;

namespace {

struct Kept {
  test::Database& database = test::shared_database();
  test::Client admin = database.fresh_schema("kept");
  mysql::CatalogKeeper keeper{test::url_of(database), {}};

  Kept() {
    keeper.reload();
    next_catalog();
  }

  sql::CatalogPtr next_catalog() const {
    sql::CatalogPtr catalog;
    BOOST_TEST_REQUIRE(test::eventually([&] { return (catalog = keeper.current().catalog) != nullptr; }));
    return catalog;
  }
  bool stays_retired() const {
    return !test::eventually([&] { return keeper.current().catalog != nullptr; }, 400ms);
  }
};

}  // namespace

BOOST_FIXTURE_TEST_CASE(a_retired_catalog_returns_only_after_a_reload, Kept) {
  const mysql::CatalogKeeper::Snapshot first = keeper.current();
  BOOST_TEST_REQUIRE(first.catalog);
  keeper.retire();
  const std::uint64_t retired = keeper.version();
  admin.query("CREATE TABLE t (a INT)");
  BOOST_TEST(stays_retired());

  keeper.reload();
  BOOST_TEST(next_catalog()->table("kept", "t"));
  BOOST_TEST(!first.catalog->table("kept", "t"));
  BOOST_CHECK(first.version < retired && retired < keeper.version());
}

BOOST_FIXTURE_TEST_CASE(a_load_that_a_change_overtook_is_not_installed, Kept) {
  database.process().freeze();
  keeper.retire();
  keeper.reload();
  BOOST_TEST(stays_retired());
  keeper.retire();
  database.process().thaw();
  BOOST_TEST(stays_retired());
  keeper.reload();
  next_catalog();
}

BOOST_FIXTURE_TEST_CASE(only_what_is_in_doubt_is_missing_and_loaded_again, Kept) {
  admin.query("CREATE TABLE t (a INT); CREATE TABLE u (a INT)");
  keeper.retire();
  keeper.reload();
  next_catalog();
  admin.query("ALTER TABLE t ADD b INT; ALTER TABLE u ADD b INT");
  std::atomic<bool> caught_up = false;
  keeper.keep_behind([&caught_up] { return caught_up.load(); });
  keeper.doubt({.redefined = {{{"kept", "t"}}}});
  keeper.reload();
  const auto has_t = [&] { return next_catalog()->table("kept", "t") != nullptr; };
  BOOST_TEST(!test::eventually(has_t, 300ms));
  BOOST_TEST(next_catalog()->table("kept", "u"));
  caught_up = true;
  BOOST_TEST_REQUIRE(test::eventually(has_t));
  keeper.keep_behind(nullptr);
  BOOST_TEST(next_catalog()->table("kept", "t")->columns.size() == 2U);
  BOOST_TEST(next_catalog()->table("kept", "u")->columns.size() == 1U);
}

BOOST_FIXTURE_TEST_CASE(a_reload_outlasts_a_lost_server, Kept) {
  admin.query("CREATE TABLE t (a INT)");
  database.kill();
  keeper.retire();
  keeper.reload();
  BOOST_TEST(stays_retired());
  database.start();
  BOOST_TEST(next_catalog()->table("kept", "t"));
}

BOOST_FIXTURE_TEST_CASE(no_catalog_is_loaded_while_a_grant_is_revoked, Kept) {
  admin.query("REVOKE TRIGGER ON *.* FROM rowstash");
  keeper.retire();
  keeper.reload();
  BOOST_TEST(stays_retired());
  admin.query("GRANT TRIGGER ON *.* TO rowstash");
  next_catalog();
}

BOOST_FIXTURE_TEST_CASE(watching_tells_of_definitions_and_not_of_rows, Kept) {
  admin.query("CREATE TABLE t (id SERIAL)");
  keeper.retire();
  keeper.reload();
  const sql::CatalogPtr before = next_catalog();
  std::atomic<int> changes = 0;
  keeper.watch(
      10ms, [&changes](const sql::Writes& change) { changes += static_cast<int>(change.redefined.size()); });
  admin.query("INSERT INTO t VALUES (), ()");
  BOOST_TEST(!test::eventually([&] { return changes > 0; }, 1s));

  admin.query("CREATE TRIGGER g BEFORE INSERT ON t FOR EACH ROW SET @a = 1");
  BOOST_TEST(test::eventually([&] { return changes > 0; }));
  keeper.watch({}, {});
  BOOST_TEST(keeper.current().catalog == before);
}
