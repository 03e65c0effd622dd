#pragma once

#include <boost/test/unit_test.hpp>

#include "mysql/connection.hpp"
#include "policy/values.hpp"
#include "support/database.hpp"

namespace rowstash::test {

inline policy::MysqlUrl url_of(const Database& database, const std::string& user = service_account) {
  return policy::parse_mysql_url(database.url(user));
}

/// What `action` throws, or an error with the code 0.
inline mysql::QueryError failure_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const mysql::QueryError& error) {
    return error;
  }
  return {0, "", "no error"};
}

inline bool mentions(const std::exception& error, std::string_view words) {
  BOOST_TEST_INFO(error.what());
  return std::string_view(error.what()).find(words) != std::string_view::npos;
}

inline void on_each_server(const std::function<void(Database&)>& check) {
  for (const Flavor flavor : flavors()) {
    BOOST_TEST_INFO_SCOPE(flavor);
    check(shared_database(flavor));
  }
}

}  // namespace rowstash::test
