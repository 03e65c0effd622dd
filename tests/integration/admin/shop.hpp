#pragma once

#include <boost/test/unit_test.hpp>

#include "support/eventually.hpp"
#include "support/proxy.hpp"
#include "support/read_log.hpp"

namespace rowstash::test {

inline const std::string with_admin = "admins = ['admin']\n";

/// Makes the schema anew, and gives the admin's connection to it.
inline Client open_shop(const Database& database) {
  Client admin = database.fresh_schema("shop");
  admin.query(
      "CREATE TABLE products (id INT PRIMARY KEY, name VARCHAR(99)); INSERT INTO products VALUES (1, 'tea');"
      "CREATE TABLE secrets (id INT PRIMARY KEY, pin INT); INSERT INTO secrets VALUES (1, 1234);"
      "CREATE VIEW listed AS SELECT id FROM secrets");
  return admin;
}

/// A proxy before a new shop, with a connection for an app and one for an admin.
struct Shop {
  explicit Shop(ProxyOptions options = {.config = with_admin}, Database& server = shared_database())
      : database(server), proxy(server, std::move(options)) {}

  [[nodiscard]] bool becomes_hit(const std::string& sql) {
    return reads.becomes_hit([&] { app.query(sql); });
  }
  [[nodiscard]] bool misses(const std::string& sql) {
    return reads.reached([&] { app.query(sql); });
  }

  Database& database;
  Client direct = open_shop(database);
  Proxy proxy;
  Client app = proxy.connect({.schema = "shop"});
  Client admin = proxy.connect({.user = "admin", .schema = "shop"});
  ReadLog reads{database};
};

/// The second values of the rows whose first is `item`, one a line.
inline std::string item_of(const Result& report, const std::string& item) {
  std::string values;
  for (const Row& row : report.rows)
    if (row[0] == item) values += (values.empty() ? "" : "\n") + row[1];
  return values;
}

inline boost::test_tools::predicate_result has(const std::string& text, const std::string& part) {
  boost::test_tools::predicate_result result(text.find(part) != std::string::npos);
  result.message() << "looked for " << part << " in:\n" << text;
  return result;
}

/// The code and message of the error that `sql` meets.
inline std::string refusal_of(Client& client, const std::string& sql) {
  try {
    return "no error: " + client.text(sql);
  } catch (const SqlError& error) {
    return error.what();
  }
}

}  // namespace rowstash::test
