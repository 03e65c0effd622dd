#include "mysql/grants.hpp"

#include "mysql/catalog_keeper.hpp"
#include "service.hpp"
#include "support/eventually.hpp"
#include "support/needs.hpp"

using namespace rowstash;

namespace {

mysql::GrantFaults faults_of(const test::Database& database, const std::string& user) {
  mysql::Connection connection(test::url_of(database, user), {});
  return mysql::check_grants(connection);
}

std::string advised(const std::string& fault) {
  return fault.substr(fault.find("run: ") + 5);
}

}  // namespace

BOOST_AUTO_TEST_CASE(the_advised_grant_mends_the_fault) {
  test::on_each_server([](test::Database& database) {
    for (const char* user : {test::service_account, "admin"})
      BOOST_TEST(faults_of(database, user).catalog + faults_of(database, user).binary_log == "");

    test::Client admin = database.fresh_schema("grants");
    admin.query(
        "CREATE USER few IDENTIFIED BY 'secret'; GRANT SELECT, REPLICATION CLIENT ON *.* TO few;"
        "GRANT ALL ON grants.* TO few");
    const mysql::GrantFaults faults = faults_of(database, "few");
    BOOST_TEST(advised(faults.catalog) == "GRANT SHOW VIEW, TRIGGER ON *.* TO 'few'@'%';");
    BOOST_TEST(advised(faults.binary_log) == "GRANT REPLICATION SLAVE ON *.* TO 'few'@'%';");
    const auto start = [&] {
      mysql::CatalogKeeper keeper(test::url_of(database, "few"), {});
      keeper.reload();
      BOOST_TEST(test::eventually([&] {
        keeper.check_first_load();
        return keeper.current().catalog != nullptr;
      }));
    };
    BOOST_TEST(test::mentions(test::failure_of(start), faults.catalog));

    admin.query(advised(faults.catalog));
    BOOST_CHECK_NO_THROW(start());
    admin.query(advised(faults.binary_log));
    BOOST_TEST(faults_of(database, "few").binary_log == "");
  });
}

BOOST_AUTO_TEST_CASE(only_a_default_role_counts) {
  test::on_each_server([](test::Database& database) {
    test::Client admin = database.admin();
    admin.query(
        "CREATE USER by_role IDENTIFIED BY 'secret'; CREATE ROLE seer; GRANT seer TO by_role;"
        "GRANT SELECT, SHOW VIEW, TRIGGER ON *.* TO seer");
    BOOST_TEST(faults_of(database, "by_role").catalog != "");
    admin.query(database.flavor() == test::Flavor::mysql ? "SET DEFAULT ROLE seer TO by_role"
                                                         : "SET DEFAULT ROLE seer FOR by_role");
    BOOST_TEST(faults_of(database, "by_role").catalog == "");
  });
}

BOOST_AUTO_TEST_CASE(a_partial_revoke_is_a_missing_grant, *test::needs_mysql()) {
  const test::Database& database = test::shared_database(test::Flavor::mysql);
  test::Client admin = database.admin();
  admin.query(
      "SET GLOBAL partial_revokes = ON; CREATE USER partly IDENTIFIED BY 'secret';"
      "GRANT SELECT, SHOW VIEW, TRIGGER ON *.* TO partly; REVOKE TRIGGER ON shop.* FROM partly");
  const std::string fault = faults_of(database, "partly").catalog;
  BOOST_TEST_REQUIRE(fault.find("REVOKE TRIGGER ON `shop`.*") != std::string::npos);
  admin.query(advised(fault));
  BOOST_TEST(faults_of(database, "partly").catalog == "");
  admin.query("SET GLOBAL partial_revokes = OFF");
}
